//! Turns models and runs into spectra, differences and selections. Nothing here knows of LLVM, files or processes.

pub mod changes;
mod execution;
mod program;
pub mod selection;
pub mod spectra;

pub use execution::{Execution, FrameReader, RunError};
pub use program::{BodyId, Location, Program};
