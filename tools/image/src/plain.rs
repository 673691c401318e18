//! Sums up a linker's inputs that have no probes.

use object::elf::SHF_ALLOC;
use object::read::archive::ArchiveFile;
use object::read::elf::SectionHeader;
use object::{LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationTarget};
use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_model::{Fingerprinter, names, record};

use crate::{Elf, dynamic};

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

/// What the linker made of its inputs.
pub struct Output<'a> {
    /// All that it defines, which is nothing if it was stripped.
    pub defined: FxHashSet<&'a str>,
    /// All that its modules define.
    pub modelled: FxHashSet<&'a str>,
}

#[derive(Default)]
pub struct PlainCode {
    pub content: Fingerprinter,
    /// The symbols that it refers to or defines. The back end adds calls of its own, such as to `memcpy`, so a module
    /// that starts to define one of them can change any code.
    pub names: FxHashSet<String>,
    /// Some of it is in a form whose symbols cannot be read here.
    pub has_unknown_names: bool,
    /// A library can load others, which may use anything that the output exports.
    pub loads_plugins: bool,
    /// For each name that it defines, how many objects with probes came before.
    pub places: FxHashMap<String, u64>,
    objects_with_probes: u64,
}

impl PlainCode {
    pub fn pass_object_with_probes(&mut self) {
        self.objects_with_probes += 1;
    }

    pub fn add(&mut self, file: &[u8], output: &Output) {
        if let Ok(archive) = ArchiveFile::parse(file) {
            // A thin archive's members are files of their own, which the linker lists too.
            let members = archive.members().flatten().filter(|member| !member.is_thin());
            members.filter_map(|member| member.data(file).ok()).for_each(|member| self.add(member, output));
        } else if let Ok(elf) = Elf::parse(file) {
            match elf.kind() {
                // Its content is an input of the tests that load it.
                ObjectKind::Dynamic => {
                    self.names.extend(dynamic::contested(&elf).map(Into::into));
                    let imports = elf.dynamic_symbols().filter(|symbol| symbol.is_undefined());
                    self.loads_plugins |= imports.flat_map(|symbol| symbol.name()).any(names::looks_up_symbols);
                }
                _ if elf.section_by_name(record::SECTION).is_some() && !is_mixed(&elf, output) => {
                    self.pass_object_with_probes();
                }
                _ => self.add_object(&elf, output),
            }
        } else if !file.starts_with(BITCODE_MAGIC) {
            self.content.bytes(file);
        } else if !file.windows(record::SECTION.len()).any(|window| window == record::SECTION.as_bytes()) {
            self.content.bytes(file);
            self.has_unknown_names = true;
        }
    }

    /// Leaves out debug information, which holds the path of the checkout.
    fn add_object(&mut self, elf: &Elf, output: &Output) {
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
            let name = symbol.name().unwrap_or_default();
            self.names.insert(name.into());
            self.places.entry(name.into()).or_insert(self.objects_with_probes);
            self.content
                .bytes(symbol.name_bytes().unwrap_or_default())
                .number(symbol.address())
                .number(symbol.is_weak().into());
        }
        // A new call can take a member from an archive, whose constructors then run in every test.
        if elf.sections().flat_map(|section| section.name()).any(|name| name.starts_with(".init_array")) {
            self.content.number(strong_definitions(elf).any(|name| output.defined.contains(name)).into());
        }
    }
}

fn strong_definitions<'a>(elf: &Elf<'a>) -> impl Iterator<Item = &'a str> {
    let strong = elf.symbols().filter(|symbol| symbol.is_global() && !symbol.is_weak() && !symbol.is_undefined());
    strong.flat_map(|symbol| symbol.name())
}

/// Whether `ld -r` has joined code without probes to the object. Names that compilers make up after the pass are
/// reserved, or are no identifiers.
fn is_mixed(elf: &Elf, output: &Output) -> bool {
    let is_from_source = |name: &&str| !name.starts_with("__") && !name.contains(['.', '@']);
    strong_definitions(elf)
        .filter(is_from_source)
        .any(|name| output.defined.contains(name) && !output.modelled.contains(name))
}

pub fn loaded_sections<'a, 'file>(
    elf: &'file Elf<'a>,
) -> impl Iterator<Item = <Elf<'a> as Object<'a>>::Section<'file>> {
    elf.sections().filter(|section| section.elf_section_header().sh_flags(LittleEndian).contains(SHF_ALLOC))
}
