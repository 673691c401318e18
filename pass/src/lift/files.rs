//! Reads source positions, with absolute paths.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rustc_hash::FxHashMap;
use spectrace_model::masked::PossibleRoots;
use spectrace_model::{FileId, IdVec, PassSettings, Position, names, path_as_text};

use crate::ir::{DebugLocation, IrModule, Value};

/// Gives each source file of the module an id in the model.
pub struct FileTable {
    pub paths: IdVec<FileId, String>,
    by_path: FxHashMap<String, FileId>,
    /// LLVM keeps each string once, so the addresses of a directory and a name stand for the pair.
    by_address: FxHashMap<(*const u8, *const u8), FileId>,
    working_directory: PathBuf,
    /// The real start of a path, and what the compiler has put in its place. The last map comes first.
    prefix_maps: Vec<(PathBuf, PathBuf)>,
}

impl FileTable {
    pub fn new(module: &IrModule) -> Self {
        let maps = std::env::var(PassSettings::PREFIX_MAPS_VARIABLE).unwrap_or_default();
        let maps = maps.lines().rev().filter_map(|map| map.split_once('='));
        let mut files = Self {
            prefix_maps: maps.map(|(real, shown)| (real.into(), shown.into())).collect(),
            paths: IdVec::default(),
            by_path: FxHashMap::default(),
            by_address: FxHashMap::default(),
            working_directory: std::env::current_dir().unwrap_or_default(),
        };
        if names::is_rustc(&module.compiler()) {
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

    /// Gives the id of a file that the compiler names from a directory.
    pub fn id(&mut self, directory: &[u8], name: &[u8]) -> FileId {
        let [directory, name] = [directory, name].map(|bytes| Path::new(OsStr::from_bytes(bytes)));
        let real = self.unmapped(directory, name).unwrap_or_else(|| self.working_directory.join(directory).join(name));
        let path = path_as_text(&without_dots(&real));
        *self.by_path.entry(path).or_insert_with_key(|path| self.paths.push_and_get_key(path.clone()))
    }

    /// Finds the file that a prefix map has renamed. A relative name may be mapped itself, or only its directory.
    fn unmapped(&self, directory: &Path, name: &Path) -> Option<PathBuf> {
        let undo = |path: PathBuf| {
            self.prefix_maps.iter().filter_map(move |(real, shown)| {
                // A map to nothing leaves the slash that followed the prefix.
                let rest = path
                    .strip_prefix(shown)
                    .ok()
                    .or(path.to_str().filter(|_| shown == Path::new(".")).map(Path::new))?;
                Some(self.working_directory.join(real).join(rest.strip_prefix("/").unwrap_or(rest)))
            })
        };
        undo(directory.join(name)).chain(undo(name.into())).find(|path| path.is_file())
    }
}

/// Removes each `..`. Only a link that one follows is resolved, since the others may lead out of a project that links to
/// its sources.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component != Component::ParentDir {
            plain.push(component);
            continue;
        }
        if plain.is_symlink() {
            plain = plain.canonicalize().unwrap_or(plain);
        }
        plain.pop();
    }
    plain
}
