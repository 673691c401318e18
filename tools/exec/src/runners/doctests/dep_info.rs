//! Reads what `rustc --emit=dep-info` writes.

use std::fs;
use std::path::{Path, PathBuf};

/// Lists what the compiler read for one crate.
pub struct DepInfo {
    pub files: Vec<PathBuf>,
    /// Each variable that `env!` read, with its value.
    pub variables: Vec<String>,
}

/// Parses a dep-info file. `directory` is where the compiler ran.
pub fn read(path: &Path, directory: &Path) -> Option<DepInfo> {
    let text = fs::read_to_string(path).ok()?;
    // Each file has a rule of its own, with nothing after the colon.
    let files = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.strip_suffix(':'));
    Some(DepInfo {
        files: files.map(|file| directory.join(file.replace("\\ ", " "))).collect(),
        variables: text.lines().filter_map(|line| line.strip_prefix("# env-dep:")).map(String::from).collect(),
    })
}
