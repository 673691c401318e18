//! Checks the names that rebuilt binaries import and export against the files that a test really loads.
//!
//! Those need not be the ones that the linker saw: a test can use an older copy of a library, or a prebuilt program. A
//! name that is missing there keeps a binary from loading, though no test may reach the code that uses it.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_analyzer::changes::{ExportedData, NameChanges, OutsideChange, source_names};
use spectrace_analyzer::selection::{BinaryDiff, Reason};
use spectrace_model::names;
use spectrace_model::run::{Digest, Run};
use spectrace_toolchain::image::{DynamicSymbols, Import};

/// Checks imports and exports for many tests. Reads each file once, so it must not outlive a change to them.
pub struct Imports<'a> {
    root: &'a Path,
    files: FxHashMap<PathBuf, Option<Rc<DynamicSymbols>>>,
    /// By the builds on which a test ran, and the ELF files that it used.
    reasons: FxHashMap<(Vec<Digest>, Vec<PathBuf>), Option<Reason>>,
}

struct File {
    path: PathBuf,
    symbols: Rc<DynamicSymbols>,
}

impl<'a> Imports<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, files: FxHashMap::default(), reasons: FxHashMap::default() }
    }

    /// Gives the reason to run a test, if one of its binaries may no longer load as it did. `programs` has the other
    /// files that the test may have loaded.
    pub fn reason<'p>(
        &mut self,
        run: &'p Run,
        diff: &BinaryDiff,
        programs: impl Iterator<Item = &'p Path>,
    ) -> Option<Reason> {
        if diff.images.iter().all(|image| image.names.is_empty()) {
            return None;
        }
        // Without the list of its files, nothing says who uses a library's data.
        let mut changed = diff.images.iter().filter_map(|image| Some((image, image.names.changed_data.first()?)));
        if let Some((image, data)) = changed.next().filter(|_| run.inputs.unwatched.is_some()) {
            return Some(Reason::Outside { binary: image.path.clone(), change: data.as_outside() });
        }
        let paths = run.images.iter().map(|image| image.path.as_ref()).chain(programs);
        let files: Vec<File> = paths.filter_map(|path| self.file(path)).collect();
        let builds = run.images.iter().map(|image| image.model).collect();
        let find = || {
            run.images.iter().zip(&diff.images).find_map(|(image, compared)| {
                let binary = files.iter().find(|file| file.path == Path::new(&image.path))?;
                let change = missing_import(binary, &compared.names, &files)
                    .or_else(|| used_export(&compared.names, &files).then_some(OutsideChange::Exports))
                    .or_else(|| unseen_use(binary, &compared.names, &files, diff))?;
                Some(Reason::Outside { binary: image.path.clone(), change })
            })
        };
        self.reasons.entry((builds, files.iter().map(|file| file.path.clone()).collect())).or_insert_with(find).clone()
    }

    fn file(&mut self, path: &Path) -> Option<File> {
        let read = || DynamicSymbols::read(&self.root.join(path)).map(Rc::new);
        let symbols = self.files.entry(path.into()).or_insert_with(read).clone()?;
        Some(File { path: path.into(), symbols })
    }
}

/// Finds a new import that may not be found. The recording does not say which process loaded which file. So a new
/// import must be there in each that could have.
fn missing_import(binary: &File, changes: &NameChanges, files: &[File]) -> Option<OutsideChange> {
    let hosts = || files.iter().filter(|file| binary.symbols.is_library && may_load(file, binary, files));
    let is_found = |import: &Import| {
        let provides = |file| provides(file, import, files, &mut FxHashMap::default());
        provides(binary) || hosts().next().is_some() && hosts().all(provides)
    };
    let is_new = |import: &&Import| !import.is_optional && changes.new_imports.contains(&import.fingerprint());
    let Import { name, version, .. } = binary.symbols.imports.iter().filter(is_new).find(|import| !is_found(import))?;
    let at = if version.is_empty() { "" } else { "@" };
    Some(OutsideChange::MissingImport(format!("{}{at}{version}", source_names::symbol(name))))
}

