//! Holds the result of one test.

use std::time::Duration;

use spectrace_model::TestId;
use spectrace_model::inputs::Unwatched;
use spectrace_model::run::{Doubt, Outcome, Verdict};

use crate::recorder::job::JobResult;
use crate::recorder::output::TAIL_LEN;

/// Holds the result of one test.
#[derive(Clone, Debug)]
pub struct FinishedTest {
    /// Its id among the tests that are known.
    pub test_id: TestId,
    pub outcome: Outcome,
    pub verdict: Verdict,
    pub time: Duration,
    /// The end of what a failed test wrote to standard output and standard error, mixed.
    pub output: Vec<u8>,
    /// It failed once and passed once.
    pub is_flaky: bool,
    /// Its runner failed it before it came to the launcher.
    pub is_unstarted: bool,
    /// This and `unwatched` are copied from its run.
    pub(crate) doubt: Option<Doubt>,
    pub(crate) unwatched: Option<Unwatched>,
    /// A pass of its runner has ended since.
    pub(crate) is_judged: bool,
}

impl FinishedTest {
    pub(crate) fn new(test_id: TestId, result: JobResult, verdict: Verdict) -> Self {
        let output = result.output[result.output.len().saturating_sub(TAIL_LEN)..].into();
        Self { test_id, time: result.time, verdict, ..Self::failure(result.outcome, output) }
    }

    /// Makes a failure that has no test's id yet.
    pub fn failure(outcome: Outcome, output: Vec<u8>) -> Self {
        let (test_id, verdict, time) = (TestId::default(), Verdict::Failed, Duration::ZERO);
        Self {
            test_id,
            outcome,
            verdict,
            time,
            output,
            is_flaky: false,
            is_unstarted: false,
            doubt: None,
            unwatched: None,
            is_judged: false,
        }
    }

    /// Adds a line to the output.
    pub fn advise(&mut self, advice: &str) {
        self.output.extend(self.output.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
        self.output.extend(advice.bytes());
    }
}
