//! Notes whether a test ran code without probes that may read any environment variable.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use spectrace_model::variables::is_known_library;

use crate::inputs::Executable;

/// Holds the libraries that a test loaded and that read only variables which they name, until other code appears.
#[derive(Clone, Default)]
pub struct VariableReaders {
    known_libraries: BTreeSet<PathBuf>,
    has_others: bool,
}

impl VariableReaders {
    /// Notes a file that the test executes, or reads and so may load. A binary with probes is judged by its model.
    pub fn add(&mut self, path: &Path, file: &Executable, is_executed: bool) {
        if file.is_elf && !file.has_probes && is_known_library(path) {
            self.known_libraries.insert(path.into());
        } else if !file.has_probes {
            // A program gets the environment as an argument of `main`.
            self.has_others |= is_executed || file.may_read_variables;
        }
    }

    /// Notes that the test may have read any variable.
    pub fn add_unknown(&mut self) {
        self.has_others = true;
    }

    /// Lists the known libraries, unless there was other code.
    pub fn known_libraries(&self) -> impl Iterator<Item = &PathBuf> {
        self.known_libraries.iter().filter(|_| !self.has_others)
    }
}
