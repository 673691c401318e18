//! Counts the results of tests.

use std::collections::BTreeMap;

use spectrace_model::Result;
use spectrace_model::inputs::Unwatched;
use spectrace_model::run::{Doubt, Outcome, Run, Verdict};

use crate::recorder::{FinishedTest, RecorderError};
use crate::runners::TestList;

/// Counts the tests that finished.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RunSummary {
    /// The tests that were to run, as far as that is known.
    pub planned: usize,
    pub was_interrupted: bool,
    pub passed: usize,
    pub failed: usize,
    pub timed_out: usize,
    /// The tests that skipped themselves.
    pub skipped: usize,
    /// This and the counts below are of tests that are also counted by their results.
    pub flaky: usize,
    pub doubts: BTreeMap<Doubt, usize>,
    pub unwatched: BTreeMap<Unwatched, usize>,
}

impl RunSummary {
    pub fn tests(&self) -> usize {
        self.passed + self.failed + self.timed_out + self.skipped
    }

    /// Says whether the tests ran without an interrupt.
    pub fn is_complete(&self) -> bool {
        !self.was_interrupted
    }

    /// Says whether any test of a recording ran code with probes.
    pub fn has_probes(&self) -> bool {
        self.tests() > [Doubt::NoProbes, Doubt::Unrecordable].iter().filter_map(|doubt| self.doubts.get(doubt)).sum()
    }

    /// Fails if some of the `tests` can be recorded, and none ran code with probes. The summary must be of all of them.
    pub fn check_probes(&self, tests: &TestList) -> Result<()> {
        match tests.iter().find(|test| test.unrecordable.is_none()).filter(|_| !self.has_probes()) {
            Some(first) => Err(RecorderError::no_probes(first).into()),
            None => Ok(()),
        }
    }

    pub fn count(&mut self, finished: &FinishedTest) {
        self.flaky += usize::from(finished.is_flaky);
        self.count_result(finished.verdict, finished.outcome, (&finished.doubt, &finished.unwatched));
    }

    /// Counts a stored run, which does not say whether its test was flaky.
    pub fn count_stored(&mut self, run: &Run) {
        self.count_result(run.verdict, run.outcome, (&run.doubt, &run.inputs.unwatched));
    }

    fn count_result(&mut self, verdict: Verdict, outcome: Outcome, gaps: (&Option<Doubt>, &Option<Unwatched>)) {
        *match verdict {
            Verdict::Passed => &mut self.passed,
            Verdict::Skipped => &mut self.skipped,
            Verdict::Failed if outcome == Outcome::TimedOut => &mut self.timed_out,
            Verdict::Failed => &mut self.failed,
        } += 1;
        if let Some(doubt) = gaps.0.clone() {
            *self.doubts.entry(doubt).or_default() += 1;
        }
        if let Some(why) = gaps.1.clone() {
            *self.unwatched.entry(why).or_default() += 1;
        }
    }
}
