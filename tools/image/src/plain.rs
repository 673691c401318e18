//! Sums up a linker's inputs that have no probes.

use object::elf::SHF_ALLOC;
use object::read::archive::ArchiveFile;
use object::read::elf::SectionHeader;
use object::{LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationTarget};
use rustc_hash::FxHashSet;
use spectrace_model::{Fingerprinter, record};

use crate::{Elf, dynamic};

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

#[derive(Default)]
pub struct PlainCode {
    pub content: Fingerprinter,
    /// The symbols that it refers to or defines. The back end adds calls of its own, such as to `memcpy`, so a module
    /// that starts to define one of them can change any code.
    pub names: FxHashSet<String>,
    /// Some of it is in a form whose symbols cannot be read here.
    pub has_unknown_names: bool,
}

impl PlainCode {
    pub fn add(&mut self, file: &[u8]) {
        if let Ok(archive) = ArchiveFile::parse(file) {
            // A thin archive's members are files of their own, which the linker lists too.
            let members = archive.members().flatten().filter(|member| !member.is_thin());
            members.filter_map(|member| member.data(file).ok()).for_each(|member| self.add(member));
        } else if let Ok(elf) = Elf::parse(file) {
            match elf.kind() {
                // Its content is an input of the tests that load it.
                ObjectKind::Dynamic => self.names.extend(dynamic::contested(&elf).map(Into::into)),
                _ if elf.section_by_name(record::SECTION).is_some() => {}
                _ => self.add_object(&elf),
            }
        } else if !file.starts_with(BITCODE_MAGIC) {
            self.content.bytes(file);
        } else if !file.windows(record::SECTION.len()).any(|window| window == record::SECTION.as_bytes()) {
            self.content.bytes(file);
            self.has_unknown_names = true;
        }
    }

    /// Leaves out debug information, which holds the path of the checkout.
    fn add_object(&mut self, elf: &Elf) {
        for section in loaded_sections(elf) {
            self.content.bytes(section.name_bytes().unwrap_or_default()).number(section.size());
            self.content.bytes(section.data().unwrap_or_default());
            for (offset, relocation) in section.relocations() {
                self.content.number(offset).number(relocation.addend() as u64);
                if let RelocationTarget::Symbol(index) = relocation.target()
                    && let Ok(symbol) = elf.symbol_by_index(index)
                {
                    let section = symbol.section_index().map_or(0, |index| index.0 as u64);
                    self.content
                        .bytes(symbol.name_bytes().unwrap_or_default())
                        .number(section)
                        .number(symbol.address());
                    self.names.extend(
                        symbol
                            .name()
                            .ok()
                            .filter(|name| symbol.is_global() && !self.names.contains(*name))
                            .map(Into::into),
                    );
                }
            }
        }
        for symbol in elf.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined()) {
            self.names.extend(symbol.name().ok().map(Into::into));
            self.content
                .bytes(symbol.name_bytes().unwrap_or_default())
                .number(symbol.address())
                .number(symbol.is_weak().into());
        }
    }
}

pub fn loaded_sections<'a, 'file>(
    elf: &'file Elf<'a>,
) -> impl Iterator<Item = <Elf<'a> as Object<'a>>::Section<'file>> {
    elf.sections().filter(|section| section.elf_section_header().sh_flags(LittleEndian).contains(SHF_ALLOC))
}
