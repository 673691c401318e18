use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use indicatif::{ProgressBar, ProgressStyle};
use spectrace_recorder::{Summary, interrupt};
use spectrace_store::DEFAULT_RECORDING;

use crate::failure::note;
use crate::flags::{RunFlags, StoreFlags, SuiteFlags};

/// Run every test and store what it ran
///
/// Failing tests are data, so they do not change the exit status.
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct Record {
    #[command(flatten)]
    suites: SuiteFlags,
    /// The recording to create or replace
    #[arg(long = "as", value_name = "NAME", default_value = DEFAULT_RECORDING)]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    name: String,
    #[command(flatten)]
    running: RunFlags,
    #[command(flatten)]
    store: StoreFlags,
}

const EXAMPLE: &str = "\
Example:
  spectrace record --commands tests.txt --as before
  spectrace record --as after";

impl Record {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let suites = self.suites.resolve(&self.store, &self.name)?;
        let tests = spectrace_runners::list(&suites, &["spectrace".into(), "cargo".into()])?;
        let store = self.store.open_or_create()?;
        let writer = store.writer(&self.name, &suites)?;

        interrupt::catch();
        let bar = progress_bar(tests.len());
        let summary = spectrace_recorder::record(&tests, self.running.options(), writer, |_| bar.inc(1));
        bar.finish_and_clear();
        note(&describe(&summary?, tests.len(), &self.name));
        Ok(ExitCode::SUCCESS)
    }
}

/// Draws only if standard error is a terminal.
fn progress_bar(tests: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("recording {wide_bar} {pos}/{len} tests, {elapsed}");
    let bar = ProgressBar::new(tests as u64).with_style(style.expect("the template is valid"));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}

fn describe(summary: &Summary, listed: usize, name: &str) -> String {
    if !summary.has_probes() {
        return "interrupted: recorded no tests".into();
    }
    let Summary { passed, failed, timed_out, doubts } = summary;
    let start = match summary.tests() {
        finished if finished < listed => format!("interrupted: recorded {finished} of {listed} tests"),
        1 => "recorded 1 test".into(),
        finished => format!("recorded {finished} tests"),
    };
    let doubts: String = doubts.iter().map(|(doubt, count)| format!("; {count} doubtful because {doubt}")).collect();
    format!("{start} as `{name}`: {passed} passed, {failed} failed, {timed_out} timed out{doubts}")
}
