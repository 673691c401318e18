//! Keeps recordings, and the models and traces that they name, in one SQLite file. See docs/formats.md.

mod content;
mod error;
mod file;
mod garbage;
mod listings;
mod merge;
mod needs;
mod open;
mod recency;
mod recordings;
mod rescue;
mod shards;
#[cfg(test)]
mod tests;
mod writer;

use std::fs::File;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, Transaction, TransactionBehavior};

pub use error::{StoreError, StoreProblem};
pub use garbage::Freed;
pub use merge::Merged;
pub use recordings::{Recording, TestResult};
pub use shards::{ShardGap, ShardMark};
pub use writer::{ContentWriter, RecordingWriter};

use crate::open::Opened;

pub const DEFAULT_FOLDER: &str = ".spectrace";
pub const DEFAULT_RECORDING: &str = "latest";

/// One connection. Each thread that reads needs its own.
#[derive(Debug)]
pub struct Store {
    folder: PathBuf,
    opened: Opened,
    /// Holds the lock of [`file::mark_in_use`], and so is dropped last.
    in_use: File,
}

impl Store {
    /// Opens a store that exists. One that cannot be written can still be read.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        rescue::resume(folder);
        file::mark_in_use(folder)
            .and_then(|in_use| Ok(Self { folder: folder.into(), opened: Opened::new(folder)?, in_use }))
            .map_err(|problem| StoreError { folder: folder.into(), problem })
    }

    /// Opens a store that is to be written.
    pub fn open_or_create(folder: &Path) -> Result<Self, StoreError> {
        file::create_if_missing(folder).map_err(|problem| StoreError { folder: folder.into(), problem })?;
        let store = Self::open(folder)?;
        store.access(|_| store.opened.check_writable())?;
        Ok(store)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Does all of `work`, or none of it. A store of an older format then has today's.
    fn change<T>(&self, work: impl FnOnce(&Connection) -> Result<T, StoreProblem>) -> Result<T, StoreError> {
        self.access(|connection| {
            self.opened.check_writable()?;
            let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
            if open::version(&transaction)? < file::VERSION {
                transaction.pragma_update(None, "user_version", file::VERSION)?;
            }
            transaction.execute_batch(listings::TABLE)?;
            let result = work(&transaction)?;
            transaction.commit()?;
            Ok(result)
        })
    }

    /// Does `work`, and names this store in its error.
    fn access<T>(&self, work: impl FnOnce(&Connection) -> Result<T, StoreProblem>) -> Result<T, StoreError> {
        let result = work(&self.opened.connection);
        let result = self.opened.check_undisturbed(&self.folder).and(result);
        result.map_err(|problem| StoreError { folder: self.folder.clone(), problem })
    }
}
