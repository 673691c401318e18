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

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};
use std::{env, io};

use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};
use tempfile::TempDir;

use crate::content::CONTENT;
use crate::file::{self, DRAFT_NAME, INDEX_NAME, LOG_NAME, NAME};
use crate::garbage::Kept;
use crate::open::Opened;
use crate::{Store, StoreProblem};

const COPY_PREFIX: &str = "spectrace-gc-";

impl Store {
    /// Replaces the store with one that has only what is `kept`. No other process may have it open.
    pub(crate) fn rescue(self, kept: &Kept) -> Result<(), StoreProblem> {
        self.in_use.try_lock().map_err(|_| StoreProblem::Busy)?;
        let Self { folder, opened, in_use: _alone } = self;
        remove_unfinished_copies(&folder)?;
        // Places that outlast a restart of the machine come first.
        let places = [folder.clone(), env::temp_dir(), "/var/tmp".into(), "/dev/shm".into()];
        let copy = places.iter().find_map(|place| match copy_to(place, &opened.connection, kept) {
            Err(StoreProblem::Full | StoreProblem::Unusable(_) | StoreProblem::NotFolder) => None,
            copy => Some(copy),
        });
        let copy = copy.ok_or(StoreProblem::NoRoomForCopy)??;
        opened.check_undisturbed(&folder)?;
        drop(opened);

        let (link, earlier_copy) = (folder.join(DRAFT_NAME), linked_copy(&folder));
        fs::set_permissions(copy.path().join(NAME), fs::metadata(folder.join(NAME))?.permissions())?;
        file::remove_if_present(&link)?;
        symlink(copy.path().join(NAME), &link)?;
        fs::rename(link, folder.join(NAME))?;
        let copy = copy.keep();
        earlier_copy.map_or(Ok(()), fs::remove_dir_all)?;
        bring_back(&folder, &copy).map_err(|problem| match problem {
            StoreProblem::Full => StoreProblem::Displaced(copy),
            other => other,
        })
    }
}

/// Finishes a rescue that was cut off. If that cannot be done now, the store works through its link.
pub fn resume(folder: &Path) {
    if linked_copy(folder).is_some()
        && let Ok(alone) = File::open(folder)
        && alone.try_lock().is_ok()
        && let Some(copy) = linked_copy(folder)
    {
        let _ = bring_back(folder, &copy);
    }
}

/// Gives the folder of the copy that the store's name leads to. Any other link is the user's.
fn linked_copy(folder: &Path) -> Option<PathBuf> {
    let copy = fs::read_link(folder.join(NAME)).ok()?.parent()?.to_owned();
    copy.file_name()?.to_str()?.starts_with(COPY_PREFIX).then_some(copy)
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

fn bring_back(folder: &Path, copy: &Path) -> Result<(), StoreProblem> {
    // Commands may have written to the copy through the link, and left that in its log.
    file::empty_log(&Opened::new(copy)?.connection)?;
    [LOG_NAME, INDEX_NAME, DRAFT_NAME].iter().try_for_each(|name| file::remove_if_present(&folder.join(name)))?;
    let draft = folder.join(DRAFT_NAME);
    // A copy on the same disk needs no room again.
    fs::hard_link(copy.join(NAME), &draft)
        .or_else(|_| fs::copy(copy.join(NAME), &draft).and_then(|_| File::open(&draft)?.sync_data()))
        .inspect_err(|_| _ = fs::remove_file(&draft))?;
    fs::rename(draft, folder.join(NAME))?;
    File::open(folder)?.sync_all()?;
    Ok(fs::remove_dir_all(copy)?)
}

/// Makes a store of what is `kept`, in a new folder in `place`.
fn copy_to(place: &Path, source: &Connection, kept: &Kept) -> Result<TempDir, StoreProblem> {
    let copy = tempfile::Builder::new().prefix(COPY_PREFIX).tempdir_in(path::absolute(place)?)?;
    file::create(copy.path(), |target| {
        for (table, condition) in Kept::CONDITIONS {
            let mut select = source.prepare(&format!("SELECT * FROM {table} WHERE {condition}"))?;
            copy_rows(select.query([&kept.forgotten])?, target, table)?;
        }
        for table in CONTENT {
            let mut select = source.prepare(&format!("SELECT * FROM {} WHERE digest = ?", table.name))?;
            for digest in table.digests(source)?.into_iter().filter(|&digest| kept.needs.has(table, digest)) {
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
