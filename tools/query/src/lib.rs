//! Answers questions about recordings, by handing the store's content and the binaries on disk to the analyzer.

mod differences;
mod models;
mod outlook;
mod reason;
mod selection;

pub use differences::{Differ, paired_images};
pub use models::Models;
pub use reason::Reason;
pub use selection::{Choice, Criteria, Selection, select};
use spectrace_analyzer::RunError;
use spectrace_collector::frame::FrameError;
use spectrace_image::ImageError;
use spectrace_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Image(#[from] ImageError),
    #[error(transparent)]
    Run(#[from] RunError),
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
            QueryError::Run(RunError::NoSuchProbe) => true,
        }
    }
}
