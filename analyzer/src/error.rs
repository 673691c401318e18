//! The error of reading a recorded run.

use spectrace_model::{Classify, Error, ErrorKind};

/// Why a run's marks or traces cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("the recording has a mark where the binary has no probe, so the test wrote over the probes' memory")]
    NoSuchProbe,
    #[error(transparent)]
    Frame(Error),
}

impl Classify for RunError {
    fn classify(&self) -> ErrorKind {
        match self {
            Self::NoSuchProbe => ErrorKind::BadInput,
            Self::Frame(error) => error.kind,
        }
    }
}
