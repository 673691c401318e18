//! What an image asks of the loader, and what it offers to other images.

use object::elf::{DF_1_PIE, DT_FLAGS_1, DT_NEEDED, DT_RPATH, DT_RUNPATH, ET_DYN, PT_INTERP};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian, Object, ObjectSymbol};
use spectrace_model::{Fingerprint, names};

use crate::Elf;

pub fn is_library(elf: &Elf) -> bool {
    let has_loader = elf.elf_program_headers().iter().any(|segment| segment.p_type(LittleEndian) == PT_INTERP);
    let is_static_pie = elf
        .elf_dynamic_table()
        .is_ok_and(|table| table.iter().any(|entry| entry.tag == DT_FLAGS_1 && entry.val & DF_1_PIE.0 != 0));
    elf.elf_header().e_type(LittleEndian) == ET_DYN && !has_loader && !is_static_pie
}

pub fn dependencies(elf: &Elf) -> Option<Vec<String>> {
    let table = elf.elf_dynamic_table().ok()?;
    let named = table.iter().filter(|entry| [DT_NEEDED, DT_RPATH, DT_RUNPATH].contains(&entry.tag));
    named.map(|entry| Some(String::from_utf8_lossy(table.string(entry).ok()?).into_owned())).collect()
}

pub fn exports(elf: &Elf) -> Vec<Fingerprint> {
    let defined = elf.dynamic_symbols().filter(|symbol| !symbol.is_undefined());
    let mut exports: Vec<_> = defined.filter_map(|symbol| symbol.name().ok()).map(names::fingerprint).collect();
    exports.sort();
    exports
}

/// The names that another image can take over from a library: those that it asks the loader for, and its own.
pub fn contested<'a>(elf: &Elf<'a>) -> impl Iterator<Item = &'a str> {
    elf.dynamic_symbols().filter_map(|symbol| symbol.name().ok())
}
