//! Asks a framework for its own account of each case, where the exit status and the summary do not say enough.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use crate::runners::framework::{CaseResult, Framework};
use crate::runners::{Test, TestCommand};

/// Holds a command that writes a framework's report, and where to find that.
pub struct CaseReport {
    pub command: TestCommand,
    framework: &'static dyn Framework,
    file: PathBuf,
}

impl CaseReport {
    /// Makes `command`, which runs the test's case alone or with others, write a report. `file` ends in `.xml`, and the
    /// process may write it.
    pub fn new(test: &Test, command: &TestCommand, file: PathBuf) -> Option<Self> {
        let (framework, words) = (test.case.as_ref()?.framework, command.words.as_deref()?);
        let words = framework.with_report(words, test.entry.wrapper_len, &file);
        Some(Self { command: TestCommand::from_words(words), framework, file })
    }

    /// Reads the results by the cases' names. Those that did not run or came after a crash are missing.
    pub fn results(self, output: &[u8]) -> HashMap<String, CaseResult> {
        let report = fs::read(&self.file).unwrap_or_default();
        let _ = fs::remove_file(&self.file);
        self.framework.parse_report(&String::from_utf8_lossy(&report), output).unwrap_or_default()
    }
}
