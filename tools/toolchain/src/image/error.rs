//! Why a binary's model cannot be read.

use std::io;
use std::path::PathBuf;

use spectrace_model::record::RecordError;
use spectrace_model::{Classify, ErrorKind};

/// A problem, with the file that has it.
#[derive(Debug, thiserror::Error)]
#[error("{} {problem}", path.display())]
pub struct ImageError {
    pub path: PathBuf,
    pub problem: ImageProblem,
}

/// What is wrong with a binary. Each message follows the file's path.
#[derive(Debug, thiserror::Error)]
pub enum ImageProblem {
    #[error("does not exist\nBuild it with CC=spectrace-cc.")]
    Missing,
    #[error("cannot be read: {0}\nCheck the file's permissions.")]
    Unreadable(io::Error),
    #[error("has no probes\nIt is not a 64-bit ELF file. Build it with CC=spectrace-cc.")]
    NotElf,
    #[error("has no probes\nBuild it with CC=spectrace-cc.")]
    NoProbes,
    #[error("is truncated or damaged\nBuild it again.")]
    Truncated,
    #[error(transparent)]
    Model(#[from] RecordError),
}

impl ImageError {
    /// Says whether there is simply no binary at the path whose probes this release can use.
    pub fn is_absence(&self) -> bool {
        matches!(
            self.problem,
            ImageProblem::Missing
                | ImageProblem::NoProbes
                | ImageProblem::NotElf
                | ImageProblem::Model(RecordError::Older)
        )
    }
}

impl Classify for ImageError {
    fn classify(&self) -> ErrorKind {
        ErrorKind::bad_input_if(!matches!(self.problem, ImageProblem::Unreadable(_)))
    }
}

impl From<io::Error> for ImageProblem {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => ImageProblem::Missing,
            _ => ImageProblem::Unreadable(error),
        }
    }
}
