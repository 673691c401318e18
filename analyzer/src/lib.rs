//! Turns models and runs into spectra, differences and selections. Nothing here knows of LLVM, files or processes.

pub mod calls;
pub mod changes;
mod counts;
pub mod coverage;
pub mod edge_index;
mod error;
mod event_cache;
mod execution;
pub mod experiments;
pub mod invariants;
mod line_sites;
mod place;
pub mod profile;
mod program;
pub mod ranking;
mod reach;
pub mod reduction;
pub mod returns;
pub mod run_masks;
pub mod selection;
pub mod source_map;
pub mod spectra;
mod steps;
pub mod suites;

pub use counts::Counts;
pub use error::RunError;
pub use execution::{Execution, FrameReader};
pub use line_sites::LineSites;
pub use place::{Location, Place};
pub use program::{BodyId, Program};
pub use reach::ReachedEdges;
pub use steps::{TraceStep, TraceSteps};
