//! Writes what a recording covered as pages, and in the formats of other tools. See docs/reports.md.

mod export;
mod files;
mod pages;
mod view;

use std::io;
use std::path::{Path, PathBuf};

pub use export::{ExportFormat, export};
pub use files::{FileFilter, KeptFiles};
pub use pages::{Selected, report};
use spectrace_analyzer::RunError;
use spectrace_engine::QueryError;
use spectrace_store::StoreError;
pub use view::{CoverageRequest, CoverageSummary};

#[derive(Debug, thiserror::Error)]
pub enum CoverageError {
    #[error("no source file is left of the {0} that have probes, such as {1}\nWiden --include, or narrow --exclude.")]
    NoFiles(usize, String),
    #[error(
        "no test has a sound recording of any line\nBuild with `spectrace cc` or `spectrace cargo`, and record again."
    )]
    NothingRecorded,
    #[error("{0} tests on {1} lines are over the limit of a report\nNarrow it with --include or --exclude.")]
    LargeReport(usize, usize),
    #[error("the traces have {0} events, and a viewer takes about {1}\nChoose tests with --test, or export `folded`.")]
    LongTrace(u64, u64),
    #[error("{} holds files that are no report\nGive --out a new or an empty folder.", .0.display())]
    Occupied(PathBuf),
    #[error("cannot write {}: {cause}\nGive --out a place that you can write to.", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("the reader has closed the pipe")]
    Closed(#[source] io::Error),
    #[error(transparent)]
    Query(#[from] QueryError),
}

impl CoverageError {
    /// Whether the fault is in what the user gave, and not in the surroundings.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Query(error) => error.is_bad_input(),
            Self::Write { cause, .. } => cause.kind() != io::ErrorKind::StorageFull,
            _ => true,
        }
    }
}

/// What can stop a writer, which need not know where it writes.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
enum WriteError {
    Io(#[from] io::Error),
    Other(#[from] CoverageError),
}

impl WriteError {
    fn at(self, path: &Path) -> CoverageError {
        match self {
            Self::Io(cause) if cause.kind() == io::ErrorKind::BrokenPipe => CoverageError::Closed(cause),
            Self::Io(cause) => CoverageError::Write { path: path.into(), cause },
            Self::Other(error) => error,
        }
    }
}

impl From<QueryError> for WriteError {
    fn from(error: QueryError) -> Self {
        Self::Other(error.into())
    }
}

impl From<RunError> for WriteError {
    fn from(error: RunError) -> Self {
        QueryError::from(error).into()
    }
}

impl From<StoreError> for WriteError {
    fn from(error: StoreError) -> Self {
        QueryError::from(error).into()
    }
}
