//! Answers questions about recordings, by handing the store's content and the binaries on disk to the analyzer.

mod baseline;
mod census;
mod daikon;
mod differences;
mod doctests;
mod guide;
mod imports;
mod lines;
mod lists;
mod models;
mod outlook;
mod pool;
mod reason;
mod rebuild;
mod selection;
mod suppliers;
mod survey;
mod suspects;

pub use baseline::{Baseline, BaselineTest};
pub use census::{CountedTest, MergedCoverage, TestCounts};
pub use daikon::{DaikonError, DaikonWriter};
pub use differences::{RunComparer, paired_images};
pub use guide::{ChangeDistance, CoverageGuide, RunFeedback};
pub use models::ModelCache;
pub use pool::{LoadedPool, add_traits};
pub use reason::Reason;
pub use rebuild::{MissingProbes, build_command};
pub use selection::{Choice, LastRuns, Selection, SelectionOptions, Selector, likeliest_failures_first, select};
use spectrace_analyzer::RunError;
use spectrace_collector::frame::FrameError;
use spectrace_image::ImageError;
use spectrace_store::StoreError;
pub use survey::{SpectraLoader, lines_reached};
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
