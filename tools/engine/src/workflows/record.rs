//! `spectrace record`: runs every test, and stores what it ran.

use spectrace_exec::recorder::{Purpose, RunOptions, RunPlan, RunSummary};
use spectrace_exec::runners::{Runner, Test};
use spectrace_model::{Result, Suite};
use spectrace_store::Store;

use crate::shard::ShardTests;
use crate::workflows::running::{check_runners, finish_part, run_plan};
use crate::{ProgressEvent, ProgressFn, ProjectConfig, ShardOptions};

/// Records the project's tests. Gives the counts of the tests that ran, and whether those were meant to be the whole
/// suite.
pub fn run(
    project: &ProjectConfig,
    (options, sharding): (&RunOptions, ShardOptions),
    progress: ProgressFn,
) -> Result<(RunSummary, bool)> {
    let given: Vec<Suite> = project.resolve_suites(progress)?;
    let mut suites = project.open_suites(&given, progress)?;
    if suites.needs_dry_run() || sharding.shard.is_some() {
        suites.dry_run()?;
    }
    let (store, scope) = (Store::open_or_create(&project.store)?, project.scope()?);
    let tests = std::mem::take(&mut suites.tests);
    let own = ShardTests::new(sharding, &tests, Some(&store), progress)?;
    let chosen = Vec::from_iter(tests.keys().filter(|&id| own.has(id, &tests[id])));
    let is_whole_suite = chosen.len() == tests.len();
    let plan = RunPlan::new(Purpose::Record, (tests, chosen), suites.runners.clone());
    let mut writer = store.writer(&project.recording, &given)?;
    let choose = |id, test: &Test| Ok(own.has(id, test));
    let results = run_plan(("recording", plan), (options, &scope), Some(&mut writer), choose, progress)?;
    check_runners(&suites, &results, progress)?;
    for (runner, _) in suites.runners.iter().zip(&results.runners).filter(|(_, end)| end.failure.is_some()) {
        progress(ProgressEvent::Note(&format!("warning: `{}` failed, though none of its tests did", runner.label())));
    }
    if results.summary.is_complete() {
        // Only a command can leave out a part of its suite.
        let has_no_command = |test: &Test| matches!(test.entry.runner, Runner::Shell | Runner::Binary);
        match results.tests.iter().all(has_no_command) && suites.runners.is_empty() {
            true => writer.finish(results.tests.iter().map(|test| test.name.as_str()))?,
            false => finish_part(writer, &results)?,
        }
        own.mark_done(&store, &project.recording)?;
    }
    Ok((results.summary, is_whole_suite))
}
