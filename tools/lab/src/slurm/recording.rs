//! Records a suite in shards, one for each task.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use spectrace_engine::{ProgressFn, ProjectConfig};
use spectrace_exec::interrupt;
use spectrace_exec::recorder::{self, RunOptions, RunSummary, ShardPlan};
use spectrace_model::{Result, Suite};
use spectrace_store::Store;

use crate::slurm::{JobArray, Slurm, SlurmTask, StatusLine};

/// The tests that one task is to record.
#[derive(Serialize, Deserialize)]
struct TaskShard {
    suites: Vec<Suite>,
    tests: HashSet<String>,
}

/// Records a task's own tests in its own store, less those that an earlier try has stored.
pub fn record_shard(
    task: &SlurmTask,
    project: &ProjectConfig,
    options: &RunOptions,
    progress: ProgressFn,
) -> Result<RunSummary> {
    let (mut shard, store): (TaskShard, _) = (task.assignment()?, task.store()?);
    let tests = project.list_tests(&shard.suites, progress)?;
    store.tests_of(&project.recording)?.iter().for_each(|stored| _ = shard.tests.remove(&stored.name));
    let chosen = Vec::from_iter(tests.keys().filter(|&id| shard.tests.contains(&tests[id].name)));
    let (scope, mut writer) = (project.scope()?, store.writer(&project.recording, &shard.suites)?);
    interrupt::catch();
    let results = recorder::record((&tests, &chosen), (options, &scope), (&mut writer, true), |_| {})?;
    if results.summary.is_complete() {
        writer.finish(tests.iter().map(|test| test.name.as_str()))?;
    }
    Ok(results.summary)
}

/// Records the project's tests in a job array. The store is changed only once every task has ended well.
pub fn record_in_array(
    slurm: &Slurm,
    project: &ProjectConfig,
    progress: ProgressFn,
    status: StatusLine,
) -> Result<RunSummary> {
    let (suites, recording) = (&project.resolve_suites(progress)?[..], &project.recording);
    let (tests, store) = (&project.list_tests(suites, progress)?, Store::open_or_create(&project.store)?);
    interrupt::catch();
    let names: Vec<&str> = tests.iter().map(|test| test.name.as_str()).collect();
    let mut shards =
        Vec::from_iter((0..slurm.tasks).map(|_| TaskShard { suites: suites.into(), tests: HashSet::new() }));
    for (&name, number) in names.iter().zip(ShardPlan::new(&names, slurm.tasks as u32, &store.weights()?).numbers) {
        shards[number as usize - 1].tests.insert(name.into());
    }
    shards.retain(|shard| !shard.tests.is_empty());

    let array = JobArray::open(store.folder())?;
    // What an earlier command has left may be of another build.
    array.clear()?;
    array.run(slurm, &shards, status)?;
    let (stores, mut summary) = (array.stores()?, RunSummary { planned: tests.len(), ..RunSummary::default() });
    for (own, shard) in stores.iter().zip(&shards) {
        for named in own.recording(recording)?.runs()? {
            // A prerequisite runs in every task that needs it.
            Some(named?).filter(|(name, _)| shard.tests.contains(name)).inspect(|(_, run)| summary.count_stored(run));
        }
    }
    summary.check_probes(tests)?;
    store.replace(recording, &stores, names)?;
    drop(stores);
    array.clear()?;
    Ok(summary)
}
