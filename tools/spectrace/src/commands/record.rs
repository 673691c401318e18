use std::process::ExitCode;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use spectrace_exec::interrupt;
use spectrace_exec::recorder::{Observer, Purpose, RunEvent, RunPlan, RunSummary, execute};
use spectrace_exec::runners::{Runner, Test};
use spectrace_lab::slurm::{SlurmTask, TaskShard};
use spectrace_model::Result;
use spectrace_store::DEFAULT_RECORDING;

use crate::failure::note;
use crate::flags::{RunFlags, StoreFlags, SuiteFlags};
use crate::progress;
use crate::running::{self, Log};
use crate::sharding::{Part, ShardFlags, SlurmFlags};
use spectrace_model::Suite;

/// Run every test and store what it ran
///
/// Failing tests are data, so they do not change the exit status.
#[derive(Args)]
#[command(after_help = EXAMPLE, mut_arg("slurm", |slurm| slurm.conflicts_with("shard")))]
pub struct Record {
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

impl Record {
    pub fn run(self, task: Option<SlurmTask>) -> Result<ExitCode> {
        if let Some(task) = task {
            return self.work(&task).map(|()| ExitCode::SUCCESS);
        }
        let suites = self.suites.resolve(&self.store, &self.name)?;
        let Some(slurm) = self.cluster.slurm(self.running.options().jobs) else {
            return self.record(&suites).map(|()| ExitCode::SUCCESS);
        };
        let (tests, store) = (self.suites.list_tests(&suites)?, self.store.open_or_create()?);
        interrupt::catch();
        let summary =
            spectrace_lab::slurm::record(&slurm, (&store, &self.name), (&suites, &tests), &|line| note(&line))?;
        note(&describe(&summary, true, &self.name));
        Ok(ExitCode::SUCCESS)
    }

    fn work(&self, task: &SlurmTask) -> Result<()> {
        let (share, store): (TaskShard, _) = (task.order()?, task.store()?);
        let (suites, tests) = (share.suites.clone(), self.suites.list_tests(&share.suites)?);
        let (chosen, scope) = (share.remaining(&tests, &store, &self.name)?, self.suites.scope(&self.store)?);
        let (options, mut writer) = (self.running.options(), store.writer(&self.name, &suites)?);
        interrupt::catch();
        let results =
            spectrace_exec::recorder::record((&tests, &chosen), (&options, &scope), (&mut writer, true), || {})?;
        if results.summary.is_complete() {
            writer.finish(tests.iter().map(|test| test.name.as_str()))?;
        }
        note(&describe(&results.summary, false, &self.name));
        Ok(())
    }

    fn record(&self, given: &[Suite]) -> Result<()> {
        let mut suites = self.suites.open(given)?;
        if suites.needs_dry_run() || self.sharding.is_given() {
            suites.dry_run()?;
        }
        let (store, scope) = (self.store.open_or_create()?, self.suites.scope(&self.store)?);
        let tests = std::mem::take(&mut suites.tests);
        let part = self.sharding.part(&tests, Some(&store))?;
        let (chosen, runners) = (part.of(&tests, 0..tests.len()), suites.runners.clone());
        let is_whole_suite = chosen.len() == tests.len();
        let mut observer = Recorded { part: &part, log: Log::new("recording", chosen.len()) };
        let plan = RunPlan { tests, chosen, runners, purpose: Purpose::Record, needs_probes: true };
        let mut writer = store.writer(&self.name, given)?;
        interrupt::catch();
        let results = execute(plan, (&self.running.options(), &scope), Some(&mut writer), &mut observer)?;
        drop(observer);
        running::check_runners(&suites, &results)?;
        for (runner, _) in suites.runners.iter().zip(&results.runners).filter(|(_, end)| end.failure.is_some()) {
            note(&format!("warning: `{}` failed, though none of its tests did", runner.label()));
        }
        if results.summary.is_complete() {
            // Only a command can leave out a part of its suite.
            match results.tests.iter().all(|test| matches!(test.entry.runner, Runner::Shell | Runner::Binary))
                && suites.runners.is_empty()
            {
                true => writer.finish(results.tests.iter().map(|test| test.name.as_str()))?,
                false => running::finish_part(writer, &results)?,
            }
            part.conclude(&store, &self.name)?;
        }
        note(&describe(&results.summary, is_whole_suite, &self.name));
        Ok(())
    }
}

/// Takes every test of its part that a runner comes to.
struct Recorded<'a> {
    part: &'a Part,
    log: Log,
}

impl Observer for Recorded<'_> {
    fn choose(&mut self, index: usize, test: &Test) -> Result<bool> {
        Ok(self.part.has(index, test))
    }

    fn notify(&mut self, event: RunEvent) {
        self.log.show(&event);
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
