//! What a compiled module is, and where its probes go. Nothing here knows of LLVM, files or processes.

mod code;
mod fingerprint;
mod graph;
mod ids;
pub mod image;
pub mod inputs;
pub mod masked;
mod module;
pub mod names;
pub mod plan;
pub mod record;
pub mod run;
mod settings;
pub mod values;
mod words;

pub use code::{Code, Position, Reference, Span};
pub use fingerprint::{Fingerprint, Fingerprinter};
pub use graph::{Adjacency, Edge, Flow, Graph, Label};
pub use ids::{EdgeId, FileId, IdVec, LocalId, NodeId, PathId, SymbolId};
pub use module::{
    Access, Body, Bundle, Definition, Function, Linkage, Module, Opaque, Role, SlotRange, StackFrame, Symbol, Text,
};
pub use settings::{Mode, Rule, Settings};
