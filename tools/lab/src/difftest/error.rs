use crate::versions::VersionError;
use spectrace_engine::QueryError;
use spectrace_exec::recorder::RecorderError;
use spectrace_exec::runners::SuiteError;
use spectrace_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum DifftestError {
    /// What is wrong with what the user gave, a line break, and the next step.
    #[error("{0}")]
    Input(String),
    #[error(transparent)]
    Suite(#[from] SuiteError),
    #[error(transparent)]
    File(#[from] VersionError),
    #[error(transparent)]
    Recorder(#[from] RecorderError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Query(#[from] QueryError),
}

impl DifftestError {
    /// Whether the fault is in what the user gave, and not in the surroundings.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Input(_) | Self::Suite(_) => true,
            Self::Store(_) | Self::Query(_) => false,
            Self::File(error) => error.is_bad_input(),
            Self::Recorder(error) => error.is_bad_input(),
        }
    }
}
