//! Runs tests on several threads, and stores what their probes saw and what they read.
//!
//! Workers send content and runs down one bounded queue to the calling thread, which alone writes to the store.
//! A run is sent after all that it names, and a slow disk makes the tests wait instead of filling memory.

mod batch;
mod digest;
mod error;
mod executor;
mod finished;
mod follow;
pub mod foreground;
mod fork;
mod images;
mod job;
mod message;
mod options;
mod output;
mod pass_state;
mod passes;
mod plan;
mod registry;
mod results;
mod retry;
mod run_recorder;
mod run_writer;
mod session;
mod shards;
mod siblings;
mod slow;
mod spawn;
mod summary;
mod verdicts;
mod worker;

use std::collections::BTreeMap;

use spectrace_model::run::Verdict;
use spectrace_model::{Result, TestId};
use spectrace_store::RecordingWriter;

use crate::inputs::InputScope;
use crate::interrupt;
use crate::runners::{Test, TestList, with_prerequisites};
use registry::TestRegistry;
use run_writer::RunWriter;
use session::Session;
use worker::WorkerContext;

pub use error::RecorderError;
pub use executor::{Executor, UnstoredRun};
pub use finished::FinishedTest;
pub use options::{DEFAULT_TRACE_LIMIT, ResourceLimits, RunOptions};
pub use plan::{Observer, Purpose, RunEvent, RunPlan};
pub use results::{RunResults, RunnerResult};
pub use shards::{Shard, ShardPlan};
pub use summary::RunSummary;

/// Runs tests, and gives their runs to the writer if there is one. They run in the same way without.
///
/// After an [`interrupt`] or an error, the tests that had finished have new runs and all others keep their old ones.
pub fn execute(
    plan: RunPlan,
    (options, scope): (&RunOptions, &InputScope),
    writer: Option<&mut RecordingWriter>,
    observer: &mut dyn Observer,
) -> Result<RunResults> {
    let chosen = with_prerequisites(&plan.tests, &plan.chosen);
    // A part of a suite may well have no probes, but all of it must have some.
    let run_writer = RunWriter::new(writer, plan.needs_probes && chosen.len() == plan.tests.len());
    let of_suite = |suite: Option<usize>| -> Vec<TestId> {
        let is_its = |test_id: &TestId| plan.tests[*test_id].entry.runner_command.as_ref().map(|it| it.suite) == suite;
        chosen.iter().copied().filter(is_its).collect()
    };
    let (direct, by_runner) = (of_suite(None), Vec::from_iter(plan.runners.iter().map(|it| of_suite(Some(it.suite)))));
    let context = &WorkerContext::new(options, scope)?;
    let (registry, (pending, results, pass_state)) = (TestRegistry::new(plan.tests), Default::default());
    let RunPlan { purpose, recorded_times, .. } = plan;
    let mut session =
        Session { context, purpose, recorded_times, observer, run_writer, registry, pending, results, pass_state };
    let ran = session.run_directly(&direct).and_then(|()| {
        let runners = plan.runners.iter().zip(by_runner).take_while(|_| !context.should_stop());
        runners.map(|(runner, chosen)| session.run_through(runner, chosen)).collect::<Result<Vec<_>, _>>()
    });
    let released = if session.run_writer.found_no_probes() { Ok(()) } else { session.run_writer.trust_build() };
    let committed = released.and_then(|()| session.run_writer.commit());
    let runners = ran?;
    committed?;

    let Session { mut run_writer, registry, results: finished, .. } = session;
    let failed = finished.values().filter(|finished| finished.verdict == Verdict::Failed);
    run_writer.add_outputs(failed.map(|failed| (&*registry.tests[failed.test_id].name, &*failed.output)))?;
    let mut summary = RunSummary { was_interrupted: interrupt::was_caught(), ..RunSummary::default() };
    finished.values().for_each(|finished| summary.count(finished));
    summary.planned = chosen.len().max(summary.tests());
    if let Some(&first) = finished.keys().next().filter(|_| run_writer.found_no_probes() && !summary.was_interrupted) {
        return Err(RecorderError::no_probes(&registry.tests[first]).into());
    }
    Ok(RunResults { order: registry.order(), tests: registry.tests, finished, summary, runners })
}

/// Runs and records the `chosen` of some listed tests, with their prerequisites. `needs_probes` is as in a [`RunPlan`].
pub fn record(
    (tests, chosen): (&TestList, &[TestId]),
    settings: (&RunOptions, &InputScope),
    (writer, needs_probes): (&mut RecordingWriter, bool),
    on_ended: impl FnMut(&FinishedTest),
) -> Result<RunResults> {
    struct Counter<F>(F);

    impl<F: FnMut(&FinishedTest)> Observer for Counter<F> {
        fn choose(&mut self, _: TestId, _: &Test) -> Result<bool> {
            Ok(false)
        }

        fn notify(&mut self, event: RunEvent) {
            if let RunEvent::Ended(_, finished) = event {
                self.0(finished);
            }
        }
    }

    let runners = chosen.iter().filter_map(|&test_id| tests[test_id].entry.runner_command.clone());
    let runners = BTreeMap::from_iter(runners.map(|runner| (runner.suite, runner))).into_values().collect();
    let plan = RunPlan { needs_probes, ..RunPlan::new(Purpose::Fixed, (tests.clone(), chosen.into()), runners) };
    execute(plan, settings, Some(writer), &mut Counter(on_ended))
}
