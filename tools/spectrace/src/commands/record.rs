use std::process::ExitCode;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use spectrace_recorder::{Summary, interrupt};
use spectrace_store::DEFAULT_RECORDING;

use crate::failure::note;
use crate::flags::{RunFlags, StoreFlags, SuiteFlags};
use crate::progress;

/// Run every test and store what it ran
///
/// Failing tests are data, so they do not change the exit status.
#[derive(Args)]
#[command(after_help = EXAMPLE)]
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
}

const EXAMPLE: &str = "\
Example:
  spectrace record --commands tests.txt --as before
  spectrace record --as after
  spectrace record --ctest build";

impl Record {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let suites = self.suites.resolve(&self.store, &self.name)?;
        let tests = self.suites.list_tests(&suites)?;
        let chosen = self.running.in_shard(&tests, 0..tests.len());
        let store = self.store.open_or_create()?;
        let scope = self.suites.scope(&self.store)?;
        let writer = store.writer(&self.name, &suites)?;

        interrupt::catch();
        let bar = progress::bar("recording", chosen.len());
        let summary =
            spectrace_recorder::record(&tests, &chosen, &self.running.options(), &scope, writer, |_| bar.inc(1));
        bar.finish_and_clear();
        note(&describe(&summary?, chosen.len() == tests.len(), &self.name));
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(summary: &Summary, is_whole_suite: bool, name: &str) -> String {
    let planned = summary.planned;
    let start = match summary.tests() {
        finished if finished < planned && is_whole_suite && !summary.has_probes() => {
            return "interrupted: recorded no tests".into();
        }
        finished if finished < planned => format!("interrupted: recorded {finished} of {planned} tests"),
        1 => "recorded 1 test".into(),
        finished => format!("recorded {finished} tests"),
    };
    let caveats: String = progress::caveats(summary).flat_map(|caveat| ["; ".into(), caveat]).collect();
    format!("{start} as `{name}`: {}{caveats}", progress::results(summary))
}
