//! Keeps track of the tests during one pass of a runner.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use spectrace_model::TestId;
use spectrace_model::run::Verdict;

use crate::recorder::FinishedTest;

/// Holds what is known of one pass.
#[derive(Default)]
pub struct PassState {
    /// The tests that were to run when it began.
    pub due: BTreeSet<TestId>,
    /// Those, and the ones that it has chosen since.
    pub running: BTreeSet<TestId>,
    pub launched: BTreeSet<TestId>,
    /// The verdict of each test that has ended, by its own process alone.
    pub ended: BTreeMap<TestId, Verdict>,
    /// The last failure of each test that its runner then started again.
    pub earlier_failures: BTreeMap<TestId, FinishedTest>,
    pub deferred: Vec<TestId>,
    /// The names of the entries that were skipped, and of those that must clean up.
    pub skipped: HashSet<String>,
    pub cleanups: HashSet<String>,
}

impl PassState {
    /// Notes a result, which replaces `previous`. Says whether the test has proved flaky.
    pub fn note_attempt(&mut self, finished: &FinishedTest, previous: Option<FinishedTest>) -> bool {
        let is_repeat = self.ended.insert(finished.test_id, finished.verdict);
        let has_failed = previous.filter(|it| is_repeat.unwrap_or(it.verdict) == Verdict::Failed);
        self.earlier_failures.extend(has_failed.map(|failure| (finished.test_id, failure)));
        self.earlier_failures.contains_key(&finished.test_id) && finished.verdict != Verdict::Failed
    }
}
