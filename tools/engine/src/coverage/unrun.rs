//! Finds the code that was built with probes, and that no test has linked or run.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_analyzer::source_map::SourceMapBuilder;
use spectrace_model::mapping::{MappedFile, SourceText};
use spectrace_model::run::Digest;
use spectrace_model::{path_as_text, record};
use spectrace_toolchain::image::for_each_payload;
use walkdir::{DirEntry, WalkDir};

use super::files::source_text;

/// Each of these marks the top of a build folder of CMake, meson or cargo.
const BUILD_MARKS: [&str; 3] = ["CMakeCache.txt", "meson-info", "CACHEDIR.TAG"];
/// The starts of the names of folders that hold a build tool's own trials and caches.
const SKIPPED_FOLDERS: [&str; 6] = [".", "CompilerId", "CMakeScratch", "meson-private", "incremental", "node_modules"];
const BUILT_ENDINGS: [&str; 6] = ["o", "os", "obj", "a", "so", "rlib"];

/// Adds the functions of every object, library and program under `root` and in the build folders of the `binaries`.
/// `known` has the modules that are in already.
pub fn add_unrun(builder: &mut SourceMapBuilder, root: &Path, binaries: &[&Path], mut known: FxHashSet<Digest>) {
    let is_build = |folder: &Path| BUILD_MARKS.iter().any(|mark| folder.join(mark).exists());
    let holds_binary: FxHashSet<&Path> = binaries.iter().flat_map(|binary| binary.ancestors()).collect();
    let outside = binaries.iter().filter(|binary| !binary.starts_with(root));
    let mut folders: BTreeSet<&Path> =
        outside.filter_map(|binary| binary.ancestors().find(|it| is_build(it))).collect();
    folders.insert(root);
    // Another build folder is of another configuration.
    let is_searched = |entry: &DirEntry| {
        let is_skipped = || SKIPPED_FOLDERS.iter().any(|start| entry.file_name().to_string_lossy().starts_with(start));
        let is_libtool = entry.file_name() == ".libs";
        !entry.file_type().is_dir()
            || holds_binary.contains(entry.path())
            || is_libtool
            || !is_skipped() && !is_build(entry.path())
    };
    let (root_text, mut texts) = (path_as_text(root), FxHashMap::<String, SourceText>::default());
    let entries =
        folders.into_iter().flat_map(|it| WalkDir::new(it).sort_by_file_name().into_iter().filter_entry(is_searched));
    for entry in entries.flatten().filter(is_built) {
        for_each_payload(entry.path(), |payload| {
            let Some(mapping) = known.insert(Digest::of(payload)).then(|| record::decode_mapping(payload)).flatten()
            else {
                return;
            };
            // An object may be left from an earlier version of its source.
            let is_current = |file: &MappedFile| {
                let text = texts.entry(file.path.clone()).or_insert_with(|| source_text(root, &file.path));
                text.fingerprint() == file.code && file.lines().all(|(line, hash)| text.hash(line) == Some(hash))
            };
            if mapping.files.iter().all(is_current) {
                let mut module = None;
                builder.add_unrun(&mapping, &root_text, |symbol| {
                    let module = module.get_or_insert_with(|| record::decode(payload).ok()).as_ref()?;
                    Some(module.symbols.get(symbol)?.name.clone())
                });
            }
        });
    }
}

fn is_built(entry: &DirEntry) -> bool {
    let has_ending = || entry.path().extension().is_some_and(|ending| BUILT_ENDINGS.iter().any(|it| ending == *it));
    entry.file_type().is_file() && (has_ending() || entry.metadata().is_ok_and(|file| file.mode() & 0o100 != 0))
}
