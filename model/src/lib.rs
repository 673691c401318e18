//! What a compiled module is, and where its probes go. Nothing here knows of LLVM, files or processes.

mod code;
mod digest;
mod error;
mod fingerprint;
mod graph;
mod ids;
pub mod image;
mod input_change;
pub mod inputs;
pub mod mapping;
pub mod masked;
mod module;
pub mod names;
pub mod plan;
pub mod record;
pub mod run;
mod settings;
mod slot_words;
mod slots;
mod suite;
mod text;
pub mod tokens;
pub mod values;
pub mod variables;

pub use code::{Code, Position, Reference, Span};
pub use error::{AtPath, Classify, Error, ErrorKind, Result};
pub use fingerprint::{Fingerprint, Fingerprinter};
pub use graph::{Adjacency, Edge, Flow, Graph, Label};
pub use ids::{EdgeId, FileId, IdVec, LocalId, NodeId, PathId, SymbolId, TestId};
pub use input_change::{InputChange, InputDifference};
pub use module::{
    Body, Definition, Function, Linkage, LocalAccess, Module, OpaqueBody, PathText, StackFrame, Symbol, SymbolRole,
};
pub use settings::{FilterRule, Mode, PassSettings};
pub use slots::{Bundle, SlotRange};
pub use suite::{Suite, Unrecordable};
pub use text::{counted, path_as_text, printable, quoted, text_as_path};
