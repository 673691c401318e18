//! Results as JUnit XML, which CI systems show.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite};
use spectrace_model::run::{Outcome, Verdict};
use spectrace_model::{Error, Result};

use crate::recorder::FinishedTest;
use crate::runners::Test;

/// Has a suite for each test binary that has cases, and one for the other tests of each runner or commands file.
#[derive(Default)]
pub struct Junit {
    suites: Vec<TestSuite>,
    positions: HashMap<String, usize>,
}

impl Junit {
    /// `source` names the command or file that the test comes from.
    pub fn add(&mut self, (test, source): (&Test, &str), finished: &FinishedTest) {
        let mut status = match finished.verdict {
            Verdict::Passed => TestCaseStatus::success(),
            Verdict::Skipped => TestCaseStatus::skipped(),
            Verdict::Failed if finished.outcome == Outcome::TimedOut => {
                TestCaseStatus::non_success(NonSuccessKind::Error)
            }
            Verdict::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        };
        if finished.verdict == Verdict::Failed {
            status.set_message(finished.outcome.to_string());
            status.set_description(String::from_utf8_lossy(&finished.output).into_owned());
        } else if finished.is_flaky {
            status.add_rerun(TestRerun::new(NonSuccessKind::Failure));
        }
        self.insert((test, source), status, |case| _ = case.set_time(finished.time));
    }

    /// Lists a test that did not run as skipped.
    pub fn add_unrun(&mut self, test: (&Test, &str), why: &str) {
        self.insert(test, TestCaseStatus::skipped(), |case| _ = case.status.set_message(why));
    }

    /// Creates the file's folder if need be.
    pub fn write(self, path: &Path) -> Result<()> {
        let mut report = Report::new("spectrace");
        report.add_test_suites(self.suites);
        let write = || {
            path.parent().map(fs::create_dir_all).transpose()?;
            let mut file = BufWriter::new(File::create(path)?);
            report.serialize(&mut file).map_err(io::Error::other)?;
            file.flush()
        };
        write().map_err(|cause| Error::cannot_write(path, cause))
    }

    fn insert(&mut self, (test, source): (&Test, &str), status: TestCaseStatus, finish: impl FnOnce(&mut TestCase)) {
        let is_part = test.name.strip_prefix(&test.entry.name).is_some_and(|rest| rest.starts_with("::"));
        let suite = if is_part { &test.entry.name } else { source };
        let mut case = TestCase::new(test.name.as_str(), status);
        case.set_classname(test.case.as_ref().and_then(|case| case.class()).unwrap_or(suite));
        finish(&mut case);
        let position = *self.positions.entry(suite.into()).or_insert(self.suites.len());
        if position == self.suites.len() {
            self.suites.push(TestSuite::new(suite));
        }
        self.suites[position].add_test_case(case);
    }
}
