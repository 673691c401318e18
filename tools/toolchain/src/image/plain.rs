//! Sums up a linker's inputs that have no probes, and the choices that the linker made about them.

use std::collections::BTreeSet;

use object::elf::SHF_GROUP;
use object::read::elf::SectionHeader;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};
use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_model::run::Digest;
use spectrace_model::{Fingerprint, Fingerprinter, Linkage, Module, Symbol, names};

use crate::image::elf::Elf;
use crate::image::inputs::LinkerInput;
use crate::image::order::TableOrder;
use crate::image::{content, dynamic, scripts};

/// The starts of the names of the sections that do nothing unless code refers to them.
const ORDINARY_SECTIONS: [&str; 9] =
    [".text", ".data", ".rodata", ".bss", ".tdata", ".tbss", ".eh_frame", ".gcc_except_table", ".note"];

/// What the linker made of its inputs.
pub struct LinkerOutput<'a> {
    /// The names of all its symbols, local ones too. It has none if it was stripped.
    pub defined: FxHashSet<&'a str>,
    pub modules: Vec<(Digest, Module)>,
}

impl LinkerOutput<'_> {
    pub fn symbols(&self) -> impl Iterator<Item = &Symbol> {
        self.modules.iter().flat_map(|(_, module)| &module.symbols)
    }
}

/// A member of an archive, which the linker takes only if something refers to it.
struct Member {
    /// What it defines, less what the language makes the same everywhere.
    names: Vec<String>,
    has_table: bool,
    /// Whether the output has one of its global names, of its local functions, and of its files' names.
    signs_of_being_taken: [bool; 3],
}

/// Gathers the linker's inputs, to fingerprint those without probes.
pub struct PlainCode<'a> {
    output: &'a LinkerOutput<'a>,
    content: Fingerprinter,
    /// The symbols that it refers to or defines. The back end adds calls of its own, such as to `memcpy`, so a module
    /// that starts to define one of them can change any code.
    pub names: FxHashSet<String>,
    /// Some of it is in a form whose symbols cannot be read here.
    pub has_unknown_names: bool,
    /// A library can load others, which may use anything that the output exports.
    pub loads_plugins: bool,
    /// What the shared libraries define.
    pub shared_names: FxHashSet<String>,
    /// Those of them that are functions.
    shared_functions: FxHashSet<String>,
    /// The names that its objects and scripts use.
    references: FxHashSet<String>,
    /// The words of the scripts that lay out sections.
    layout_names: FxHashSet<String>,
    /// For each name that it defines, how many objects with probes came before.
    places: FxHashMap<String, u64>,
    /// The same for each module whose object could be read.
    module_places: FxHashMap<Digest, u64>,
    objects_with_probes: u64,
    weak_references: Vec<String>,
    /// How many objects define each name, or refer to it weakly.
    claims: FxHashMap<String, u32>,
    members: Vec<Member>,
    order: TableOrder,
}

impl<'a> PlainCode<'a> {
    pub fn new(output: &'a LinkerOutput<'a>) -> Self {
        let (content, names, shared_names, layout_names, places, claims, members, order) = Default::default();
        let (has_unknown_names, loads_plugins, module_places, objects_with_probes, weak_references) =
            Default::default();
        Self {
            output,
            content,
            names,
            has_unknown_names,
            loads_plugins,
            shared_names,
            shared_functions: FxHashSet::default(),
            references: FxHashSet::default(),
            layout_names,
            places,
            module_places,
            objects_with_probes,
            weak_references,
            claims,
            members,
            order,
        }
    }

    pub fn add(&mut self, input: LinkerInput) {
        match input {
            LinkerInput::Probed(modules) => {
                self.module_places.extend(modules.iter().map(|&digest| (digest, self.objects_with_probes)));
                self.objects_with_probes += 1;
                self.order.add_modules(modules);
            }
            LinkerInput::ProbedUnread => {
                self.objects_with_probes += 1;
                self.order.add_unread();
            }
            LinkerInput::Object { elf, is_member } => self.add_object(elf, is_member),
            // Its content is an input of the tests that load it.
            LinkerInput::SharedLibrary(elf) => {
                self.names.extend(dynamic::interposable_names(elf).map(Into::into));
                let (imports, exports): (Vec<_>, Vec<_>) =
                    elf.dynamic_symbols().partition(|symbol| symbol.is_undefined());
                self.loads_plugins |= imports.iter().flat_map(|symbol| symbol.name()).any(names::looks_up_symbols);
                let functions = exports.iter().filter(|symbol| symbol.kind() == SymbolKind::Text);
                self.shared_functions.extend(functions.flat_map(|symbol| symbol.name()).map(Into::into));
                self.shared_names.extend(exports.iter().flat_map(|symbol| symbol.name()).map(Into::into));
            }
            LinkerInput::Bitcode(file) => {
                self.content.bytes(file);
                self.has_unknown_names = true;
                self.order.add_plain();
            }
            LinkerInput::Other(file) => {
                self.content.bytes(file);
                let script = String::from_utf8_lossy(file);
                self.names.extend(scripts::names_in_script(&script).map(Into::into));
                self.references.extend(scripts::names_in_script(&script).map(Into::into));
                if script.contains("SECTIONS") {
                    self.layout_names.extend(scripts::names_in_script(&script).map(Into::into));
                }
            }
        }
    }

