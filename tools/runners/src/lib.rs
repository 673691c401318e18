//! Turns suites into named tests, and says how to start each.

mod command;
mod commands_file;

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use command::Command;

/// Where tests come from. The store keeps this as JSON: see docs/formats.md.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Suite {
    /// A file with one shell command a line.
    Commands(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test {
    /// Unique among the tests that were listed together.
    pub name: String,
    pub command: Command,
}

/// All of these are faults in what the user gave.
#[derive(Debug, thiserror::Error)]
pub enum SuiteError {
    #[error("cannot read {}: {cause}\nGive --commands a file with one shell command a line.", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is not UTF-8 text\nSave it as UTF-8, with one shell command a line.", .0.display())]
    NotText(PathBuf),
    #[error("{} has no commands\nWrite one shell command a line, one for each test.", .0.display())]
    Empty(PathBuf),
    #[error("{}:{line} ends with a backslash\nEach line is a test: put the whole command on one.", path.display())]
    Continued { path: PathBuf, line: usize },
}

/// The tests of all suites, in order.
pub fn list(suites: &[Suite]) -> Result<Vec<Test>, SuiteError> {
    let mut tests = Vec::new();
    for suite in suites {
        match suite {
            Suite::Commands(path) => tests.extend(commands_file::read(path)?),
        }
    }
    number_repeats(&mut tests);
    Ok(tests)
}

/// The first test of each name keeps it, even if it looks like a numbered one: a name must not pass to another command.
fn number_repeats(tests: &mut [Test]) {
    let mut last_numbers: HashMap<String, u32> = tests.iter().map(|test| (test.name.clone(), 0)).collect();
    for test in tests {
        let mut number = last_numbers[&test.name] + 1;
        while number > 1 && last_numbers.contains_key(&format!("{} #{number}", test.name)) {
            number += 1;
        }
        last_numbers.insert(test.name.clone(), number);
        if number > 1 {
            test.name = format!("{} #{number}", test.name);
        }
    }
}
