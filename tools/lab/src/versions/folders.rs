//! Copies, hashes and removes folders.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use spectrace_model::run::Digest;
use spectrace_model::{AtPath, Result};
use walkdir::{DirEntry, WalkDir};
use xxhash_rust::xxh3::Xxh3Default;

/// Lists what is in the folder, parents first, each with its path from there. History and stores are no part of a
/// version.
pub(crate) fn walk(folder: &Path) -> impl Iterator<Item = Result<(PathBuf, DirEntry)>> {
    let is_source = |entry: &DirEntry| entry.file_name() != ".git" && entry.file_name() != ".spectrace";
    let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_source);
    entries.map(move |entry| {
        let entry = entry.at(folder)?;
        Ok((entry.path().strip_prefix(folder).unwrap_or(entry.path()).into(), entry))
    })
}

/// Copies a folder, and replaces the files that are there already. Copies may be written, and keep their times, which
/// builds and tests read.
pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to).at(to)?;
    for found in walk(from) {
        let (path, entry) = found?;
        copy_entry(&entry, &to.join(path)).at(entry.path())?;
    }
    Ok(())
}

/// Gives the files that were copied from one folder to another the present time.
pub(crate) fn touch_copies(from: &Path, to: &Path) -> Result<()> {
    let now = SystemTime::now();
    for found in walk(from) {
        let (path, entry) = found?;
        if entry.file_type().is_file() {
            File::open(to.join(&path)).and_then(|copy| copy.set_modified(now)).at(to.join(path))?;
        }
    }
    Ok(())
}

pub(crate) fn copy_entry(entry: &DirEntry, target: &Path) -> io::Result<()> {
    if entry.file_type().is_dir() {
        // What is copied through a link would land outside the copy.
        if target.is_symlink() {
            fs::remove_file(target)?;
        }
        return fs::create_dir_all(target);
    }
    if target.symlink_metadata().is_ok() {
        fs::remove_file(target)?;
    }
    if entry.file_type().is_symlink() {
        return symlink(fs::read_link(entry.path())?, target);
    }
    if entry.file_type().is_file() {
        let (metadata, mut copy) = (entry.metadata()?, File::create_new(target)?);
        io::copy(&mut File::open(entry.path())?, &mut copy)?;
        copy.set_permissions(Permissions::from_mode(metadata.permissions().mode() & 0o777 | 0o200))?;
        copy.set_modified(metadata.modified()?)?;
    }
    Ok(())
}

/// Hashes a folder's names, the content of its files, and where its links lead.
pub fn tree_digest(folder: &Path) -> Result<Digest> {
    let mut hasher = Xxh3Default::new();
    for found in walk(folder) {
        let (path, entry) = found?;
        hasher.update(path.as_os_str().as_encoded_bytes());
        if entry.file_type().is_file() {
            hasher.update(&Digest::of(&fs::read(entry.path()).at(entry.path())?).0);
        } else if entry.file_type().is_symlink() {
            hasher.update(&Digest::of(fs::read_link(entry.path()).at(entry.path())?.as_os_str().as_encoded_bytes()).0);
        }
    }
    Ok(hasher.digest128().into())
}

/// Removes a folder if it exists, even where tests have left folders in it that cannot be written.
pub fn remove_folder(folder: &Path) -> Result<()> {
    if !folder.exists() {
        return Ok(());
    }
    for entry in WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
        let _ = fs::set_permissions(entry.path(), Permissions::from_mode(0o700));
    }
    fs::remove_dir_all(folder).at(folder)
}

/// Replaces a file, or removes it. A link is replaced too, since it may lead back into the original.
pub(crate) fn replace_file(path: &Path, content: Option<&[u8]>) -> Result<()> {
    if path.is_symlink() || content.is_none() && path.exists() {
        fs::remove_file(path).at(path)?;
    }
    let Some(content) = content else { return Ok(()) };
    path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content)).at(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_that_leads_elsewhere_is_a_change() {
        let digest = |target: &str| {
            let folder = tempfile::tempdir().unwrap();
            symlink(target, folder.path().join("link")).unwrap();
            tree_digest(folder.path()).unwrap()
        };
        assert_eq!(digest("one.c"), digest("one.c"));
        assert_ne!(digest("one.c"), digest("other.c"));
    }
}
