//! Where a recording's tests come from.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::quoted;

/// A source of tests. The store keeps this as JSON: see docs/formats.md. Its paths start at the project's root.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Suite {
    /// The user's own test command, and the folder in which it runs.
    Command {
        words: Vec<String>,
        directory: PathBuf,
    },
    /// A file with one shell command a line.
    Commands(PathBuf),
    /// CMake's build folder.
    Ctest(PathBuf),
    Gtest(PathBuf),
    Catch2(PathBuf),
    /// Meson's build folder.
    Meson(PathBuf),
    /// More arguments for `cargo test`.
    Cargo(Vec<String>),
}

impl Suite {
    /// Names the suite for messages and reports.
    pub fn label(&self) -> String {
        match self {
            Self::Commands(path) | Self::Ctest(path) | Self::Gtest(path) | Self::Catch2(path) | Self::Meson(path) => {
                path.strip_prefix(".").unwrap_or(path).display().to_string()
            }
            Self::Cargo(arguments) => format!("cargo test {}", arguments.join(" ")).trim_end().into(),
            Self::Command { words, .. } => quoted(words),
        }
    }
}

/// Why a test can have no recording, and so always runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unrecordable {
    #[error("CTest did not list it before the run, so its properties are unknown")]
    Unlisted,
    #[error("doctests that run as one are compiled without probes")]
    Doctests,
}
