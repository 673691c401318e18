//! Frees what no recording needs.

use std::fs::File;

use crate::retained::Retained;
use crate::{Store, StoreError, StoreProblem, file};

/// The store's size in bytes before and after a garbage collection.
#[derive(Debug)]
pub struct Freed {
    pub before: u64,
    pub after: u64,
}

impl Store {
    /// Drops the `forgotten` recordings, and all content that no other recording needs. A run that cannot be read stops
    /// it before anything is dropped.
    ///
    /// The file is written anew, so no byte of a dropped row stays in it or in its log.
    pub fn collect_garbage(self, forgotten: &[String]) -> Result<Freed, StoreError> {
        let (folder, _alone) = (self.folder.clone(), self.access(|_| self.shut_out_writers())?);
        forgotten.iter().try_for_each(|name| self.recording(name).map(drop))?;
        let (before, retained) = (file::size(&folder), Retained::new(&self, forgotten)?);
        let in_place = self.transact(|connection| retained.delete_other_rows(connection)).and_then(|()| {
            self.access(|connection| {
                connection.execute_batch("VACUUM")?;
                file::empty_log(connection)
            })
        });
        match in_place {
            Err(StoreError { problem: StoreProblem::Full, .. }) => {
                self.rescue(&retained).map_err(|problem| StoreError { folder: folder.clone(), problem })?;
            }
            result => result?,
        }
        Ok(Freed { before, after: file::size(&folder) })
    }

    fn shut_out_writers(&self) -> Result<File, StoreProblem> {
        if let Err(StoreProblem::ReadOnly) = self.database.check_writable() {
            return Err(StoreProblem::ReadOnly);
        }
        let lock = file::writers_lock(&self.folder)?;
        lock.try_lock().map_err(|_| StoreProblem::Busy)?;
        Ok(lock)
    }
}
