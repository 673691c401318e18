use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use indicatif::{ProgressBar, ProgressStyle};
use spectrace_recorder::{Summary, interrupt};
use spectrace_store::DEFAULT_RECORDING;

use crate::failure::note;
use crate::flags::{RunFlags, StoreFlags, SuiteFlags, list_tests};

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
        let tests = list_tests(&suites)?;
        let chosen = self.running.in_shard(&tests, 0..tests.len());
        let store = self.store.open_or_create()?;
        let scope = self.suites.scope(&self.store)?;
        let writer = store.writer(&self.name, &suites)?;

        interrupt::catch();
        let bar = progress_bar(chosen.len());
        let summary =
            spectrace_recorder::record(&tests, &chosen, &self.running.options(), &scope, writer, |_| bar.inc(1));
        bar.finish_and_clear();
        note(&describe(&summary?, chosen.len() == tests.len(), &self.name));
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

fn describe(summary: &Summary, is_whole_suite: bool, name: &str) -> String {
    let Summary { planned, passed, failed, timed_out, skipped, flaky, doubts, unwatched } = summary;
    let start = match summary.tests() {
        finished if finished < *planned && is_whole_suite && !summary.has_probes() => {
            return "interrupted: recorded no tests".into();
        }
        finished if finished < *planned => format!("interrupted: recorded {finished} of {planned} tests"),
        1 => "recorded 1 test".into(),
        finished => format!("recorded {finished} tests"),
    };
    let mut line = format!("{start} as `{name}`: {passed} passed, {failed} failed, {timed_out} timed out");
    let rare = [(skipped, "skipped"), (flaky, "flaky")].into_iter().filter(|(count, _)| **count > 0);
    line.extend(rare.map(|(count, word)| format!(", {count} {word}")));
    line.extend(doubts.iter().map(|(doubt, count)| format!("; {count} doubtful because {doubt}")));
    line.extend(unwatched.iter().map(|(why, count)| format!("; {count} with unknown files because {why}")));
    line
}
