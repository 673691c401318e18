//! Says what became of the tests of a plan.

use std::collections::BTreeMap;

use spectrace_model::TestId;

use crate::recorder::{FinishedTest, RunSummary};
use crate::runners::{Test, TestList};

/// Says what became of the tests of a plan.
pub struct RunResults {
    /// The plan's tests, and then those that runners brought.
    pub tests: TestList,
    /// The ids of those that exist, in the order of the suites.
    pub order: Vec<TestId>,
    /// By the test's id.
    pub finished: BTreeMap<TestId, FinishedTest>,
    pub summary: RunSummary,
    /// One for each of the plan's runners that ran to its end.
    pub runners: Vec<RunnerResult>,
}

impl RunResults {
    /// Gives the results in the order of the suites.
    pub fn in_order(&self) -> impl Iterator<Item = &FinishedTest> {
        self.order.iter().filter_map(|test_id| self.finished.get(test_id))
    }

    /// Adds a failure that is no listed test's. It is not stored.
    pub fn add_failure(&mut self, test: Test, mut failure: FinishedTest) -> (&Test, &FinishedTest) {
        let test_id = self.tests.next_key();
        failure.test_id = test_id;
        self.summary.count(&failure);
        self.tests.push(test);
        self.order.push(test_id);
        (&self.tests[test_id], self.finished.entry(test_id).or_insert(failure))
    }
}

/// Says how one runner ended, apart from its tests.
#[derive(Default)]
pub struct RunnerResult {
    /// Whether any test reached the launcher.
    pub has_tests: bool,
    /// Whether the runner came to every test that it has.
    pub reached_all_tests: bool,
    /// Its outcome and its last lines, if it failed and no test did.
    pub failure: Option<FinishedTest>,
}
