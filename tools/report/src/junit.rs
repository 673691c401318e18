//! Results as JUnit XML, which CI systems show.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite};
use spectrace_analyzer::changes::ChangedLine;
use spectrace_engine::workflows::test::TestRun;
use spectrace_engine::{FinishedTest, Test};
use spectrace_model::run::{Outcome, Verdict};
use spectrace_model::{Error, Result, Suite};

use crate::changed_lines_text;

const MAX_CHANGED_LINES: usize = 100;

/// Lists the tests that ran, and the others of this shard as skipped.
pub fn write_junit(path: &Path, run: &TestRun) -> Result<()> {
    let (mut junit, labels) = (Junit::default(), Vec::from_iter(run.suites.iter().map(Suite::label)));
    for &id in &run.results.order {
        let test = (&run.results.tests[id], labels[run.results.tests[id].entry.id.suite].as_str());
        match run.results.finished.get(&id) {
            Some(finished) => junit.add(test, finished, run.findings.causes.get(&id).map_or(&[], Vec::as_slice)),
            None if !run.is_own(id) => {}
            None if run.selection.has(id) => junit.add_unrun(test, "the run stopped before it"),
            None => junit.add_unrun(test, "no change can affect it"),
        }
    }
    junit.write(path)
}

/// Has a suite for each test binary that has cases, and one for the other tests of each runner or commands file.
#[derive(Default)]
struct Junit {
    suites: Vec<TestSuite>,
    positions: HashMap<String, usize>,
}

impl Junit {
    /// `source` names the command or file that the test comes from. A failure may have run some `changed` lines.
    fn add(&mut self, (test, source): (&Test, &str), finished: &FinishedTest, changed: &[ChangedLine]) {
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
            let mut description = String::from_utf8_lossy(&finished.output).into_owned();
            if !changed.is_empty() {
                let lines = changed_lines_text(changed, MAX_CHANGED_LINES, None).join("\n  ");
                description += &format!("\nIt ran these lines, which have changed since it last passed:\n  {lines}\n");
            }
            status.set_description(description);
        } else if finished.is_flaky {
            status.add_rerun(TestRerun::new(NonSuccessKind::Failure));
        }
        self.insert((test, source), status, |case| _ = case.set_time(finished.time));
    }

    /// Lists a test that did not run as skipped.
    fn add_unrun(&mut self, test: (&Test, &str), why: &str) {
        self.insert(test, TestCaseStatus::skipped(), |case| _ = case.status.set_message(why));
    }

    /// Creates the file's folder if need be.
    fn write(self, path: &Path) -> Result<()> {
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