    fn add_object(&mut self, elf: &Elf, is_member: bool) {
        self.content.part(content::of_object(elf));
        // GCC's objects for link-time optimization keep their symbols in sections of their own.
        self.has_unknown_names |=
            elf.sections().flat_map(|section| section.name()).any(|name| name.starts_with(".gnu.lto_"));
        let mut loaded = elf.sections().filter(|section| content::is_loaded(section) && section.size() > 0);
        let has_table = loaded
            .any(|section| !ORDINARY_SECTIONS.iter().any(|start| section.name().is_ok_and(|it| it.starts_with(start))));
        if has_table {
            self.order.add_plain();
        }

        let mut member = Member { names: Vec::new(), has_table, signs_of_being_taken: [false; 3] };
        for (symbol, name) in elf.symbols().filter_map(|symbol| Some((symbol, symbol.name().ok()?))) {
            let sign = match symbol.kind() {
                _ if symbol.is_global() => (!symbol.is_undefined() && !symbol.is_weak()).then_some(0),
                SymbolKind::Text => Some(1),
                SymbolKind::File => Some(2),
                _ => None,
            };
            if let Some(sign) = sign {
                member.signs_of_being_taken[sign] |= self.output.defined.contains(name);
            }
            if !symbol.is_global() {
                continue;
            }
            self.names.insert(name.into());
            self.references.extend(symbol.is_undefined().then(|| name.into()));
            if !symbol.is_undefined() {
                self.places.entry(name.into()).or_insert(self.objects_with_probes);
            } else if symbol.is_weak() {
                self.weak_references.push(name.into());
            }
            // An inline function is in a group, and one that is only marked weak is not.
            let section = symbol.section_index().and_then(|index| elf.section_by_index(index).ok());
            let is_in_group =
                section.is_some_and(|it| it.elf_section_header().sh_flags(LittleEndian).contains(SHF_GROUP));
            let is_inline = symbol.is_weak() && is_in_group && names::has_one_definition(name);
            if (!symbol.is_undefined() || symbol.is_weak()) && !is_inline {
                *self.claims.entry(name.into()).or_default() += 1;
                member.names.extend((!symbol.is_undefined()).then(|| name.into()));
            }
        }
        self.members.extend(is_member.then_some(member));
    }

    /// Says whether it uses a name that the output imports, and that may be a library's data.
    pub fn may_use_as_data(&self, import: &str) -> bool {
        self.references.contains(import) && !self.shared_functions.contains(import)
    }

    /// Says whether a module refers to a name that a script gives to some place, such as the start of a table. Any data
    /// may be there.
    pub fn lays_out_used_data(&self) -> bool {
        let named = || self.output.symbols().filter(|symbol| self.layout_names.contains(&symbol.name));
        let defined: FxHashSet<&String> = named().filter(|it| it.definition.is_some()).map(|it| &it.name).collect();
        let is_defined =
            |name| defined.contains(name) || self.places.contains_key(name) || self.shared_names.contains(name);
        named().any(|symbol| !is_defined(&symbol.name))
    }

    /// Fingerprints the code, and all that decides which of it runs.
    pub fn fingerprint(&self) -> Fingerprint {
        let parts = [self.content.finish(), self.order.fingerprint(&self.output.modules), self.taken_members()];
        Fingerprint::of_all(parts.into_iter().chain(self.symbol_resolutions()))
    }

    /// Fingerprints which members the linker took from archives. A call that no test reaches can take a member from an
    /// archive. That changes every test if the member has a constructor or another table's entry, or a name that would
    /// otherwise be found elsewhere or nowhere.
    fn taken_members(&self) -> Fingerprint {
        let is_weak = |symbol: &&Symbol| {
            symbol.linkage == Linkage::Weak && (symbol.definition.is_none() || !symbol.is_one_of_equals())
        };
        let weak: FxHashSet<&str> = self.output.symbols().filter(is_weak).map(|symbol| symbol.name.as_str()).collect();
        let is_defined_elsewhere =
            |name: &String| self.claims[name] > 1 || self.shared_names.contains(name) || weak.contains(name.as_str());
        let mut taken = Fingerprinter::default();
        for (member, index) in self.members.iter().zip(0..) {
            if member.signs_of_being_taken.contains(&true)
                && (member.has_table || member.names.iter().any(is_defined_elsewhere))
            {
                taken.number(index).bytes(member.signs_of_being_taken.map(u8::from));
            }
        }
        taken.finish()
    }

    /// What decides the linker's choice for each name where the choice is open: the order of two weak definitions, and
    /// whether a weak reference found one.
    fn symbol_resolutions(&self) -> BTreeSet<Fingerprint> {
        let mut symbol_resolutions = BTreeSet::new();
        for ((digest, module), index) in self.output.modules.iter().zip(0..) {
            for symbol @ Symbol { name, linkage, definition } in &module.symbols {
                let mut resolution = Fingerprinter::default();
                match (self.places.get(name), linkage, definition) {
                    // A stripped output does not say which members were taken, so every reference to one counts.
                    (Some(_), _, None) if self.output.defined.is_empty() => _ = resolution.number(*linkage as u64),
                    (Some(_), Linkage::Weak, None) if self.output.defined.contains(name.as_str()) => {}
                    (Some(&place), Linkage::Weak, Some(_)) if !symbol.is_one_of_equals() => {
                        // A module's place among the inputs may be unknown, and that in the output leaves out members.
                        resolution
                            .number(place)
                            .number(index)
                            .number(self.module_places.get(digest).map_or(0, |&it| it));
                    }
                    _ => continue,
                }
                symbol_resolutions.insert(resolution.bytes(name).finish());
            }
        }
        // An executable asks the loader for a weak name only if a library had it at the link.
        let weak = self.output.symbols().filter(|it| it.linkage == Linkage::Weak && it.definition.is_none());
        let weak = weak.map(|symbol| &symbol.name).chain(&self.weak_references);
        symbol_resolutions.extend(weak.filter(|name| self.shared_names.contains(*name)).map(Fingerprint::of));
        symbol_resolutions
    }
}
