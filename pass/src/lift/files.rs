//! Reads source positions, with absolute paths.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rustc_hash::FxHashMap;
use spectrace_model::masked::PossibleRoots;
use spectrace_model::{FileId, IdVec, Position};

use crate::ir::{DebugLocation, IrModule, Value};

/// Gives each source file of the module an id in the model.
pub struct FileTable {
    pub paths: IdVec<FileId, String>,
    by_path: FxHashMap<String, FileId>,
    /// LLVM keeps each string once, so the addresses of a directory and a name stand for the pair.
    by_address: FxHashMap<(*const u8, *const u8), FileId>,
    working_directory: PathBuf,
}

impl FileTable {
    pub fn new(module: &IrModule) -> Self {
        let mut files = Self {
            paths: IdVec::default(),
            by_path: FxHashMap::default(),
            by_address: FxHashMap::default(),
            working_directory: std::env::current_dir().unwrap_or_default(),
        };
        if module.compiler().starts_with("rustc") {
            // rustc names a module `CRATE.HASH-cgu.N` or, when incremental, by a hash alone.
            let from_module = || {
                String::from_utf8_lossy(module.get_source_file_name().to_bytes())
                    .split('.')
                    .next()
                    .unwrap_or("")
                    .to_owned()
            };
            files.paths.push(std::env::var("CARGO_CRATE_NAME").unwrap_or_else(|_| from_module()));
        } else {
            files.id(b"", module.get_source_file_name().to_bytes());
        }
        files
    }

    /// Gives the name of the translation unit: its main file, or its crate.
    pub fn unit(&self) -> &str {
        &self.paths[FileId(0)]
    }

    /// Lists the folders that may be in the project: the working one, the source's and a build script's output.
    pub fn possible_roots(&self) -> PossibleRoots {
        let mut roots = PossibleRoots::default();
        roots.add(&self.working_directory);
        roots.add(self.unit().as_ref());
        roots.add(std::env::var_os("OUT_DIR").unwrap_or_default().as_ref());
        roots
    }

    /// Gives the position of an instruction or a global. Without debug information, that is line 0 of the module.
    pub fn position(&mut self, value: Value) -> Position {
        let DebugLocation { directory, file: name, line } = value.debug_location();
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

/// Removes each `..` by the text alone. Resolving links would lead out of a project that links to its sources.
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
