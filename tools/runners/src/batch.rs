//! Runs several cases of one binary in one process.

use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use spectrace_model::run::{Outcome, Verdict};

use crate::frameworks::{self, catch2, gtest, libtest};
use crate::{Command, Framework, Test};

#[derive(Clone, Debug)]
pub struct CaseResult {
    pub verdict: Verdict,
    /// Libtest tells none.
    pub time: Option<Duration>,
    /// What the framework says about a failure.
    pub output: String,
}

pub struct Batch<'a> {
    pub command: Command,
    framework: Framework,
    names: Vec<&'a str>,
    report: PathBuf,
}

impl<'a> Batch<'a> {
    /// Of the cases' names together. Linux allows 128 KiB in one argument, and quoting can double a name.
    pub const MAX_NAME_BYTES: usize = 60 << 10;

    /// Rules that read the output could not tell whose it is.
    pub fn admits(test: &Test) -> bool {
        test.case.is_some() && !test.entry.rules.reads_output()
    }

    /// `tests` are of one entry. `report` is a path ending in `.xml` that the process may write.
    pub fn new(tests: &[&'a Test], report: PathBuf, threads: Option<NonZeroUsize>) -> Option<Self> {
        let first = tests.first()?.case.as_ref()?;
        let names: Vec<&str> =
            tests.iter().map(|test| Some(test.case.as_ref()?.name.as_str())).collect::<Option<_>>()?;
        let reporting = match first.framework {
            Framework::GoogleTest => gtest::report_arguments(&report),
            Framework::Catch2 => catch2::report_arguments(&report),
            Framework::Libtest => threads
                .map(|threads| format!("--test-threads={threads}"))
                .into_iter()
                .chain(["--color=never".into()])
                .collect(),
        };
        let words = [&first.base[..], &reporting, &frameworks::selector(first.framework, &names)].concat();
        Some(Self { command: Command::from_words(words), framework: first.framework, names, report })
    }

    /// One result for each test, or `None` if the process crashed or its report does not account for how it ended.
    pub fn results(self, outcome: Outcome, output: &[u8]) -> Option<Vec<CaseResult>> {
        let report = fs::read(&self.report).unwrap_or_default();
        let _ = fs::remove_file(&self.report);
        let Outcome::Exit(status) = outcome else { return None };
        let mut by_name = match self.framework {
            Framework::GoogleTest => gtest::parse_report(&String::from_utf8_lossy(&report))?,
            Framework::Catch2 => catch2::parse_report(&String::from_utf8_lossy(&report))?,
            Framework::Libtest => libtest::parse_report(&String::from_utf8_lossy(output)),
        };
        let results: Vec<CaseResult> = self.names.iter().map(|&name| by_name.remove(name)).collect::<Option<_>>()?;
        let has_failure = results.iter().any(|result| result.verdict == Verdict::Failed);
        (has_failure == (status != 0)).then_some(results)
    }
}
