use std::path::{Path, PathBuf};

use crate::slurm::ClusterError;
use crate::versions::VersionError;
use spectrace_engine::QueryError;
use spectrace_exec::recorder::RecorderError;
use spectrace_exec::runners::SuiteError;
use spectrace_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum StudyError {
    /// What is wrong with what the user gave, a line break, and the next step.
    #[error("{0}")]
    Input(String),
    #[error("another study is using {}\nWait for it to end, or name another folder with --out.", .0.display())]
    Busy(PathBuf),
    #[error(transparent)]
    Version(#[from] VersionError),
    #[error(transparent)]
    Suite(#[from] SuiteError),
    #[error(transparent)]
    Recorder(#[from] RecorderError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Query(#[from] QueryError),
    #[error(transparent)]
    Cluster(#[from] ClusterError),
}

impl StudyError {
    pub(crate) fn at_line(path: &Path, line: usize, message: impl std::fmt::Display) -> Self {
        Self::Input(format!("{}:{line}: {message}", path.display()))
    }

    pub fn is_interrupt(&self) -> bool {
        matches!(
            self,
            Self::Version(VersionError::Interrupted) | Self::Cluster(ClusterError::Version(VersionError::Interrupted))
        )
    }

    /// Whether the fault is in what the user gave, and not in the surroundings.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Input(_) | Self::Suite(_) => true,
            Self::Busy(_) => false,
            Self::Version(error) => error.is_bad_input(),
            Self::Recorder(error) => error.is_bad_input(),
            Self::Store(error) => error.is_bad_input(),
            Self::Query(error) => error.is_bad_input(),
            Self::Cluster(error) => error.is_bad_input(),
        }
    }
}
