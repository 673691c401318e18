//! Asks a framework for its own account of each case, where the exit status and the summary do not say enough.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use spectrace_model::run::Verdict;

use super::{Framework, catch2, gtest, libtest};
use crate::runners::{Test, TestCommand};

#[derive(Clone, Debug)]
pub struct CaseResult {
    pub verdict: Verdict,
    /// What the framework says about a failure.
    pub output: String,
}

pub struct CaseReport {
    pub command: TestCommand,
    framework: Framework,
    file: PathBuf,
}

impl CaseReport {
    /// `command` runs the test's case, alone or with others. `file` ends in `.xml`, and the process may write it.
    pub fn new(test: &Test, command: &TestCommand, file: PathBuf) -> Option<Self> {
        let (framework, words) = (test.case.as_ref()?.framework, command.words.as_deref()?);
        let words = match framework {
            Framework::GoogleTest => [words, &gtest::report_arguments(&file)].concat(),
            Framework::Catch2 => catch2::with_report(words, test.entry.wrapper_len, &file),
            Framework::Doctest | Framework::Boost | Framework::Libtest => words.into(),
        };
        Some(Self { command: TestCommand::from_words(words), framework, file })
    }

    /// By the cases' names. It lacks those that did not run or came after a crash.
    pub fn results(self, output: &[u8]) -> HashMap<String, CaseResult> {
        let report = fs::read(&self.file).unwrap_or_default();
        let _ = fs::remove_file(&self.file);
        match self.framework {
            Framework::GoogleTest => gtest::parse_report(&String::from_utf8_lossy(&report)).unwrap_or_default(),
            Framework::Catch2 => catch2::parse_report(&String::from_utf8_lossy(&report)).unwrap_or_default(),
            Framework::Libtest => libtest::parse_report(&String::from_utf8_lossy(output)),
            Framework::Doctest | Framework::Boost => HashMap::new(),
        }
    }
}
