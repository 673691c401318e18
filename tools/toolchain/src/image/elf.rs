//! The kind of ELF file that spectrace reads, and how it is mapped.

use std::fs::File;
use std::io;
use std::path::Path;

use memmap2::Mmap;
use object::LittleEndian;
use object::elf::{DF_1_PIE, DT_FLAGS_1, ET_DYN, PT_INTERP};
use object::read::elf::{FileHeader, ProgramHeader};

/// A parsed 64-bit, little-endian ELF file.
pub type Elf<'a> = object::read::elf::ElfFile64<'a, LittleEndian>;

pub fn map(path: &Path) -> io::Result<Mmap> {
    // SAFETY: nothing may shorten the file while it is mapped. Linkers replace their output, which leaves a mapping
    // whole.
    unsafe { Mmap::map(&File::open(path)?) }
}

/// Maps a regular file. Anything else gives `None`, since opening a named pipe would block.
pub fn map_regular(path: &Path) -> Option<Mmap> {
    path.is_file().then(|| map(path).ok())?
}

/// Says whether the file is a shared library, and not a position-independent executable.
pub fn is_library(elf: &Elf) -> bool {
    let has_loader = elf.elf_program_headers().iter().any(|segment| segment.p_type(LittleEndian) == PT_INTERP);
    let is_static_pie = elf
        .elf_dynamic_table()
        .is_ok_and(|table| table.iter().any(|entry| entry.tag == DT_FLAGS_1 && entry.val & DF_1_PIE.0 != 0));
    elf.elf_header().e_type(LittleEndian) == ET_DYN && !has_loader && !is_static_pie
}
