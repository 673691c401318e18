//! Frees space on a disk that is too full for SQLite, which needs room even to delete.
//!
//! What is to be kept is copied to a new store wherever there is room. Three steps follow, and
//! after each of them the store's name leads to a whole store:
//!
//! 1. The name becomes a symbolic link to the copy, which takes no space and frees the old file.
//! 2. The old file's log is removed.
//! 3. The copy is copied back, and takes the link's place.
//!
//! Whoever opens the store after a kill does the last two.

use std::os::unix::fs::symlink;
use std::path::{self, Path};
use std::{env, fs, io};

use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};
use tempfile::TempDir;

use crate::content::CONTENT;
use crate::displaced::{COPY_PREFIX, linked_copy, move_back};
use crate::file::{self, DRAFT_NAME, NAME};
use crate::format::LATER_TABLES;
use crate::retained::Retained;
use crate::{Store, StoreProblem};

impl Store {
    /// Replaces the store with one that has only what is `retained`. No other process may have it open.
    pub(crate) fn rescue(self, retained: &Retained) -> Result<(), StoreProblem> {
        self.in_use.try_lock().map_err(|_| StoreProblem::Busy)?;
        let Self { folder, database, in_use: _alone } = self;
        remove_unfinished_copies(&folder)?;
        // Places that outlast a restart of the machine come first.
        let places = [folder.clone(), env::temp_dir(), "/var/tmp".into(), "/dev/shm".into()];
        let copy = places.iter().find_map(|place| match copy_to(place, &database.connection, retained) {
            Err(StoreProblem::Full | StoreProblem::Unusable(_) | StoreProblem::NotFolder) => None,
            copy => Some(copy),
        });
        let copy = copy.ok_or(StoreProblem::NoRoomForCopy)??;
        database.check_undisturbed(&folder)?;
        drop(database);

        let (link, earlier_copy) = (folder.join(DRAFT_NAME), linked_copy(&folder));
        fs::set_permissions(copy.path().join(NAME), fs::metadata(folder.join(NAME))?.permissions())?;
        file::remove_if_present(&link)?;
        symlink(copy.path().join(NAME), &link)?;
        fs::rename(link, folder.join(NAME))?;
        let copy = copy.keep();
        earlier_copy.map_or(Ok(()), fs::remove_dir_all)?;
        move_back(&folder, &copy).map_err(|problem| match problem {
            StoreProblem::Full => StoreProblem::Displaced(copy),
            other => other,
        })
    }
}

/// A kill can leave a copy in the store's own folder, where it takes the last of the room.
fn remove_unfinished_copies(folder: &Path) -> io::Result<()> {
    let linked = linked_copy(folder);
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        let is_linked = linked.as_ref().is_some_and(|copy| copy.ends_with(&name));
        if name.as_encoded_bytes().starts_with(COPY_PREFIX.as_bytes()) && !is_linked {
            fs::remove_dir_all(folder.join(name))?;
        }
    }
    Ok(())
}

/// Makes a store of what is `retained`, in a new folder in `place`.
fn copy_to(place: &Path, source: &Connection, retained: &Retained) -> Result<TempDir, StoreProblem> {
    let copy = tempfile::Builder::new().prefix(COPY_PREFIX).tempdir_in(path::absolute(place)?)?;
    file::create(copy.path(), |target| {
        target.execute_batch(LATER_TABLES)?;
        for (table, condition) in Retained::CONDITIONS {
            // A store of format 1 lacks some.
            if !source.table_exists(None, table)? {
                continue;
            }
            let mut select = source.prepare(&format!("SELECT * FROM {table} WHERE {condition}"))?;
            copy_rows(select.query([&retained.forgotten])?, target, table)?;
        }
        for table in CONTENT {
            let mut select = source.prepare(&format!("SELECT * FROM {} WHERE digest = ?", table.name))?;
            for digest in table.digests(source)?.into_iter().filter(|&digest| retained.referenced.has(table, digest)) {
                copy_rows(select.query([digest.0])?, target, table.name)?;
            }
        }
        Ok(())
    })?;
    Ok(copy)
}

fn copy_rows(mut rows: rusqlite::Rows, target: &Connection, table: &str) -> rusqlite::Result<()> {
    while let Some(row) = rows.next()? {
        let values: Vec<Value> = (0..row.as_ref().column_count()).map(|at| row.get(at)).collect::<Result<_, _>>()?;
        let insert = format!("INSERT INTO {table} VALUES ({})", vec!["?"; values.len()].join(", "));
        target.prepare_cached(&insert)?.execute(params_from_iter(values))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_copy_has_the_listings_of_the_recordings_that_stay() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open_or_create(&folder.path().join("store")).unwrap();
        for name in ["kept", "forgotten"] {
            store.writer(name, &[]).unwrap().finish_part(&["test"], true, |_| false).unwrap();
        }
        let retained = Retained::new(&store, &["forgotten".into()]).unwrap();
        let copy = store.access(|source| copy_to(folder.path(), source, &retained)).unwrap();
        let select = "SELECT group_concat(recording) FROM listings";
        let listed = Store::open(copy.path()).unwrap().access(|it| Ok(it.query_row(select, [], |row| row.get(0))?));
        assert_eq!(listed.ok(), Some(String::from("kept")));
    }
}
