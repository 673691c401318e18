//! Finds the folders and patches that hold versions, and names them.

use std::path::{Path, PathBuf};

/// Gives a path's last part, which names a subject or a version.
pub fn name_of(path: &Path) -> String {
    path.file_name().map_or("subject".into(), |name| name.to_string_lossy().into())
}

/// Gives the paths under `folder` that match a glob, with `v2` before `v10`.
pub fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let mut paths: Vec<PathBuf> =
        glob::glob_with(&pattern.to_string_lossy(), options).into_iter().flatten().flatten().collect();
    paths.sort_by(|one, other| natord::compare(&one.to_string_lossy(), &other.to_string_lossy()));
    paths
}
