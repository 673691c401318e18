//! Chooses a test whose rebuilt binary needs a name that the test's own libraries lack.
//!
//! A binary can be linked against one copy of a library and run with another, such as an older one. The link then
//! succeeds, and the binary does not load, though no test may reach the code that uses the name.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use spectrace_analyzer::changes::OutsideChange;
use spectrace_image::{DynamicSymbols, Import};
use spectrace_model::names;
use spectrace_model::run::Run;

use crate::Reason;
use crate::outlook::Outlook;

/// Reads each file once, so it must not outlive a change to them.
pub struct Imports<'a> {
    root: &'a Path,
    files: FxHashMap<PathBuf, Option<Rc<DynamicSymbols>>>,
    /// By a binary and all the ELF files that a test used.
    missing: FxHashMap<(String, Vec<PathBuf>), Option<String>>,
}

impl<'a> Imports<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, files: FxHashMap::default(), missing: FxHashMap::default() }
    }

    /// `programs` has the files without probes that the test may have loaded.
    pub fn reason<'p>(
        &mut self,
        run: &'p Run,
        outlook: &Outlook,
        programs: impl Iterator<Item = &'p Path>,
    ) -> Option<Reason> {
        let paths = programs.chain(run.images.iter().map(|image| image.path.as_ref()));
        let loaded: Vec<PathBuf> = paths.filter(|path| self.file(path).is_some()).map(Into::into).collect();
        run.images.iter().zip(&outlook.images).find_map(|(image, compared)| {
            let key = (image.path.clone(), loaded.clone());
            if !self.missing.contains_key(&key) {
                // What no library had at the link is compared with the old build instead.
                let unresolved = &compared.comparison.new.image.loading.as_ref()?.unresolved;
                let was_found = |import: &Import| unresolved.binary_search(&names::fingerprint(&import.name)).is_err();
                let missing = self.first_missing(image.path.as_ref(), &loaded, was_found);
                self.missing.insert(key.clone(), missing);
            }
            let change = OutsideChange::MissingImport(self.missing[&key].clone()?);
            Some(Reason::Outside { binary: key.0, change })
        })
    }

    fn first_missing(&mut self, binary: &Path, loaded: &[PathBuf], counts: impl Fn(&Import) -> bool) -> Option<String> {
        let binary = self.file(binary)?;
        let files: Vec<_> = loaded.iter().filter_map(|path| Some((path, self.file(path)?))).collect();
        let is_known = |library: &String| {
            let name = Path::new(library).file_name();
            files.iter().any(|(path, file)| file.soname.as_ref() == Some(library) || path.file_name() == name)
        };
        // A library that the user chose to ignore may have any name.
        if !binary.libraries.iter().all(is_known) {
            return None;
        }
        let is_missing = |import: &&Import| !files.iter().any(|(_, file)| file.exports(import)) && counts(import);
        let Import { name, version } = binary.imports.iter().find(is_missing)?;
        Some(if version.is_empty() { names::readable(name) } else { format!("{}@{version}", names::readable(name)) })
    }

    fn file(&mut self, path: &Path) -> Option<Rc<DynamicSymbols>> {
        if !self.files.contains_key(path) {
            self.files.insert(path.into(), DynamicSymbols::read(&self.root.join(path)).map(Rc::new));
        }
        self.files[path].clone()
    }
}
