//! Runs tests on several threads, and stores what their probes saw and what they read.
//!
//! Workers send content and runs down one bounded queue to the calling thread, which alone writes to the store.
//! A run is sent after all that it names, and a slow disk makes the tests wait instead of filling memory.

mod batch;
mod descendants;
mod digest;
mod error;
mod executor;
mod finished;
pub mod foreground;
mod images;
mod job;
mod junit;
mod options;
mod output;
mod passes;
mod process;
mod recording;
mod registry;
mod retry;
mod run_writer;
mod session;
mod shards;
mod slow;
mod spawn;
mod summary;
mod verdicts;
mod worker;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::inputs::InputScope;
use crate::interrupt;
use crate::runners::{RunnerCommand, Test, with_prerequisites};
use spectrace_model::Result;
use spectrace_store::RecordingWriter;

pub use error::RecorderError;
pub use executor::{Executor, UnstoredRun, with_executor};
pub use finished::FinishedTest;
pub use junit::Junit;
pub use options::{DEFAULT_TRACE_LIMIT, ResourceLimits, RunOptions};
pub use shards::{Shard, ShardPlan};
pub use summary::RunSummary;

use registry::TestRegistry;
use run_writer::RunWriter;
use session::Session;
use worker::WorkerContext;

/// What is to run.
pub struct RunPlan {
    /// Those that are known beforehand. A runner may bring more.
    pub tests: Vec<Test>,
    /// In the order in which they are to start, where no runner decides that. Their prerequisites run too.
    pub chosen: Vec<usize>,
    pub runners: Vec<Arc<RunnerCommand>>,
    pub purpose: Purpose,
    /// Whether it is an error if every test runs, and none has probes.
    pub needs_probes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A runner stops after a failure if it would by itself.
    Test,
    /// A runner goes on after a failure.
    Record,
    /// The same, and each chosen test gets a run, and no other does.
    Fixed,
    /// No test is split into cases, or recorded.
    Unsplit,
}

/// Is called on the thread that called [`execute`].
pub trait Observer {
    /// Says whether to run a test that its runner is about to start, and that the plan has not chosen.
    fn choose(&mut self, index: usize, test: &Test) -> Result<bool>;

    fn notify(&mut self, event: RunEvent);
}

pub enum RunEvent<'a> {
    /// The test's process has ended. Its runner may still judge it otherwise, or start it again.
    Ended(&'a Test, &'a FinishedTest),
    /// This result stands.
    Finished(&'a Test, &'a FinishedTest),
    /// A test, or a runner that prints nothing, has been at work for so long.
    Slow { name: &'a str, time: Duration },
    /// A runner printed this.
    Line(&'a str),
}

pub struct RunResults {
    /// The plan's, and then those that runners brought.
    pub tests: Vec<Test>,
    /// The indices of those that exist, in the order of the suites.
    pub order: Vec<usize>,
    /// By the test's index.
    pub finished: BTreeMap<usize, FinishedTest>,
    pub summary: RunSummary,
    /// One for each of the plan's runners that ran to its end.
    pub runners: Vec<RunnerResult>,
}

impl RunResults {
    /// Adds a failure that is no listed test's. It is not stored.
    pub fn add_failure(&mut self, test: Test, mut failure: FinishedTest) -> (&Test, &FinishedTest) {
        let index = self.tests.len();
        failure.index = index;
        self.summary.count(&failure);
        self.tests.push(test);
        self.order.push(index);
        (&self.tests[index], self.finished.entry(index).or_insert(failure))
    }
}

#[derive(Default)]
pub struct RunnerResult {
    /// Whether any test reached the launcher.
    pub has_tests: bool,
    /// Whether the runner came to every test that it has.
    pub is_thorough: bool,
    /// Its outcome and its last lines, if it failed and no test did.
    pub failure: Option<FinishedTest>,
}

/// Runs tests, and gives their runs to the writer if there is one. They run in the same way without.
///
/// After an [`interrupt`] or an error, the tests that had finished have new runs and all others keep their old ones.
pub fn execute<O: Observer>(
    plan: RunPlan,
    (options, scope): (&RunOptions, &InputScope),
    writer: Option<&mut RecordingWriter>,
    observer: &mut O,
) -> Result<RunResults> {
    let chosen = with_prerequisites(&plan.tests, &plan.chosen);
    // A part of a suite may well have no probes, but all of it must have some.
    let run_writer = RunWriter::new(writer, plan.needs_probes && chosen.len() == plan.tests.len());
    let of_suite = |suite: Option<usize>| -> Vec<usize> {
        let is_its = |index: &usize| plan.tests[*index].entry.runner_command.as_ref().map(|it| it.suite) == suite;
        chosen.iter().copied().filter(is_its).collect()
    };
    let (direct, by_runner) = (of_suite(None), Vec::from_iter(plan.runners.iter().map(|it| of_suite(Some(it.suite)))));
    let shared = &WorkerContext::new(options, scope)?;
    let (registry, (pending, results, pass_state)) = (TestRegistry::new(plan.tests), Default::default());
    let mut session =
        Session { shared, purpose: plan.purpose, observer, run_writer, registry, pending, results, pass_state };
    let ran = session.run_directly(&direct).and_then(|()| {
        let runners = plan.runners.iter().zip(by_runner).take_while(|_| !shared.should_stop());
        runners.map(|(runner, chosen)| session.run_through(runner, chosen)).collect::<Result<Vec<_>, _>>()
    });
    let released = if session.run_writer.lacks_probes() { Ok(()) } else { session.run_writer.trust_build() };
    let committed = released.and_then(|()| session.run_writer.commit());
    let runners = ran?;
    committed?;

    let Session { run_writer, registry, results: finished, .. } = session;
    let mut summary = RunSummary { was_interrupted: interrupt::was_caught(), ..RunSummary::default() };
    finished.values().for_each(|finished| summary.count(finished));
    summary.planned = chosen.len().max(summary.tests());
    if run_writer.lacks_probes() && !summary.was_interrupted {
        let first = finished.keys().next().map(|&index| registry.tests[index].command.program());
        return Err(RecorderError::NoProbes { program: first.unwrap_or_default().into() }.into());
    }
    Ok(RunResults { order: registry.order(), tests: registry.tests, finished, summary, runners })
}

/// Runs and records the `chosen` of some listed tests, with their prerequisites. `needs_probes` is as in a [`RunPlan`].
pub fn record(
    (tests, chosen): (&[Test], &[usize]),
    surroundings: (&RunOptions, &InputScope),
    (writer, needs_probes): (&mut RecordingWriter, bool),
    on_ended: impl FnMut(),
) -> Result<RunResults> {
    struct Counter<F>(F);

    impl<F: FnMut()> Observer for Counter<F> {
        fn choose(&mut self, _: usize, _: &Test) -> Result<bool> {
            Ok(false)
        }

        fn notify(&mut self, event: RunEvent) {
            matches!(event, RunEvent::Ended(..)).then(&mut self.0);
        }
    }

    let runners = chosen.iter().filter_map(|&index| tests[index].entry.runner_command.clone());
    let runners = BTreeMap::from_iter(runners.map(|runner| (runner.suite, runner))).into_values().collect();
    let plan = RunPlan { tests: tests.into(), chosen: chosen.into(), runners, purpose: Purpose::Fixed, needs_probes };
    execute(plan, surroundings, Some(writer), &mut Counter(on_ended))
}
