//! Moves a store back from the copy that a rescue has linked it to: steps 2 and 3 of `rescue.rs`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::StoreProblem;
use crate::connection::Database;
use crate::file::{self, DRAFT_NAME, INDEX_NAME, LOG_NAME, NAME};

/// Starts the name of the folder that holds a rescue's copy.
pub const COPY_PREFIX: &str = "spectrace-gc-";

/// Finishes a rescue that was cut off. If that cannot be done now, the store works through its link.
pub fn resume(folder: &Path) {
    if linked_copy(folder).is_some()
        && let Ok(alone) = File::open(folder)
        && alone.try_lock().is_ok()
        && let Some(copy) = linked_copy(folder)
    {
        let _ = move_back(folder, &copy);
    }
}

/// Gives the folder of the copy that the store's name leads to. Any other link is the user's.
pub fn linked_copy(folder: &Path) -> Option<PathBuf> {
    let copy = fs::read_link(folder.join(NAME)).ok()?.parent()?.to_owned();
    copy.file_name()?.to_str()?.starts_with(COPY_PREFIX).then_some(copy)
}

/// Puts the copy in the place of the link that leads to it.
pub fn move_back(folder: &Path, copy: &Path) -> Result<(), StoreProblem> {
    // Commands may have written to the copy through the link, and left that in its log.
    file::empty_log(&Database::new(copy)?.connection)?;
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
