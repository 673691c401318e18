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

use super::files::{is_build_folder, source_text};

/// The starts of the names of folders that hold a build tool's own trials and caches.
const SKIPPED_FOLDERS: [&str; 5] = [".", "CMakeScratch", "meson-private", "incremental", "node_modules"];
const BUILT_ENDINGS: [&str; 6] = ["o", "os", "obj", "a", "so", "rlib"];

/// Adds the functions of every object, library and program under `root` and in the build folders of the `binaries`.
/// `known` has the modules that are in already. Gives the source files of the objects that are out of date.
pub fn add_unrun(
    builder: &mut SourceMapBuilder,
    root: &Path,
    binaries: &[&Path],
    mut known: FxHashSet<Digest>,
) -> BTreeSet<String> {
    let mut outdated = BTreeSet::new();
    let holds_binary: FxHashSet<&Path> = binaries.iter().flat_map(|binary| binary.ancestors()).collect();
    let outside = binaries.iter().filter(|binary| !binary.starts_with(root));
    let mut folders: BTreeSet<&Path> =
        outside.filter_map(|binary| binary.ancestors().find(|it| is_build_folder(it))).collect();
    folders.insert(root);
    // Another build folder is of another configuration.
    let is_searched = |entry: &DirEntry| {
        let is_skipped = || SKIPPED_FOLDERS.iter().any(|start| entry.file_name().to_string_lossy().starts_with(start));
        let is_for_cmake = || entry.path().join("CMakeSystem.cmake").exists();
        let is_libtool = entry.file_name() == ".libs";
        !entry.file_type().is_dir()
            || holds_binary.contains(entry.path())
            || is_libtool
            || !is_skipped() && !is_for_cmake() && !is_build_folder(entry.path())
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
                file.matches(texts.entry(file.path.clone()).or_insert_with(|| source_text(root, &file.path)))
            };
            if mapping.files.iter().all(is_current) {
                let mut module = None;
                builder.add_unrun(&mapping, &root_text, |symbol| {
                    let module = module.get_or_insert_with(|| record::decode(payload).ok()).as_ref()?;
                    Some(module.symbols.get(symbol)?.name.clone())
                });
            } else {
                // Cargo keeps what it built with other features, and builds the rest again by itself.
                outdated.extend(mapping.files.into_iter().map(|file| file.path).filter(|path| !path.ends_with(".rs")));
            }
        });
    }
    outdated
}

fn is_built(entry: &DirEntry) -> bool {
    let has_ending = || entry.path().extension().is_some_and(|ending| BUILT_ENDINGS.iter().any(|it| ending == *it));
    entry.file_type().is_file() && (has_ending() || entry.metadata().is_ok_and(|file| file.mode() & 0o100 != 0))
}
