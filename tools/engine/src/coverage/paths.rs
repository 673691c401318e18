//! Gives each source file one name, however the compiler came to it.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use spectrace_analyzer::Location;
use spectrace_model::{path_as_text, text_as_path};

/// Names source files from the project's root, through any symbolic links.
pub struct SourcePaths {
    root: PathBuf,
    /// The name of each real file outside the root.
    outside: RefCell<FxHashMap<PathBuf, String>>,
    known: RefCell<FxHashMap<String, String>>,
}

impl SourcePaths {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.canonicalize().unwrap_or(root.into()),
            outside: RefCell::default(),
            known: RefCell::default(),
        }
    }

    /// Gives a file's real path from the root. One that the project only links to keeps the name of the first link, and
    /// one that is gone keeps the name that it has.
    pub fn name(&self, file: &str) -> String {
        self.known.borrow_mut().entry(file.into()).or_insert_with(|| self.resolve(file)).clone()
    }

    fn resolve(&self, file: &str) -> String {
        let given = self.root.join(text_as_path(file));
        let Ok(real) = given.canonicalize() else { return file.into() };
        if let Ok(inside) = real.strip_prefix(&self.root) {
            return path_as_text(inside);
        }
        let linked = || {
            let root = given.ancestors().find(|folder| folder.canonicalize().is_ok_and(|it| it == self.root))?;
            given.strip_prefix(root).ok().map(path_as_text)
        };
        self.outside.borrow_mut().entry(real).or_insert_with(|| linked().unwrap_or(file.into())).clone()
    }

    pub fn locate(&self, location: &Location) -> Location {
        Location { file: self.name(&location.file), line: location.line }
    }
}
