//! What an image asks of the loader, and what it offers to other images.

use object::elf::{DT_FLAGS, DT_FLAGS_1, DT_NEEDED, DT_RPATH, DT_RUNPATH, DT_SYMBOLIC, DT_TEXTREL, PT_INTERP, PT_TLS};
use object::read::elf::{FileHeader, ProgramHeader, Sym};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SectionKind};
use spectrace_abi::names::SLOTS_SECTION;
use spectrace_model::image::LoadRequirements;
use spectrace_model::{Fingerprint, Fingerprinter, names};

use crate::image::elf::Elf;
use crate::image::{Import, content, symbols};

/// Lists the libraries and the search paths that the image names. Gives `None` if its table is damaged.
pub fn dependencies(elf: &Elf) -> Option<Vec<String>> {
    let table = elf.elf_dynamic_table().ok()?;
    let named = table.iter().filter(|entry| [DT_NEEDED, DT_RPATH, DT_RUNPATH].contains(&entry.tag));
    named.map(|entry| Some(String::from_utf8_lossy(table.string(entry).ok()?).into_owned())).collect()
}

/// Gives each exported name with a fingerprint of its kind, visibility and version, in order. The loader treats a weak
/// name as any other.
pub fn exports(elf: &Elf) -> Vec<(Fingerprint, Fingerprint)> {
    let versions = elf.elf_section_table().versions(LittleEndian, elf.data()).ok().flatten().unwrap_or_default();
    let defined = elf.dynamic_symbols().filter(|symbol| !symbol.is_undefined());
    let exports = defined.filter_map(|symbol| {
        let (raw, index) = (symbol.elf_symbol(), versions.version_index(LittleEndian, symbol.index()));
        let version = versions.version(index.index()).ok().flatten().map_or(&[][..], |version| version.name());
        let mut kind = Fingerprinter::default();
        kind.number(raw.st_type().0.into())
            .number(raw.st_other().0.into())
            .bytes(version)
            .number(index.is_hidden().into());
        Some((names::fingerprint(symbol.name().ok()?), kind.finish()))
    });
    let mut exports: Vec<_> = exports.collect();
    exports.sort();
    exports
}

/// Gives the names without which the image does not load.
pub fn needed_names<'a>(elf: &Elf<'a>) -> impl Iterator<Item = &'a str> {
    elf.dynamic_symbols()
        .filter(|symbol| symbol.is_undefined() && !symbol.is_weak())
        .filter_map(|symbol| symbol.name().ok())
}

/// Sums up what the image asks of the loader. Gives `None` if its tables are damaged.
pub fn loading(elf: &Elf, export_kinds: Vec<Fingerprint>, unresolved: Vec<Fingerprint>) -> Option<LoadRequirements> {
    let mut settings = Fingerprinter::default();
    settings.number(elf.elf_header().e_type(LittleEndian).0.into()).part(content::of_stack(elf));
    let flags = [DT_FLAGS, DT_FLAGS_1, DT_SYMBOLIC, DT_TEXTREL];
    for entry in elf.elf_dynamic_table().ok()?.iter() {
        if let Some(kind) = flags.iter().position(|&tag| tag == entry.tag) {
            settings.number(kind as u64).number(entry.val);
        }
    }
    let mut thread_bytes = 0;
    for segment in elf.elf_program_headers() {
        match segment.p_type(LittleEndian) {
            PT_TLS => thread_bytes = segment.p_memsz(LittleEndian),
            PT_INTERP => _ = settings.bytes(segment.data(LittleEndian, elf.data()).ok()?),
            _ => {}
        }
    }
    let zeroed =
        elf.sections().filter(|it| it.kind() == SectionKind::UninitializedData && it.name() != Ok(SLOTS_SECTION));
    let zeroed_bytes = zeroed.map(|section| section.size()).fold(0, u64::saturating_add);
    let mut imports: Vec<_> = symbols::imports(elf, |_, _| {})?.iter().map(Import::fingerprint).collect();
    imports.sort();
    Some(LoadRequirements {
        settings: settings.finish(),
        export_kinds,
        imports,
        unresolved,
        thread_bytes,
        zeroed_bytes,
    })
}

/// Gives the names that another image can take over from a library: those that it asks the loader for, and its own.
pub fn interposable_names<'a>(elf: &Elf<'a>) -> impl Iterator<Item = &'a str> {
    elf.dynamic_symbols().filter_map(|symbol| symbol.name().ok())
}
