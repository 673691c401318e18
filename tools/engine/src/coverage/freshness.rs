//! Finds the source files that have been edited since they were built.

use std::collections::BTreeSet;
use std::path::Path;

use rustc_hash::FxHashMap;
use spectrace_model::mapping::MappedFile;
use spectrace_model::text_as_path;

use super::files::source_text;
use super::merged::MergedCoverage;
use super::request::CoverageRequest;

/// Lists the `wanted` files of which some binary has another text. With `is_current`, the binaries are those on disk.
pub fn edited_files(
    (request, merged): (&CoverageRequest, &MergedCoverage),
    is_current: bool,
    wanted: impl Fn(&str) -> bool,
) -> BTreeSet<String> {
    let modified = |path: &Path| request.root.join(path).metadata().and_then(|file| file.modified()).ok();
    let (mut edited, mut texts) = (BTreeSet::new(), FxHashMap::default());
    for (binary, _, program) in merged.shown() {
        let mut copies: FxHashMap<&str, Vec<&MappedFile>> = FxHashMap::default();
        program.mapped_files().for_each(|(file, copy)| copies.entry(file).or_default().push(copy));
        let built = modified(binary.as_ref()).filter(|_| is_current);
        for (file, copies) in copies.into_iter().map(|(file, copies)| (request.paths.name(file), copies)) {
            // A compiler's cache may give an object of other text, so a file that is older than its binary is trusted.
            if wanted(&file) && modified(&text_as_path(&file)) > built {
                let text = texts.entry(file.clone()).or_insert_with(|| source_text(&request.root, &file));
                edited.extend((!copies.iter().any(|copy| copy.matches(text))).then_some(file));
            }
        }
    }
    edited
}
