//! Frees what no recording needs.

use std::fs::File;

use rusqlite::Connection;

use crate::content::CONTENT;
use crate::needs::ReferencedContent;
use crate::{Store, StoreError, StoreProblem, file};

/// The store's size in bytes.
#[derive(Debug)]
pub struct Freed {
    pub before: u64,
    pub after: u64,
}

/// Says which rows stay.
pub struct Kept {
    /// The names of the recordings that go, as a JSON array.
    pub forgotten: String,
    pub needs: ReferencedContent,
}

impl Kept {
    /// For each table that holds no content, the condition of the rows that stay. `?1` is `forgotten`.
    /// A table comes after those that it refers to.
    pub const CONDITIONS: [(&str, &str); 4] = [
        ("recordings", "name NOT IN (SELECT value FROM json_each(?1))"),
        ("runs", "recording IN (SELECT id FROM recordings WHERE name NOT IN (SELECT value FROM json_each(?1)))"),
        ("shards", "recording NOT IN (SELECT value FROM json_each(?1))"),
        // Between the shards of one round, the weights must stay as they are.
        (
            "weights",
            "EXISTS (SELECT 1 FROM shards WHERE recording NOT IN (SELECT value FROM json_each(?1)))
             OR EXISTS (SELECT 1 FROM recordings CROSS JOIN runs ON recording = id AND runs.test = weights.test
                        WHERE name NOT IN (SELECT value FROM json_each(?1)))",
        ),
    ];

    fn delete_the_rest(&self, connection: &Connection) -> Result<(), StoreProblem> {
        for (table, condition) in Self::CONDITIONS.iter().rev() {
            connection.execute(&format!("DELETE FROM {table} WHERE NOT ({condition})"), [&self.forgotten])?;
        }
        let forget = "DELETE FROM listings WHERE recording IN (SELECT value FROM json_each(?))";
        connection.execute(forget, [&self.forgotten])?;
        for table in CONTENT {
            let mut delete = connection.prepare(&format!("DELETE FROM {} WHERE digest = ?", table.name))?;
            for digest in table.digests(connection)?.into_iter().filter(|&digest| !self.needs.has(table, digest)) {
                delete.execute([digest.0])?;
            }
        }
        Ok(())
    }
}

impl Store {
    /// Drops the `forgotten` recordings too. A run that cannot be read stops it before anything is dropped.
    ///
    /// The file is written anew, so no byte of a dropped row stays in it or in its log.
    pub fn collect_garbage(self, forgotten: &[String]) -> Result<Freed, StoreError> {
        let (folder, _alone) = (self.folder.clone(), self.access(|_| self.shut_out_writers())?);
        forgotten.iter().try_for_each(|name| self.recording(name).map(drop))?;
        let (before, kept) = (file::size(&folder), self.kept(forgotten)?);
        let in_place = self.change(|connection| kept.delete_the_rest(connection)).and_then(|()| {
            self.access(|connection| {
                connection.execute_batch("VACUUM")?;
                file::empty_log(connection)
            })
        });
        match in_place {
            Err(StoreError { problem: StoreProblem::Full, .. }) => {
                self.rescue(&kept).map_err(|problem| StoreError { folder: folder.clone(), problem })?;
            }
            result => result?,
        }
        Ok(Freed { before, after: file::size(&folder) })
    }

    pub(crate) fn kept(&self, forgotten: &[String]) -> Result<Kept, StoreError> {
        let mut needs = ReferencedContent::default();
        for name in self.recording_names()?.iter().filter(|name| !forgotten.contains(name)) {
            self.recording(name)?.runs()?.try_for_each(|named| needs.add(self, &named?.1).map(drop))?;
        }
        Ok(Kept { forgotten: serde_json::Value::from(forgotten).to_string(), needs })
    }

    fn shut_out_writers(&self) -> Result<File, StoreProblem> {
        if let Err(StoreProblem::ReadOnly) = self.opened.check_writable() {
            return Err(StoreProblem::ReadOnly);
        }
        let lock = file::writers_lock(&self.folder)?;
        lock.try_lock().map_err(|_| StoreProblem::Busy)?;
        Ok(lock)
    }
}
