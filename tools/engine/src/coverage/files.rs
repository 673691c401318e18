//! Chooses the source files that the user means.

use std::collections::BTreeSet;
use std::path::Path;

use globset::GlobSet;
use spectrace_exec::runners::read_user_file;
use spectrace_model::mapping::SourceText;
use spectrace_model::{Error, Result, text_as_path};

/// Each of these marks the top of a build folder of CMake, meson or cargo, or that of one of cargo's profiles.
const BUILD_MARKS: [&str; 4] = ["CMakeCache.txt", "meson-info", "CACHEDIR.TAG", ".cargo-lock"];

/// The patterns that choose source files.
pub struct FileFilter {
    /// If empty, the files under the root, or all if none is.
    pub include: GlobSet,
    pub exclude: GlobSet,
}

/// The files that a filter has let through.
pub struct KeptFiles {
    names: BTreeSet<String>,
    /// How many were left out only because they are not under the root.
    pub outside: usize,
}

impl FileFilter {
    /// Applies the filter to all the files that have probes. It is an error if none is left. With `keeps_outside`,
    /// the default is all files. So it is in a build folder, whose sources are elsewhere.
    pub fn among<'a>(&self, all: impl Iterator<Item = &'a str>, keeps_outside: bool) -> Result<KeptFiles> {
        let (Self { include, exclude }, all) = (self, BTreeSet::from_iter(all));
        let first = *all.first().ok_or(nothing_recorded())?;
        // A pattern that matches a folder holds for all that is in it.
        let matches = |globs: &GlobSet, file: &str| Path::new(file).ancestors().any(|path| globs.is_match(path));
        let has_inside =
            !keeps_outside && !is_build_folder(".".as_ref()) && all.iter().any(|file| !file.starts_with('/'));
        let is_outside = |file: &String| include.is_empty() && has_inside && file.starts_with('/');
        let wanted =
            all.iter().filter(|file| (include.is_empty() || matches(include, file)) && !matches(exclude, file));
        let (outside, names): (BTreeSet<String>, BTreeSet<String>) =
            wanted.map(|&file| file.into()).partition(is_outside);
        if names.is_empty() {
            return Err(Error::input(format!(
                "no source file is left of the {} that have probes, such as {first}\nWiden --include, or narrow --exclude.",
                all.len()
            )));
        }
        Ok(KeptFiles { names, outside: outside.len() })
    }
}

impl KeptFiles {
    pub fn has(&self, file: &str) -> bool {
        self.names.contains(file)
    }
}

pub(super) fn is_build_folder(folder: &Path) -> bool {
    BUILD_MARKS.iter().any(|mark| folder.join(mark).exists())
}

pub(super) fn nothing_recorded() -> Error {
    Error::input(
        "no test has a sound recording of any line\nBuild with `spectrace cc` or `spectrace cargo`, and record again.",
    )
}

/// Reads the lines of a source file, or none if it cannot be read. One that was compiled from a pipe is not waited for.
pub fn source_lines(path: &Path) -> Vec<String> {
    let bytes = path.is_file().then(|| read_user_file(path).ok()).flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines().map(Into::into).collect()
}

/// Reads a source file as the pass did. `file` is from the root, if it is under it.
pub(super) fn source_text(root: &Path, file: &str) -> SourceText {
    let path = Some(root.join(text_as_path(file))).filter(|path| path.is_file());
    path.and_then(|path| std::fs::read(path).ok()).map(|bytes| SourceText::new(file, bytes)).unwrap_or_default()
}
