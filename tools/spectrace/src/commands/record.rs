//! `spectrace record`: runs every test, and stores what it ran.

use std::process::ExitCode;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use spectrace_engine::workflows::record;
use spectrace_exec::recorder::RunSummary;
use spectrace_lab::slurm::{self, SlurmTask};
use spectrace_model::Result;
use spectrace_store::DEFAULT_RECORDING;

use crate::flags::{RunFlags, ShardFlags, SlurmFlags, StoreFlags, SuiteFlags};
use crate::output::note;
use crate::{log, progress};

/// Run every test and store what it ran
///
/// Failing tests are data, so they do not change the exit status.
#[derive(Args)]
#[command(after_help = EXAMPLE, mut_arg("slurm", |slurm| slurm.conflicts_with("shard")))]
pub struct RecordArgs {
    /// The recording to create or replace
    #[arg(long = "as", value_name = "NAME", default_value = DEFAULT_RECORDING)]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    name: String,
    #[command(flatten)]
    store: StoreFlags,
    #[command(flatten)]
    suites: SuiteFlags,
    #[command(flatten)]
    running: RunFlags,
    #[command(flatten)]
    sharding: ShardFlags,
    #[command(flatten)]
    cluster: SlurmFlags,
}

const EXAMPLE: &str = "\
Example:
  spectrace record --commands tests.txt --as before
  spectrace record --as after
  spectrace record --slurm=16 -- ctest --test-dir build";

impl RecordArgs {
    pub fn run(self, task: Option<SlurmTask>) -> Result<ExitCode> {
        let (project, options) = (self.suites.project(&self.store, &self.name), self.running.options());
        let progress = &mut log::printer(None);
        let (summary, is_whole_suite) = match (task, self.cluster.slurm(options.jobs)) {
            (Some(task), _) => (slurm::record_shard(&task, &project, &options, progress)?, false),
            (None, Some(cluster)) => (slurm::record_in_array(&cluster, &project, progress, &|line| note(&line))?, true),
            (None, None) => record::run(&project, (&options, self.sharding.options()), progress)?,
        };
        note(&describe(&summary, is_whole_suite, &self.name));
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(summary: &RunSummary, is_whole_suite: bool, name: &str) -> String {
    let planned = summary.planned;
    let start = match summary.tests() {
        _ if summary.was_interrupted && is_whole_suite && !summary.has_probes() => {
            return "interrupted: recorded no tests".into();
        }
        finished if summary.was_interrupted && finished < planned => {
            format!("interrupted: recorded {finished} of {planned} tests")
        }
        finished if summary.was_interrupted => format!("interrupted: recorded {finished} tests"),
        1 => "recorded 1 test".into(),
        finished => format!("recorded {finished} tests"),
    };
    let caveats: String = progress::caveats(summary).flat_map(|caveat| ["; ".into(), caveat]).collect();
    format!("{start} as `{name}`: {}{caveats}", progress::results(summary))
}
