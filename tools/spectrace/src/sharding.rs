//! The flags that spread a command over machines.

use std::collections::HashMap;
use std::num::NonZeroUsize;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args};
use spectrace_exec::recorder::{Shard, ShardPlan};
use spectrace_exec::runners::Test;
use spectrace_lab::slurm::Slurm;
use spectrace_store::{Store, StoreError};

use crate::failure::note;
use crate::flags::parse_words;
use crate::output::counted;

#[derive(Args)]
pub struct ShardFlags {
    /// Run only the Kth of N parts of the tests, with K from 1
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Whether shards go by recorded times, for which all must start from the same store, or by names alone
    #[arg(long, value_name = "on|off", default_value = "on", action = ArgAction::Set, hide_possible_values = true)]
    #[arg(value_parser = BoolishValueParser::new())]
    balance: bool,
}

/// The tests that this process is to deal with: one shard's, or all.
pub struct Part(Option<(ShardPlan, u32)>);

impl ShardFlags {
    pub fn is_given(&self) -> bool {
        self.shard.is_some()
    }

    pub fn part(&self, tests: &[Test], store: Option<&Store>) -> Result<Part, StoreError> {
        let Some(Shard { number, count }) = self.shard else { return Ok(Part(None)) };
        let weights = store.filter(|_| self.balance).map_or(Ok(HashMap::new()), Store::weights)?;
        let split = ShardPlan::new(&Vec::from_iter(tests.iter().map(|test| test.name.as_str())), count, &weights);
        let own = counted(split.numbers.iter().filter(|&&one| one == number).count(), "test");
        note(&format!("shard {number}/{count} of plan {:08x} has {own}", split.mark(number).plan));
        Ok(Part(Some((split, number))))
    }
}

impl Part {
    pub fn has(&self, index: usize, test: &Test) -> bool {
        self.0.as_ref().is_none_or(|(split, number)| split.number_of(index, &test.name) == *number)
    }

    /// In the same order.
    pub fn of(&self, tests: &[Test], indices: impl IntoIterator<Item = usize>) -> Vec<usize> {
        indices.into_iter().filter(|&index| self.has(index, &tests[index])).collect()
    }

    /// Once all its tests are up to date in the recording.
    pub fn conclude(&self, store: &Store, recording: &str) -> Result<(), StoreError> {
        match &self.0 {
            Some((split, number)) => store.mark_shard(recording, split.mark(*number)),
            None => store.settle(recording),
        }
    }
}

#[derive(Args)]
pub struct SlurmFlags {
    /// Do the work in a Slurm job array of up to N tasks, and wait for it [default: 8]
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "8")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    slurm: Option<u16>,
    /// With --slurm, more arguments for sbatch, such as '--partition=short --time=30'
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true, value_parser = parse_words)]
    sbatch: Vec<std::vec::Vec<String>>,
}

impl SlurmFlags {
    /// Each task asks for a processor for each of its `jobs`.
    pub fn slurm(&self, jobs: Option<NonZeroUsize>) -> Option<Slurm> {
        let processors = jobs.map(|jobs| format!("--cpus-per-task={jobs}"));
        Some(Slurm {
            tasks: self.slurm?.into(),
            arguments: processors.into_iter().chain(self.sbatch.concat()).collect(),
        })
    }
}
