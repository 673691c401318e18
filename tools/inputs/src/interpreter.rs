//! The file that the kernel opens by itself when it executes a program.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use object::elf::FileHeader64;
use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian, ReadCache};

/// As much of a script as the kernel reads.
const START_LEN: usize = 256;

/// What follows a script's `#!`, or an executable's dynamic loader.
pub fn of(program: File) -> Option<PathBuf> {
    let mut start = [0; START_LEN];
    program.read_at(&mut start, 0).ok()?;
    if let Some(line) = start.strip_prefix(b"#!") {
        let word = line.trim_ascii_start().split(|byte| b" \t\n\0".contains(byte)).next()?;
        return Some(OsStr::from_bytes(word).into());
    }
    let file = &ReadCache::new(program);
    let segments = FileHeader64::parse(file).ok()?.program_headers(LittleEndian, file).ok()?;
    let loader = segments.iter().find_map(|segment| segment.interpreter(LittleEndian, file).ok()?)?;
    Some(OsStr::from_bytes(loader).into())
}
