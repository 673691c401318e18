//! Answers questions about recordings, by handing the store's content and the binaries on disk to the analyzer.

mod baseline;
mod binary_diffs;
mod daikon;
mod differences;
mod doctests;
mod guide;
mod imports;
mod lines;
mod lists;
mod merged_coverage;
mod missing_probes;
mod models;
mod pool;
mod producers;
mod reason;
mod selection;
mod spectra_loader;
mod suspects;

pub use baseline::{Baseline, BaselineTest};
pub use daikon::{DaikonError, DaikonWriter};
pub use differences::{RunComparer, paired_images};
pub use guide::{ChangeDistance, CoverageGuide, RunFeedback};
pub use merged_coverage::{CountedTest, MergedCoverage, TestCounts};
pub use missing_probes::{MissingProbes, build_command};
pub use models::ModelCache;
pub use pool::{LoadedPool, add_traits};
pub use reason::Reason;
pub use selection::{Choice, LastRuns, Selection, SelectionOptions, Selector, likeliest_failures_first, select};
pub use spectra_loader::{SpectraLoader, lines_reached};
use spectrace_analyzer::RunError;
use spectrace_collector::frame::FrameError;
use spectrace_store::StoreError;
use spectrace_toolchain::image::ImageError;
pub use suspects::{SuspectList, suspects};

#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Image(#[from] ImageError),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Lack(#[from] MissingProbes),
}

impl QueryError {
    /// Whether the fault is in what the user gave, and not in the surroundings.
    pub fn is_bad_input(&self) -> bool {
        match self {
            QueryError::Store(error) => error.is_bad_input(),
            QueryError::Image(error) => error.is_bad_input(),
            QueryError::Run(RunError::Frame(error)) => {
                error.is::<FrameError>() || error.downcast_ref().is_some_and(StoreError::is_bad_input)
            }
            QueryError::Run(RunError::NoSuchProbe) | QueryError::Lack(_) => true,
        }
    }
}
