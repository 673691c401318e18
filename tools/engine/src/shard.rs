//! Limits a run to one shard's tests.

use std::collections::HashMap;

use spectrace_exec::recorder::{Shard, ShardPlan};
use spectrace_exec::runners::{Test, TestList};
use spectrace_model::{Result, TestId, counted};
use spectrace_store::{Store, StoreError};

use crate::{ProgressEvent, ProgressFn};

/// Which part of the tests is to run.
#[derive(Clone, Copy)]
pub struct ShardOptions {
    /// Without one, all tests run.
    pub shard: Option<Shard>,
    /// Whether shards go by recorded times, and not by names alone.
    pub is_balanced: bool,
}

/// The tests that this process is to deal with: one shard's, or all.
pub struct ShardTests(Option<(ShardPlan, u32)>);

impl ShardTests {
    /// Splits the tests into shards, and tells the user how many this one has.
    pub fn new(options: ShardOptions, tests: &TestList, store: Option<&Store>, progress: ProgressFn) -> Result<Self> {
        let Some(Shard { number, count }) = options.shard else { return Ok(Self(None)) };
        let weights = store.filter(|_| options.is_balanced).map_or(Ok(HashMap::new()), Store::weights)?;
        let plan = ShardPlan::new(&Vec::from_iter(tests.iter().map(|test| test.name.as_str())), count, &weights);
        let own = counted(plan.numbers.iter().filter(|&&one| one == number).count(), "test");
        progress(ProgressEvent::Note(&format!(
            "shard {number}/{count} of plan {:08x} has {own}",
            plan.mark(number).plan
        )));
        Ok(Self(Some((plan, number))))
    }

    pub fn has(&self, id: TestId, test: &Test) -> bool {
        self.0.as_ref().is_none_or(|(plan, number)| plan.number_of(id, &test.name) == *number)
    }

    /// Notes in the store that all of them are up to date in the recording.
    pub fn mark_done(&self, store: &Store, recording: &str) -> Result<(), StoreError> {
        match &self.0 {
            Some((plan, number)) => store.mark_shard(recording, plan.mark(*number)),
            None => store.mark_complete(recording),
        }
    }
}
