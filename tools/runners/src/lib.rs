//! Turns suites into named tests, and says how to start and judge each. See docs/suites.md.

mod batch;
mod cargo;
mod command;
mod commands_file;
mod ctest;
mod error;
mod filter;
mod frameworks;
mod meson;
mod names;
mod related;
mod rules;
mod test;
mod tool;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use batch::{Batch, CaseResult};
pub use command::Command;
pub use error::SuiteError;
pub use filter::{Filter, FilterKind, filters};
pub use frameworks::without_noise;
pub use related::{dependents, with_prerequisites};
pub use rules::Rules;
pub use test::{Case, Entry, EntryId, Framework, Runner, Test, Unrecordable};

use frameworks::Splitter;

/// Where tests come from. The store keeps this as JSON: see docs/formats.md.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Suite {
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

/// The tests of all suites, in order. `cargo` is the command that stands for cargo, such as `spectrace cargo`. It
/// builds the tests of a [`Suite::Cargo`]; nothing else is built. `stays_whole` is asked with the name of each CTest or
/// meson test.
pub fn list(suites: &[Suite], cargo: &[String], stays_whole: &dyn Fn(&str) -> bool) -> Result<Vec<Test>, SuiteError> {
    let mut splitter = Splitter::default();
    let mut tests = Vec::new();
    for (index, suite) in suites.iter().enumerate() {
        let listed = match suite {
            Suite::Commands(path) => commands_file::read(index, path)?,
            Suite::Ctest(folder) => splitter.split_all(ctest::read(index, folder)?, stays_whole),
            Suite::Meson(folder) => splitter.split_all(meson::read(index, folder)?, stays_whole),
            Suite::Gtest(binary) => splitter.read_binary(index, binary, Framework::GoogleTest)?,
            Suite::Catch2(binary) => splitter.read_binary(index, binary, Framework::Catch2)?,
            Suite::Cargo(arguments) => cargo::read(index, cargo, arguments)?,
        };
        if listed.is_empty() {
            return Err(SuiteError::NoTests(suite.label()));
        }
        tests.extend(listed);
    }
    names::make_unique(&mut tests, suites);
    Ok(tests)
}

impl Suite {
    fn label(&self) -> String {
        match self {
            Self::Commands(path) | Self::Ctest(path) | Self::Gtest(path) | Self::Catch2(path) | Self::Meson(path) => {
                path.strip_prefix(".").unwrap_or(path).display().to_string()
            }
            Self::Cargo(arguments) => format!("cargo test {}", arguments.join(" ")).trim_end().into(),
        }
    }
}
