//! Learns from the linker what it read, and notes that in its output.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use crate::ToolchainError;

/// Makes the linker take the runtime from its archive even if no probe refers to it.
pub fn runtime_root() -> String {
    format!("--undefined={}", spectrace_abi::names::ATTACH)
}

pub struct Link {
    pub scratch: TempDir,
    pub dependency_file: PathBuf,
}

impl Link {
    /// The linker writes one such file only, so one that the user has asked for is shared.
    pub fn new(dependency_file: Option<&str>) -> Result<Self, ToolchainError> {
        let scratch = tempfile::tempdir().map_err(ToolchainError::CannotNoteLink)?;
        Ok(Self {
            dependency_file: dependency_file.map_or_else(|| scratch.path().join("inputs.d"), Into::into),
            scratch,
        })
    }

    pub fn linker_argument(&self) -> String {
        format!("--dependency-file={}", self.dependency_file.display())
    }

    /// Does nothing if the linker did not run, or wrote to something like `/dev/null`.
    pub fn note(&self, more_inputs: &[PathBuf], flags: &str) -> Result<(), ToolchainError> {
        let note = || -> io::Result<()> {
            let Ok(rule) = fs::read(&self.dependency_file) else { return Ok(()) };
            let (output, mut inputs) = parse(&rule);
            inputs.extend_from_slice(more_inputs);
            if output.is_file() { spectrace_image::link::note(&output, &inputs, flags) } else { Ok(()) }
        };
        note().map_err(ToolchainError::CannotNoteLink)
    }
}

/// The file is a make rule for the output, and then an empty rule for each input on a line of its own.
fn parse(rule: &[u8]) -> (PathBuf, Vec<PathBuf>) {
    let end_of_output = rule.windows(2).position(|pair| pair == b": ").unwrap_or(0);
    let mut inputs: Vec<PathBuf> = Vec::new();
    let mut seen = std::collections::HashSet::new();
    for line in rule.split(|&byte| byte == b'\n').filter_map(|line| line.strip_suffix(b":")) {
        inputs.extend(seen.insert(line).then(|| path(line)));
    }
    (path(&rule[..end_of_output]), inputs)
}

/// lld escapes as make wants, and GNU ld does not.
fn path(word: &[u8]) -> PathBuf {
    let plain = Path::new(OsStr::from_bytes(word));
    if plain.exists() {
        plain.into()
    } else {
        plain.to_string_lossy().replace("\\ ", " ").replace("\\#", "#").replace("$$", "$").into()
    }
}