/// Says whether a file has the name, or every copy of one of its libraries provides it. A library with no copy among
/// the files is one that the user chose to ignore, and may have any name.
fn provides<'f>(file: &'f File, import: &Import, files: &'f [File], known: &mut FxHashMap<&'f Path, bool>) -> bool {
    if let Some(&answer) = known.get(file.path.as_path()) {
        return answer;
    }
    // Libraries can name each other in a cycle.
    known.insert(&file.path, false);
    let in_library = |library: &'f String| copies(library, files).all(|copy| provides(copy, import, files, known));
    let answer = file.symbols.exports(import) || file.symbols.libraries.iter().any(in_library);
    known.insert(&file.path, answer);
    answer
}

/// Says whether `program` is an executable that names the library, at any depth, or can load one while it runs.
fn may_load(program: &File, library: &File, files: &[File]) -> bool {
    let mut pending = Vec::from_iter((!program.symbols.is_library).then_some(program));
    let mut seen = FxHashSet::default();
    while let Some(file) = pending.pop() {
        let opens_others = file.symbols.imports.iter().any(|import| ["dlopen", "dlmopen"].contains(&&*import.name));
        if opens_others || file.path == library.path {
            return true;
        }
        let named = file.symbols.libraries.iter().flat_map(|name| copies(name, files));
        pending.extend(named.filter(|copy| seen.insert(&copy.path)));
    }
    false
}

/// The files that an entry in a list of libraries can mean.
fn copies<'f>(library: &'f str, files: &'f [File]) -> impl Iterator<Item = &'f File> {
    let name = Path::new(library).file_name();
    files.iter().filter(move |file| file.symbols.soname.as_deref() == Some(library) || file.path.file_name() == name)
}

/// Says whether some file imports a name that a library has lost, or a file without probes one that it has gained.
fn used_export(changes: &NameChanges, files: &[File]) -> bool {
    files.iter().any(|file| {
        let mut names = file.symbols.imports.iter().map(|import| names::fingerprint(&import.name));
        names.any(|name| {
            changes.lost_exports.contains(&name) || !file.symbols.has_probes && changes.new_exports.contains(&name)
        })
    })
}

/// Finds changed data of a library that the test may use where no model shows it.
fn unseen_use(library: &File, changes: &NameChanges, files: &[File], diff: &BinaryDiff) -> Option<OutsideChange> {
    let first = changes.changed_data.first()?;
    // A static program has its own copy of `dlsym`, and a library that the user ignores may have any name.
    let may_use_any = |File { symbols, .. }: &File| {
        symbols.imports.iter().any(|import| ["dlsym", "dlvsym"].contains(&&*import.name))
            || !symbols.is_library && symbols.libraries.is_empty()
            || symbols.libraries.iter().any(|name| copies(name, files).next().is_none())
    };
    if files.iter().any(may_use_any) {
        return Some(first.as_outside());
    }
    let comparison = |file: &File| diff.images.iter().find(|image| file.path == Path::new(&image.path));
    let mut unseen_imports = FxHashSet::default();
    for file in files.iter().filter(|file| file.path != library.path) {
        let followed = comparison(file).map_or(&[][..], |image| &image.comparison.changed_imports);
        let imports = file.symbols.imports.iter().map(|import| names::fingerprint(&import.name));
        unseen_imports.extend(imports.filter(|name| followed.binary_search(name).is_err()));
    }
    let is_unseen = |&&ExportedData { name, .. }: &&ExportedData| {
        // A model has a function's alias as data, and a link notes only the data that its plain code imports.
        library.symbols.is_function(name)
            || unseen_imports.contains(&name)
            || files.iter().any(|file| comparison(file).is_none() && file.symbols.defines(name))
    };
    changes.changed_data.iter().find(is_unseen).map(ExportedData::as_outside)
}
