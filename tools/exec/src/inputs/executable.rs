//! Reads what the start of a program's file says about running it.

use std::ffi::OsStr;
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use object::elf::{FileHeader64, SHT_DYNSYM, Sym64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian, ReadCache};
use spectrace_model::record;
use spectrace_model::variables::VariableReader;

/// As much of a script as the kernel reads.
const START_LEN: usize = 256;

/// Describes a file that may be executed or loaded.
#[derive(Clone, Default)]
pub struct Executable {
    /// The file that the kernel opens by itself: what follows a script's `#!`, or a program's dynamic loader.
    pub interpreter: Option<PathBuf>,
    /// It is a program or a shared library.
    pub is_elf: bool,
    pub has_probes: bool,
    /// It defines `main`, or asks the loader for a way to read the environment. One with probes is not searched.
    pub may_read_variables: bool,
}

impl Executable {
    pub fn read(file: File) -> Self {
        let mut start = [0; START_LEN];
        let _ = file.read_at(&mut start, 0);
        if let Some(line) = start.strip_prefix(b"#!") {
            let word = line.trim_ascii_start().split(|byte| b" \t\n\0".contains(byte)).next();
            return Self { interpreter: word.map(|word| OsStr::from_bytes(word).into()), ..Self::default() };
        }
        start.starts_with(b"\x7fELF").then(|| Self::read_elf(&ReadCache::new(file))).flatten().unwrap_or_default()
    }

    fn read_elf(file: &ReadCache<File>) -> Option<Self> {
        let header = FileHeader64::parse(file).ok()?;
        let segments = header.program_headers(LittleEndian, file).ok().filter(|segments| !segments.is_empty())?;
        let loader = segments.iter().find_map(|segment| segment.interpreter(LittleEndian, file).ok()?);
        let sections = header.sections(LittleEndian, file).ok();
        let model = sections.and_then(|table| table.section_by_name(LittleEndian, record::SECTION.as_bytes()));
        let has_probes = model.is_some_and(|(_, section)| section.sh_size(LittleEndian) > 0);
        let reads_variables = || {
            let table = sections?.symbols(LittleEndian, file, SHT_DYNSYM).ok().filter(|table| !table.is_empty())?;
            let reads = |symbol: &Sym64<LittleEndian>| {
                let name = str::from_utf8(table.symbol_name(LittleEndian, symbol).ok()?).ok()?;
                Some(if symbol.is_undefined(LittleEndian) {
                    VariableReader::of(name).is_some()
                } else {
                    name == "main"
                })
            };
            Some(table.iter().any(|symbol| reads(symbol) == Some(true)))
        };
        Some(Self {
            interpreter: loader.map(|loader| OsStr::from_bytes(loader).into()),
            is_elf: true,
            has_probes,
            may_read_variables: has_probes || reads_variables().unwrap_or(true),
        })
    }
}

/// Finds where a binary only describes its code: in debug information, the symbol table and the model. Those are most
/// of a debug build. They are in order, and any other file has none.
pub fn descriptive_sections(file: &File) -> Vec<Range<u64>> {
    let find = || {
        let file = &ReadCache::new(file);
        let table = FileHeader64::<LittleEndian>::parse(file).ok()?.sections(LittleEndian, file).ok()?;
        let describes = |name: &[u8]| {
            name.starts_with(b".debug_") || [b".symtab", b".strtab", record::SECTION.as_bytes()].contains(&name)
        };
        let sections = table.iter().filter(|section| table.section_name(LittleEndian, section).is_ok_and(describes));
        let places = sections.filter_map(|section| section.file_range(LittleEndian));
        Some(Vec::from_iter(places.map(|(start, len)| start..start.saturating_add(len))))
    };
    let mut ranges = find().unwrap_or_default();
    ranges.sort_by_key(|range| range.start);
    ranges
}
