//! Tells which framework a binary uses.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{LazyLock, Mutex, PoisonError};

use memmap2::Mmap;
use regex::bytes::Regex;

use super::FRAMEWORKS;
use crate::runners::framework::Framework;
use crate::runners::tool;

/// A file's device, inode and time of change.
type Stamp = (u64, u64, i64, i64);

/// Finds the framework of a binary. It only reads the file: an unknown program might do anything with a flag that is
/// meant for a framework.
pub fn recognize(path: &Path) -> io::Result<Option<&'static dyn Framework>> {
    static SIGNATURES: LazyLock<Vec<Regex>> =
        LazyLock::new(|| FRAMEWORKS.iter().map(|it| tool::byte_pattern(it.signature())).collect());
    // A runner may have thousands of entries for one binary.
    static KNOWN: Mutex<BTreeMap<Stamp, Option<&'static dyn Framework>>> = Mutex::new(BTreeMap::new());
    let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);

    let metadata = fs::metadata(path)?;
    let stamp = (metadata.dev(), metadata.ino(), metadata.ctime(), metadata.ctime_nsec());
    // Opening a named pipe would block.
    if let Some(found) = known().get(&stamp).copied().or((!metadata.is_file()).then_some(None)) {
        return Ok(found);
    }
    // SAFETY: nothing may shorten the file during this call. Linkers replace their output, which leaves a mapping
    // whole.
    let bytes = unsafe { Mmap::map(&File::open(path)?) }?;
    let found = FRAMEWORKS
        .iter()
        .zip(&*SIGNATURES)
        .find(|(_, signature)| bytes.starts_with(b"\x7fELF") && signature.is_match(&bytes));
    Ok(*known().entry(stamp).or_insert(found.map(|(framework, _)| *framework)))
}
