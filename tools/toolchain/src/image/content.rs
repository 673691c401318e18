//! Fingerprints of what an object or an image does. They take in all but a short list of parts, and `strip` keeps them.

use object::elf::{
    PT_GNU_STACK, SHF_ALLOC, SHT_CREL, SHT_GROUP, SHT_REL, SHT_RELA, SHT_STRTAB, SHT_SYMTAB, SHT_SYMTAB_SHNDX,
};
use object::read::elf::{ElfSection64, FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget};
use spectrace_abi::names::LINK_SECTION;
use spectrace_model::{Fingerprint, Fingerprinter, record};

use crate::image::elf::Elf;

/// One section of an [`Elf`].
pub type Section<'a, 'file> = ElfSection64<'a, 'file, LittleEndian>;

/// The starts of the names of the sections that change nothing in what a program does.
const HARMLESS_SECTIONS: [&str; 11] = [
    // Debug information and the compiler's notes, which hold the path of the checkout.
    ".debug",
    ".zdebug",
    ".comment",
    ".note.gnu.build-id",
    // These number symbols, which `strip` renumbers, and only guide the layout.
    ".llvm_addrsig",
    ".llvm.call-graph-profile",
    // rustc keeps these for itself, and no linker reads them.
    ".rmeta",
    ".llvmbc",
    ".llvmcmd",
    // These hold the fingerprints, and the model is compared by itself.
    record::SECTION,
    LINK_SECTION,
];

fn is_significant(section: &Section) -> bool {
    // Symbols and relocations are taken by what they mean, since their tables are renumbered.
    let tables = [SHT_SYMTAB, SHT_SYMTAB_SHNDX, SHT_STRTAB, SHT_REL, SHT_RELA, SHT_CREL, SHT_GROUP];
    let is_table = !is_loaded(section) && tables.contains(&section.elf_section_header().sh_type(LittleEndian));
    let name = section.name_bytes().unwrap_or_default();
    !is_table && !HARMLESS_SECTIONS.iter().any(|start| name.starts_with(start.as_bytes()))
}

pub fn is_loaded(section: &Section) -> bool {
    section.elf_section_header().sh_flags(LittleEndian).contains(SHF_ALLOC)
}

fn add_section(content: &mut Fingerprinter, section: &Section) {
    let header = section.elf_section_header();
    content.bytes(section.name_bytes().unwrap_or_default()).number(header.sh_type(LittleEndian).0.into());
    content.number(header.sh_flags(LittleEndian).0).number(section.align()).number(section.size());
    content.bytes(section.data().unwrap_or_default());
}

/// Fingerprints an object's sections, relocations and global symbols.
pub fn of_object(elf: &Elf) -> Fingerprint {
    let sections: Vec<Section> = elf.sections().filter(is_significant).collect();
    let mut symbols = vec![Fingerprint::default(); elf.elf_symbol_table().len()];
    let mut globals = Vec::new();
    for symbol in elf.symbols() {
        let raw = symbol.elf_symbol();
        let place =
            symbol.section_index().and_then(|index| sections.binary_search_by_key(&index.0, |it| it.index().0).ok());
        let mut hasher = Fingerprinter::default();
        hasher.number(place.map_or(0, |place| place as u64 + 1)).number(symbol.address());
        hasher.number(raw.st_info().0.into()).number(raw.st_other().0.into()).number(symbol.size());
        if symbol.is_global() {
            hasher.bytes(symbol.name_bytes().unwrap_or_default()).number(symbol.is_undefined().into());
            globals.push(hasher.finish());
        }
        symbols[symbol.index().0] = hasher.finish();
    }
    globals.sort_unstable();

    let mut content = Fingerprinter::default();
    for section in &sections {
        add_section(&mut content, section);
        for (offset, relocation) in section.relocations() {
            content.number(offset).number(relocation.addend() as u64);
            if let RelocationFlags::Elf { r_type } = relocation.flags() {
                content.number(r_type.0.into());
            }
            if let RelocationTarget::Symbol(index) = relocation.target() {
                content.part(symbols.get(index.0).copied().unwrap_or_default());
            }
        }
    }
    content.part(Fingerprint::of_all(globals)).finish()
}

/// Fingerprints all of an image that gets loaded.
pub fn of_image(elf: &Elf) -> Fingerprint {
    let mut content = Fingerprinter::default();
    content.number(elf.elf_header().e_entry(LittleEndian));
    for section in elf.sections().filter(|section| is_loaded(section) && is_significant(section)) {
        add_section(&mut content, &section);
    }
    content.part(of_stack(elf)).finish()
}

/// Fingerprints the size and the permissions that an image asks for its stack.
pub fn of_stack(elf: &Elf) -> Fingerprint {
    let mut stack = Fingerprinter::default();
    for segment in elf.elf_program_headers().iter().filter(|segment| segment.p_type(LittleEndian) == PT_GNU_STACK) {
        stack.number(segment.p_flags(LittleEndian).0.into()).number(segment.p_memsz(LittleEndian));
    }
    stack.finish()
}
