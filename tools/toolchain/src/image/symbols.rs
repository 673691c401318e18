//! The names that the loader must find for an ELF file, and those that the file offers to others.

use std::path::Path;

use object::elf::{DT_NEEDED, DT_SONAME, R_X86_64_COPY, R_X86_64_JUMP_SLOT};
use object::{LittleEndian, Object, ObjectSymbol, RelocationFlags, RelocationTarget, SymbolKind};
use rustc_hash::FxHashSet;
use spectrace_model::{Fingerprint, Fingerprinter, names, record};

use crate::image::elf::{Elf, is_library, map_regular};

/// What an ELF file imports and exports when it is loaded.
pub struct DynamicSymbols {
    /// What other files call it in their lists of libraries.
    pub soname: Option<String>,
    pub is_library: bool,
    pub has_probes: bool,
    /// The libraries that it names.
    pub libraries: Vec<String>,
    pub imports: Vec<Import>,
    /// Each name without a version, and with its own.
    exports: FxHashSet<Fingerprint>,
    functions: FxHashSet<Fingerprint>,
}

/// A symbol that the loader must find in another file.
pub struct Import {
    pub name: String,
    /// Empty if any will do.
    pub version: String,
    /// The file loads without it. A weak name may be absent, but its version may not.
    pub is_optional: bool,
    /// It is only called, so the loader may wait with looking for it until then.
    is_lazy: bool,
}

impl Import {
    /// Gives the form in which [`spectrace_model::image::LoadRequirements`] holds an import.
    pub fn fingerprint(&self) -> Fingerprint {
        let mut all = Fingerprinter::default();
        all.part(key(&self.name, &self.version)).number(self.is_optional.into()).number(self.is_lazy.into()).finish()
    }
}

impl DynamicSymbols {
    /// Reads a file's symbols, or gives `None` if the loader would not take it either. The file need not have probes.
    pub fn read(path: &Path) -> Option<Self> {
        let bytes = map_regular(path)?;
        let elf = Elf::parse(&*bytes).ok()?;
        let table = elf.elf_dynamic_table().ok()?;
        let named = |tag| table.iter().filter(move |entry| entry.tag == tag).flat_map(|entry| table.string(entry));
        let mut exports = FxHashSet::default();
        let imports = imports(&elf, |name, version| exports.extend([key(name, ""), key(name, version)]))?;
        let functions = elf.dynamic_symbols().filter(|it| !it.is_undefined() && it.kind() == SymbolKind::Text);
        Some(Self {
            soname: named(DT_SONAME).next().map(|name| String::from_utf8_lossy(name).into()),
            is_library: is_library(&elf),
            has_probes: elf.section_by_name(record::SECTION).is_some(),
            libraries: named(DT_NEEDED).map(|name| String::from_utf8_lossy(name).into()).collect(),
            imports,
            exports,
            functions: functions.flat_map(|symbol| symbol.name()).map(names::fingerprint).collect(),
        })
    }

    pub fn exports(&self, import: &Import) -> bool {
        self.exports.contains(&key(&import.name, &import.version))
    }

    /// Says whether it exports a function by this name. See [`names::fingerprint`].
    pub fn is_function(&self, name: Fingerprint) -> bool {
        self.functions.contains(&name)
    }

    /// Says whether it exports the name in any version. See [`names::fingerprint`].
    pub fn defines(&self, name: Fingerprint) -> bool {
        self.exports.contains(&versioned(name, ""))
    }
}

/// Gives the symbols that the loader must find, and calls `export` with the name and version of each other one.
pub(crate) fn imports(elf: &Elf, mut export: impl FnMut(&str, &str)) -> Option<Vec<Import>> {
    // An executable can define a library's variable itself. The loader then copies the first value from the library.
    let (mut copied, mut eager) = (FxHashSet::default(), FxHashSet::default());
    for (_, relocation) in elf.dynamic_relocations().into_iter().flatten() {
        let RelocationTarget::Symbol(symbol) = relocation.target() else { continue };
        let is = |r_type| relocation.flags() == RelocationFlags::Elf { r_type };
        copied.extend(is(R_X86_64_COPY).then_some(symbol));
        eager.extend((!is(R_X86_64_JUMP_SLOT)).then_some(symbol));
    }
    let versions = elf.elf_section_table().versions(LittleEndian, elf.data()).ok().flatten().unwrap_or_default();
    let mut imports = Vec::new();
    for symbol in elf.dynamic_symbols() {
        let index = versions.version_index(LittleEndian, symbol.index()).index();
        let version = versions.version(index).ok().flatten().map_or(&[][..], |version| version.name());
        let [name, version] = [symbol.name_bytes().ok()?, version].map(String::from_utf8_lossy);
        if symbol.is_undefined() || copied.contains(&symbol.index()) {
            imports.push(Import {
                is_optional: symbol.is_undefined() && symbol.is_weak() && version.is_empty(),
                is_lazy: !eager.contains(&symbol.index()),
                name: name.into(),
                version: version.into(),
            });
        } else {
            export(&name, &version);
        }
    }
    Some(imports)
}

fn key(name: &str, version: &str) -> Fingerprint {
    versioned(names::fingerprint(name), version)
}

fn versioned(name: Fingerprint, version: &str) -> Fingerprint {
    Fingerprint::of_all([name, Fingerprint::of(version)])
}
