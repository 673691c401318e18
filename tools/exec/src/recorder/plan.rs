//! Defines what the recorder is asked to run, and how its caller takes part.

use std::sync::Arc;
use std::time::Duration;

use spectrace_model::{Result, TestId};

use crate::recorder::FinishedTest;
use crate::recorder::siblings::RecordedTimes;
use crate::runners::{RunnerCommand, Test, TestList};

/// Says what is to run.
pub struct RunPlan {
    /// The tests that are known beforehand. A runner may bring more.
    pub tests: TestList,
    /// The tests to run, in the order in which they are to start where no runner decides that. Their prerequisites run
    /// too.
    pub chosen: Vec<TestId>,
    pub runners: Vec<Arc<RunnerCommand>>,
    pub purpose: Purpose,
    /// Whether it is an error if every test runs, and none has probes.
    pub needs_probes: bool,
    /// Only [`Purpose::Test`] uses them.
    pub recorded_times: RecordedTimes,
}

impl RunPlan {
    /// Makes a plan that needs probes, for tests whose times are not known.
    pub fn new(purpose: Purpose, (tests, chosen): (TestList, Vec<TestId>), runners: Vec<Arc<RunnerCommand>>) -> Self {
        Self { tests, chosen, runners, purpose, needs_probes: true, recorded_times: RecordedTimes::new() }
    }
}

/// Says why the tests run, which decides how their runner is driven.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A runner stops after a failure if it would by itself. A case that fails may be tried beside its siblings.
    Test,
    /// A runner goes on after a failure.
    Record,
    /// The same, and each chosen test gets a run, and no other does.
    Fixed,
    /// No test is split into cases, or recorded.
    Unsplit,
}

/// Chooses tests and hears of their progress, on the thread that called [`execute`](super::execute).
pub trait Observer {
    /// Says whether to run a test that its runner is about to start, and that the plan has not chosen.
    fn choose(&mut self, test_id: TestId, test: &Test) -> Result<bool>;

    fn notify(&mut self, event: RunEvent);
}

/// Tells an [`Observer`] of progress.
pub enum RunEvent<'a> {
    /// The test's process has ended. Its runner may still judge it otherwise, or start it again.
    Ended(&'a Test, &'a FinishedTest),
    /// This result is final.
    Finished(&'a Test, &'a FinishedTest),
    /// A test, or a runner that prints nothing, has been at work for so long.
    Slow { name: &'a str, time: Duration },
    /// A runner printed this.
    Line(&'a str),
}
