//! Why a store cannot be read or written.

use std::io;
use std::path::PathBuf;

use rusqlite::{ErrorCode, ffi};
use spectrace_model::record::RecordError;
use spectrace_model::{Classify, ErrorKind};

use crate::format::VERSION;

/// A problem, with the store that has it.
#[derive(Debug, thiserror::Error)]
#[error("the store {} {problem}", folder.display())]
pub struct StoreError {
    pub folder: PathBuf,
    pub problem: StoreProblem,
}

/// What is wrong with a store. Each message follows the store's name.
#[derive(Debug, thiserror::Error)]
pub enum StoreProblem {
    #[error("does not exist\nRun `spectrace record` with a suite first, or name another store with --store.")]
    Missing,
    #[error("is not a folder\nName a folder with --store.")]
    NotFolder,
    #[error("has no recordings\nRun `spectrace record` with a suite first, such as --ctest DIR or --commands FILE.")]
    NoRecordings,
    #[error("has no recording named `{name}`\nUse one of `{}`, or record it with --as.", known.join("`, `"))]
    UnknownRecording { name: String, known: Vec<String> },
    #[error("is truncated or damaged\nRestore it, or delete it and record again.")]
    Damaged,
    #[error("has format {0}, and this spectrace reads up to format {VERSION}\nUpgrade spectrace.")]
    Newer(i32),
    #[error("{}", RecordError::Newer(*.0))]
    NewerModel(u32),
    #[error("names a kind of suite that this spectrace does not know\nUpgrade spectrace, or give the suite again.")]
    UnknownSuite,
    #[error("cannot keep a suite whose path is not UTF-8\nRename the file.")]
    SuitePath,
    #[error(
        "is on a full disk\nRun `spectrace gc` or free some space, and run again. The tests that were stored are kept."
    )]
    Full,
    #[error(
        "is on a full disk, and no other has room for what it keeps\nSet TMPDIR to a folder with room, and run again."
    )]
    NoRoomForCopy,
    #[error("is in {} for now, since its disk is still full\nFree some space. The next command moves it back.", .0.display())]
    Displaced(PathBuf),
    #[error("cannot be written\nCheck its permissions, use `test --read-only`, or name another store with --store.")]
    ReadOnly,
    #[error("was changed by another process while it was read\nRun again.")]
    Disturbed,
    #[error("is locked by another process\nRun again when that has ended.")]
    Busy,
    #[error("cannot be used: {0}\nCheck its permissions and the free space, or name another store with --store.")]
    Unusable(Box<dyn std::error::Error + Send + Sync>),
}

impl Classify for StoreError {
    fn classify(&self) -> ErrorKind {
        use StoreProblem::{Busy, Displaced, Disturbed, Full, NoRoomForCopy, ReadOnly, Unusable};
        ErrorKind::bad_input_if(!matches!(
            self.problem,
            Full | NoRoomForCopy | Displaced(_) | ReadOnly | Disturbed | Busy | Unusable(_)
        ))
    }
}

impl From<rusqlite::Error> for StoreProblem {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => StoreProblem::Full,
            // The index of the log could not grow.
            _ if error.sqlite_error().is_some_and(|error| error.extended_code.get() == ffi::SQLITE_IOERR_SHMSIZE) => {
                StoreProblem::Full
            }
            Some(ErrorCode::DatabaseBusy) => StoreProblem::Busy,
            // The statements are fixed, so a missing table, row or value is damage too.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) | None => {
                StoreProblem::Damaged
            }
            Some(_) => StoreProblem::Unusable(error.into()),
        }
    }
}

impl From<io::Error> for StoreProblem {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => StoreProblem::Full,
            io::ErrorKind::NotADirectory | io::ErrorKind::AlreadyExists => StoreProblem::NotFolder,
            _ => StoreProblem::Unusable(error.into()),
        }
    }
}

impl From<postcard::Error> for StoreProblem {
    fn from(_: postcard::Error) -> Self {
        StoreProblem::Damaged
    }
}
