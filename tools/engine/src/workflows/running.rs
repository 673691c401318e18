//! What `test` and `record` share: running a plan, and ending its recording.

use std::collections::HashSet;

use spectrace_exec::inputs::InputScope;
use spectrace_exec::interrupt;
use spectrace_exec::recorder::{Observer, RunEvent, RunOptions, RunPlan, RunResults, execute};
use spectrace_exec::runners::{Suites, Test};
use spectrace_model::{Result, TestId};
use spectrace_store::{RecordingWriter, StoreError};

use crate::{ProgressEvent, ProgressFn};

/// Asks `choose` about each test that a runner comes to, and passes on all that happens.
struct Relay<'a, F> {
    choose: F,
    progress: ProgressFn<'a>,
}

impl<F: FnMut(TestId, &Test) -> Result<bool>> Observer for Relay<'_, F> {
    fn choose(&mut self, id: TestId, test: &Test) -> Result<bool> {
        (self.choose)(id, test)
    }

    fn notify(&mut self, event: RunEvent) {
        (self.progress)(ProgressEvent::Run(event));
    }
}

/// Runs a plan. `activity` is the word for it, such as "testing".
pub fn run_plan(
    (activity, plan): (&str, RunPlan),
    settings: (&RunOptions, &InputScope),
    writer: Option<&mut RecordingWriter>,
    choose: impl FnMut(TestId, &Test) -> Result<bool>,
    progress: ProgressFn,
) -> Result<RunResults> {
    interrupt::catch();
    progress(ProgressEvent::Started { activity, planned: plan.chosen.len() });
    let results = execute(plan, settings, writer, &mut Relay { choose, progress });
    progress(ProgressEvent::Stopped);
    results
}

/// Says which commands gave no test to choose from.
pub fn check_runners(suites: &Suites, results: &RunResults, progress: ProgressFn) -> Result<()> {
    let without_tests = suites.runners.iter().zip(&results.runners).filter(|(_, end)| !end.has_tests);
    for (runner, _) in without_tests.filter(|_| results.summary.is_complete()) {
        suites.check_may_be_empty(runner)?;
        let note = format!("note: `{}` started no test through spectrace, so it ran as it is", runner.label());
        progress(ProgressEvent::Note(&note));
    }
    Ok(())
}

/// Drops the runs of the tests that are gone. Those that the suites merely left out keep theirs.
pub fn finish_part(writer: RecordingWriter, results: &RunResults) -> Result<(), StoreError> {
    let tests = Vec::from_iter(results.order.iter().map(|&id| &results.tests[id]));
    let names = Vec::from_iter(tests.iter().map(|test| test.name.as_str()));
    let split =
        HashSet::<&str>::from_iter(tests.iter().filter(|it| it.split_from().is_some()).map(|it| &*it.entry.name));
    let whole = HashSet::<&str>::from_iter(tests.iter().filter(|it| it.entry.stays_whole).map(|it| &*it.name));
    let replaces =
        |name: &str| split.contains(name) || name.match_indices("::").any(|(at, _)| whole.contains(&name[..at]));
    writer.finish_part(&names, results.runners.iter().all(|end| end.reached_all_tests), replaces)
}
