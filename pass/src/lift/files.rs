//! Source positions, with absolute paths.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rustc_hash::FxHashMap;
use spectrace_model::masked::PossibleRoots;
use spectrace_model::{FileId, IdVec, Position};

use crate::ir::{Unit, Value};

pub struct Files {
    pub paths: IdVec<FileId, String>,
    by_path: FxHashMap<String, FileId>,
    /// LLVM keeps each string once, so the addresses of a directory and a name stand for the pair.
    by_address: FxHashMap<(*const u8, *const u8), FileId>,
    working_directory: PathBuf,
}

impl Files {
    pub fn new(unit: &Unit) -> Self {
        let mut files = Self {
            paths: IdVec::default(),
            by_path: FxHashMap::default(),
            by_address: FxHashMap::default(),
            working_directory: std::env::current_dir().unwrap_or_default(),
        };
        if unit.compiler().starts_with(b"rustc") {
            // rustc names a module `CRATE.HASH-cgu.N` or, when incremental, by a hash alone.
            let from_module = || String::from_utf8_lossy(unit.source_name()).split('.').next().unwrap_or("").to_owned();
            files.paths.push(std::env::var("CARGO_CRATE_NAME").unwrap_or_else(|_| from_module()));
        } else {
            files.id(b"", unit.source_name());
        }
        files
    }

    pub fn unit(&self) -> &str {
        &self.paths[FileId(0)]
    }

    /// The project holds the source, or the folder in which it is compiled, or what a build script generated.
    pub fn possible_roots(&self) -> PossibleRoots {
        let mut roots = PossibleRoots::default();
        roots.add(&self.working_directory);
        roots.add(self.unit().as_ref());
        roots.add(std::env::var_os("OUT_DIR").unwrap_or_default().as_ref());
        roots
    }

    /// Of an instruction or a global. Without debug information, that is line 0 of the unit.
    pub fn position(&mut self, value: Value) -> Position {
        if !(value.is_instruction() || value.is_function() || value.is_variable()) {
            return Position::default();
        }
        let (directory, name, line) = value.source();
        if name.is_empty() {
            return Position::default();
        }
        let address = (directory.as_ptr(), name.as_ptr());
        let file = self.by_address.get(&address).copied().unwrap_or_else(|| self.id(directory, name));
        self.by_address.insert(address, file);
        Position { file, line }
    }

    fn id(&mut self, directory: &[u8], name: &[u8]) -> FileId {
        let joined = self.working_directory.join(OsStr::from_bytes(directory)).join(OsStr::from_bytes(name));
        let path = without_dots(&joined).to_string_lossy().into_owned();
        *self.by_path.entry(path).or_insert_with_key(|path| self.paths.push_and_get_key(path.clone()))
    }
}

/// By the text alone: resolving links would lead out of a project that links to its sources.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}
