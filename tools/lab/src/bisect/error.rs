use crate::versions::VersionError;
use spectrace_engine::QueryError;
use spectrace_exec::recorder::RecorderError;
use spectrace_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum BisectError {
    /// What is wrong with what the user gave, a line break, and the next step.
    #[error("{0}")]
    Input(String),
    #[error("another search is using this repository's builds\nWait for it to end.")]
    Busy,
    #[error(transparent)]
    Version(#[from] VersionError),
    #[error(transparent)]
    Recorder(#[from] RecorderError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Query(#[from] QueryError),
}

impl BisectError {
    /// Whether the fault is in what the user gave, and not in the surroundings.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Input(_) => true,
            Self::Busy | Self::Store(_) | Self::Query(_) => false,
            Self::Version(error) => error.is_bad_input(),
            Self::Recorder(error) => error.is_bad_input(),
        }
    }
}
