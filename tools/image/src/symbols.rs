//! The names that the loader must find for an ELF file, and those that the file offers to others.

use std::fs::File;
use std::path::Path;

use memmap2::Mmap;
use object::elf::{DT_NEEDED, DT_SONAME, R_X86_64_COPY};
use object::{LittleEndian, Object, ObjectSymbol, RelocationFlags, RelocationTarget};
use rustc_hash::FxHashSet;
use spectrace_model::Fingerprint;

use crate::Elf;

pub struct DynamicSymbols {
    /// What other files call it in their lists of libraries.
    pub soname: Option<String>,
    /// The libraries that it names.
    pub libraries: Vec<String>,
    pub imports: Vec<Import>,
    /// Each name alone, and with its version.
    exports: FxHashSet<Fingerprint>,
}

pub struct Import {
    pub name: String,
    /// Empty if any will do.
    pub version: String,
}

impl DynamicSymbols {
    /// Gives `None` for what the loader would not take either. The file need not have probes.
    pub fn read(path: &Path) -> Option<Self> {
        // SAFETY: nothing may shorten the file during this call. Linkers replace their output, which leaves a mapping whole.
        let bytes = unsafe { Mmap::map(&File::open(path).ok()?) }.ok()?;
        let elf = Elf::parse(&*bytes).ok()?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let table = elf.elf_dynamic_table().ok()?;
        let named = |tag| table.iter().filter(move |entry| entry.tag == tag).flat_map(|entry| table.string(entry));
        let mut symbols = Self {
            soname: named(DT_SONAME).next().map(text),
            libraries: named(DT_NEEDED).map(text).collect(),
            imports: Vec::new(),
            exports: FxHashSet::default(),
        };

        // An executable can define a library's variable itself. The loader then copies the first value from the library.
        let relocations = elf.dynamic_relocations().into_iter().flatten().map(|(_, relocation)| relocation);
        let copies = relocations.filter(|it| it.flags() == RelocationFlags::Elf { r_type: R_X86_64_COPY });
        let copied: FxHashSet<RelocationTarget> = copies.map(|copy| copy.target()).collect();
        let versions = elf.elf_section_table().versions(LittleEndian, elf.data()).ok().flatten().unwrap_or_default();
        for symbol in elf.dynamic_symbols() {
            let name = symbol.name_bytes().ok()?;
            let index = versions.version_index(LittleEndian, symbol.index()).index();
            let version = versions.version(index).ok().flatten().map_or(&[][..], |version| version.name());
            if !symbol.is_undefined() && !copied.contains(&RelocationTarget::Symbol(symbol.index())) {
                symbols.exports.extend([key(name, b""), key(name, version)]);
            } else if !symbol.is_weak() || !symbol.is_undefined() || !version.is_empty() {
                // A weak name may be absent, but its version may not.
                symbols.imports.push(Import { name: text(name), version: text(version) });
            }
        }
        Some(symbols)
    }

    pub fn exports(&self, import: &Import) -> bool {
        self.exports.contains(&key(import.name.as_bytes(), import.version.as_bytes()))
    }
}

fn key(name: &[u8], version: &[u8]) -> Fingerprint {
    Fingerprint::of_all([name, version].map(Fingerprint::of))
}
