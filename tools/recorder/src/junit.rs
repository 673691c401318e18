//! Results as JUnit XML, which CI systems show.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite};
use spectrace_model::run::{Outcome, Verdict};
use spectrace_runners::Test;

use crate::{Finished, RecorderError};

/// Lists its cases in the order of the suites, whatever the order in which they are added.
pub struct Junit<'a> {
    tests: &'a [Test],
    cases: BTreeMap<usize, TestCase>,
}

impl<'a> Junit<'a> {
    pub fn new(tests: &'a [Test]) -> Self {
        Self { tests, cases: BTreeMap::new() }
    }

    pub fn add(&mut self, finished: &Finished) {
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
        self.insert(finished.index, status).set_time(finished.time);
    }

    /// Lists a test that was not chosen as skipped, unless it has a result.
    pub fn add_unchosen(&mut self, index: usize, why: &str) {
        if !self.cases.contains_key(&index) {
            self.insert(index, TestCaseStatus::skipped()).status.set_message(why);
        }
    }

    /// Creates the file's folder if need be.
    pub fn write(self, path: &Path) -> Result<(), RecorderError> {
        let mut suite = TestSuite::new("spectrace");
        suite.add_test_cases(self.cases.into_values());
        let mut report = Report::new("spectrace");
        report.add_test_suite(suite);
        let write = || {
            path.parent().map(fs::create_dir_all).transpose()?;
            let mut file = BufWriter::new(File::create(path)?);
            report.serialize(&mut file).map_err(io::Error::other)?;
            file.flush()
        };
        write().map_err(|cause| RecorderError::Report { path: path.into(), cause })
    }

    fn insert(&mut self, index: usize, status: TestCaseStatus) -> &mut TestCase {
        let test = &self.tests[index];
        let mut case = TestCase::new(test.name.as_str(), status);
        case.set_classname(if test.case.is_some() { test.entry.name.as_str() } else { "spectrace" });
        self.cases.entry(index).insert_entry(case).into_mut()
    }
}
