//! The flags that spread a command over machines.

use std::num::NonZeroUsize;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args};
use spectrace_engine::ShardOptions;
use spectrace_exec::recorder::Shard;
use spectrace_lab::slurm::Slurm;

use crate::flags::parse_words;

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

impl ShardFlags {
    pub fn options(&self) -> ShardOptions {
        ShardOptions { shard: self.shard, is_balanced: self.balance }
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
    /// Gives the cluster, if one was asked for. Each task asks for a processor for each of its `jobs`.
    pub fn slurm(&self, jobs: Option<NonZeroUsize>) -> Option<Slurm> {
        let processors = jobs.map(|jobs| format!("--cpus-per-task={jobs}"));
        Some(Slurm {
            tasks: self.slurm?.into(),
            arguments: processors.into_iter().chain(self.sbatch.concat()).collect(),
        })
    }
}
