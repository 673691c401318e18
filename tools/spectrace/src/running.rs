//! What `test` and `record` share: the log of the tests as they run, and the end of their recording.

use std::collections::HashSet;

use indicatif::ProgressBar;
use spectrace_exec::recorder::{FinishedTest, RunEvent, RunResults};
use spectrace_exec::runners::{Runner, Suites, Test, VerdictSource};
use spectrace_model::Result;
use spectrace_model::run::{Outcome, Verdict};
use spectrace_store::{RecordingWriter, StoreError};

use crate::failure::note;
use crate::output::printable;
use crate::progress;

/// On a terminal it is a bar, and elsewhere a line for each test.
pub struct Log {
    pub bar: ProgressBar,
}

impl Log {
    /// A runner may bring more tests than are `planned`.
    pub fn new(activity: &str, planned: usize) -> Self {
        Self { bar: progress::bar(activity, planned) }
    }

    pub fn show(&self, event: &RunEvent) {
        match *event {
            RunEvent::Ended(test, finished) => {
                self.bar.inc(1);
                self.bar.set_length(self.bar.position().max(self.bar.length().unwrap_or(0)));
                if self.bar.is_hidden() {
                    let (word, seconds) = (word_for(test, finished), finished.time.as_secs_f64());
                    note(&format!("{word} [{seconds:7.2} s] {}", printable(&test.name)));
                }
            }
            RunEvent::Slow { name, time } => self.say(&format!("SLOW [{:>7} s] {}", time.as_secs(), printable(name))),
            RunEvent::Line(line) => self.say(line),
            RunEvent::Finished(..) => {}
        }
    }

    fn say(&self, line: &str) {
        self.bar.suspend(|| note(line));
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn word_for(test: &Test, finished: &FinishedTest) -> &'static str {
    match finished.verdict {
        _ if finished.outcome == Outcome::TimedOut => "TIME",
        // Only its runner knows, and says so if it has failed.
        _ if test.entry.verdict_source != VerdictSource::Status => "DONE",
        Verdict::Passed => "PASS",
        Verdict::Skipped => "SKIP",
        Verdict::Failed => "FAIL",
    }
}

/// Says which commands gave no test to choose from.
pub fn check_runners(suites: &Suites, results: &RunResults) -> Result<()> {
    for (runner, _) in suites.runners.iter().zip(&results.runners).filter(|(_, end)| !end.has_tests) {
        if results.summary.is_complete() {
            suites.check_may_be_empty(runner)?;
            note(&format!("note: `{}` started no test through spectrace, so it ran as it is", runner.label()));
        }
    }
    Ok(())
}

pub fn note_unknown_commands(tests: &[Test]) {
    for test in tests.iter().filter(|test| test.entry.runner == Runner::Unknown) {
        note(&format!(
            "note: `{}` is one test. spectrace sees the tests inside ctest, meson test, cargo test, cargo nextest run \
             and automake's make check.",
            printable(&test.name)
        ));
    }
}

/// Drops the runs of the tests that are gone. Those that the suites merely left out keep theirs.
pub fn finish_part(writer: RecordingWriter, results: &RunResults) -> Result<(), StoreError> {
    let tests = Vec::from_iter(results.order.iter().map(|&index| &results.tests[index]));
    let names = Vec::from_iter(tests.iter().map(|test| test.name.as_str()));
    let split =
        HashSet::<&str>::from_iter(tests.iter().filter(|it| it.split_from().is_some()).map(|it| &*it.entry.name));
    let whole = HashSet::<&str>::from_iter(tests.iter().filter(|it| it.entry.stays_whole).map(|it| &*it.name));
    let replaces =
        |name: &str| split.contains(name) || name.match_indices("::").any(|(at, _)| whole.contains(&name[..at]));
    writer.finish_part(&names, results.runners.iter().all(|end| end.is_thorough), replaces)
}
