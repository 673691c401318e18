//! Turns models and runs into spectra, differences and selections. Nothing here knows of LLVM, files or processes.

pub mod changes;
mod counts;
mod event_cache;
mod execution;
pub mod profile;
mod program;
mod reach;
pub mod selection;
pub mod spectra;
mod steps;

pub use counts::Counts;
pub use execution::{Execution, FrameReader, RunError};
pub use program::{BodyId, Location, Program};
pub use steps::{Step, Steps};
