//! Tells which framework a binary uses.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::LazyLock;

use memmap2::Mmap;
use regex::bytes::Regex;

use super::FRAMEWORKS;
use crate::change_time::FileMemo;
use crate::runners::framework::Framework;
use crate::runners::tool;

/// Finds the framework of a binary. It only reads the file: an unknown program might do anything with a flag that is
/// meant for a framework.
pub fn recognize(path: &Path) -> io::Result<Option<&'static dyn Framework>> {
    static SIGNATURES: LazyLock<Vec<Regex>> =
        LazyLock::new(|| FRAMEWORKS.iter().map(|it| tool::byte_pattern(it.signature())).collect());
    // A runner may have thousands of entries for one binary.
    static KNOWN: LazyLock<FileMemo<Option<&'static dyn Framework>>> = LazyLock::new(FileMemo::default);

    let metadata = fs::metadata(path)?;
    // Opening a named pipe would block.
    if !metadata.is_file() {
        return Ok(None);
    }
    KNOWN.get(&metadata, || {
        // SAFETY: nothing may shorten the file during this call. Linkers replace their output, which leaves a mapping
        // whole.
        let bytes = unsafe { Mmap::map(&File::open(path)?) }?;
        let mut known = FRAMEWORKS.iter().zip(&*SIGNATURES).filter(|_| bytes.starts_with(b"\x7fELF"));
        Ok(known.find(|(_, signature)| signature.is_match(&bytes)).map(|(framework, _)| *framework))
    })
}
