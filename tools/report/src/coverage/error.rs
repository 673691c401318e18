//! Why a report or an export cannot be written.

use std::io;
use std::path::{Path, PathBuf};

use spectrace_model::{Classify, Error, ErrorKind};

/// A refusal to write what was asked for.
#[derive(Debug, thiserror::Error)]
pub enum CoverageError {
    #[error("{0} tests on {1} lines are over the limit of a report\nNarrow it with --include or --exclude.")]
    LargeReport(usize, usize),
    #[error("the traces have {0} events, and a viewer takes about {1}\nChoose tests with --test, or export `folded`.")]
    LongTrace(u64, u64),
    #[error("{} holds files that are no report\nGive --out a new or an empty folder.", .0.display())]
    Occupied(PathBuf),
}

impl Classify for CoverageError {
    fn classify(&self) -> ErrorKind {
        ErrorKind::BadInput
    }
}

/// Names the output in an error of a writer, which need not know where it writes.
pub fn naming_output(error: Error, path: &Path) -> Error {
    match error.cause::<io::Error>().filter(|_| error.kind != ErrorKind::ClosedPipe) {
        Some(cause) => Error::new(
            ErrorKind::bad_input_if(cause.kind() != io::ErrorKind::StorageFull),
            format!("cannot write {}: {cause}\nGive --out a place that you can write to.", path.display()),
        ),
        None => error,
    }
}
