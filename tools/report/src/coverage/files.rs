//! Chooses the source files that the user means.

use std::collections::BTreeSet;
use std::path::Path;

use globset::GlobSet;
use spectrace_model::Result;

use crate::coverage::CoverageError;

pub struct FileFilter {
    /// If empty, the files under the root, or all if none is.
    pub include: GlobSet,
    pub exclude: GlobSet,
}

pub struct KeptFiles {
    names: BTreeSet<String>,
    /// How many were left out only because they are not under the root.
    pub outside: usize,
}

impl FileFilter {
    pub fn among<'a>(&self, all: impl Iterator<Item = &'a str>) -> Result<KeptFiles> {
        let (Self { include, exclude }, all) = (self, BTreeSet::from_iter(all));
        let first = *all.first().ok_or(CoverageError::NothingRecorded)?;
        // A pattern that matches a folder holds for all that is in it.
        let matches = |globs: &GlobSet, file: &str| Path::new(file).ancestors().any(|path| globs.is_match(path));
        let has_inside = all.iter().any(|file| !file.starts_with('/'));
        let is_outside = |file: &String| include.is_empty() && has_inside && file.starts_with('/');
        let wanted =
            all.iter().filter(|file| (include.is_empty() || matches(include, file)) && !matches(exclude, file));
        let (outside, names): (BTreeSet<String>, BTreeSet<String>) =
            wanted.map(|&file| file.into()).partition(is_outside);
        if names.is_empty() {
            return Err(CoverageError::NoFiles(all.len(), first.into()).into());
        }
        Ok(KeptFiles { names, outside: outside.len() })
    }
}

impl KeptFiles {
    pub fn has(&self, file: &str) -> bool {
        self.names.contains(file)
    }
}
