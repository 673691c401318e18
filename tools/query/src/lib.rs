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

pub use baseline::{Baseline, Held};
pub use census::{Census, Counted, Standing};
pub use daikon::{Daikon, DaikonError};
pub use differences::{Differ, paired_images};
pub use guide::{Guide, Nearness, Sighting};
pub use models::Models;
pub use pool::{LoadedPool, add_traits};
pub use reason::Reason;
pub use rebuild::{Lack, build_command};
pub use selection::{Choice, Criteria, LastRuns, Selection, Selector, likeliest_failures_first, select};
use spectrace_analyzer::RunError;
use spectrace_collector::frame::FrameError;
use spectrace_image::ImageError;
use spectrace_store::StoreError;
pub use survey::{Survey, lines_reached};
pub use suspects::{Judged, suspects};

#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Image(#[from] ImageError),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Lack(#[from] Lack),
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
