//! Opens a store, and gives the other files their two ways to reach it: `access` and `transact`.

use std::fs::File;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, Transaction, TransactionBehavior};

use crate::connection::{self, Database};
use crate::format::{LATER_TABLES, VERSION};
use crate::{StoreError, StoreProblem, displaced, file};

/// A connection to a store. Each thread that reads needs its own.
#[derive(Debug)]
pub struct Store {
    pub(crate) folder: PathBuf,
    pub(crate) database: Database,
    /// Holds the lock of [`file::mark_in_use`], and so is dropped last.
    pub(crate) in_use: File,
}

impl Store {
    /// Opens a store that exists. One that cannot be written can still be read.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        displaced::resume(folder);
        file::mark_in_use(folder)
            .and_then(|in_use| Ok(Self { folder: folder.into(), database: Database::new(folder)?, in_use }))
            .map_err(|problem| StoreError { folder: folder.into(), problem })
    }

    /// Opens a store that is to be written.
    pub fn open_or_create(folder: &Path) -> Result<Self, StoreError> {
        file::create_if_missing(folder).map_err(|problem| StoreError { folder: folder.into(), problem })?;
        let store = Self::open(folder)?;
        store.access(|_| store.database.check_writable())?;
        Ok(store)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Lets all reads share one transaction until the result is dropped, so that each need not take the locks. Nothing
    /// may write through this connection meanwhile.
    pub fn share_locks(&self) -> Result<impl Sized, StoreError> {
        self.access(|_| Ok(self.database.connection.unchecked_transaction()?))
    }

    /// Does all of `work` in one transaction, or none of it. A store of an older format then has today's.
    pub(crate) fn transact<T>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, StoreProblem>,
    ) -> Result<T, StoreError> {
        self.access(|connection| {
            self.database.check_writable()?;
            let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
            if connection::version(&transaction)? < VERSION {
                transaction.pragma_update(None, "user_version", VERSION)?;
            }
            transaction.execute_batch(LATER_TABLES)?;
            let result = work(&transaction)?;
            transaction.commit()?;
            Ok(result)
        })
    }

    /// Does `work`, and names this store in its error.
    pub(crate) fn access<T>(&self, work: impl FnOnce(&Connection) -> Result<T, StoreProblem>) -> Result<T, StoreError> {
        let result = work(&self.database.connection);
        let result = self.database.check_undisturbed(&self.folder).and(result);
        result.map_err(|problem| StoreError { folder: self.folder.clone(), problem })
    }
}
