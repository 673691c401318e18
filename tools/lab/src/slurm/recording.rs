//! Records a suite in shards, one for each task.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use spectrace_exec::recorder::{RunSummary, ShardPlan};
use spectrace_exec::runners::Test;
use spectrace_model::{Result, Suite};
use spectrace_store::{Store, StoreError};

use crate::slurm::{JobArray, Progress, Slurm};

/// A task's order.
#[derive(Serialize, Deserialize)]
pub struct TaskShard {
    pub suites: Vec<Suite>,
    tests: HashSet<String>,
}

impl TaskShard {
    /// Those of its tests that no earlier try has stored.
    pub fn remaining(mut self, tests: &[Test], store: &Store, recording: &str) -> Result<Vec<usize>, StoreError> {
        store.tests_of(recording)?.iter().for_each(|stored| _ = self.tests.remove(&stored.name));
        Ok((0..tests.len()).filter(|&index| self.tests.contains(&tests[index].name)).collect())
    }
}

/// The store is changed only once every task has ended well.
pub fn record(
    slurm: &Slurm,
    (store, recording): (&Store, &str),
    (suites, tests): (&[Suite], &[Test]),
    progress: Progress,
) -> Result<RunSummary> {
    let names: Vec<&str> = tests.iter().map(|test| test.name.as_str()).collect();
    let mut shares =
        Vec::from_iter((0..slurm.tasks).map(|_| TaskShard { suites: suites.into(), tests: HashSet::new() }));
    for (&name, number) in names.iter().zip(ShardPlan::new(&names, slurm.tasks as u32, &store.weights()?).numbers) {
        shares[number as usize - 1].tests.insert(name.into());
    }
    shares.retain(|share| !share.tests.is_empty());

    let array = JobArray::open(store.folder())?;
    // What an earlier command has left may be of another build.
    array.clear()?;
    array.run(slurm, &shares, progress)?;
    let (stores, mut summary) = (array.stores()?, RunSummary { planned: tests.len(), ..RunSummary::default() });
    for (own, share) in stores.iter().zip(&shares) {
        for named in own.recording(recording)?.runs()? {
            // A prerequisite runs in every task that needs it.
            Some(named?).filter(|(name, _)| share.tests.contains(name)).inspect(|(_, run)| summary.count_stored(run));
        }
    }
    summary.check_probes(tests)?;
    store.replace(recording, &stores, names)?;
    drop(stores);
    array.clear()?;
    Ok(summary)
}
