//! `spectrace coverage`: prints the totals of each file, and can fail a build for too little.

use std::process::ExitCode;

use clap::Args;
use spectrace_engine::coverage::CoverageRequest;
use spectrace_engine::{VerdictOptions, workflows};
use spectrace_exec::inputs::{InputScope, InputSettings};
use spectrace_model::Result;
use spectrace_report::coverage::{TotalsFormat, write_totals};
use spectrace_store::DEFAULT_RECORDING;

use crate::flags::{FileFlags, StoreFlags, note_gaps, one_of};
use crate::output::{self, note};

/// Print how much of each file the tests ran, or of the lines that have changed
///
/// It covers the whole suite, even after `spectrace test` has skipped some tests.
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct CoverageArgs {
    /// Only the lines changed since this git revision, uncommitted ones included
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    /// Exit with 1 if the tests ran less than this share of the lines
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_under: Option<f64>,
    #[arg(long, value_parser = one_of::<TotalsFormat>(), ignore_case = true, default_value = "text")]
    format: TotalsFormat,
    /// The recording to read
    #[arg(long, value_name = "NAME", default_value = DEFAULT_RECORDING)]
    recording: String,
    #[command(flatten)]
    files: FileFlags,
    /// Only this test, by its name or a part of it. May be repeated
    #[arg(long = "test", value_name = "NAME")]
    tests: Vec<String>,
    /// Files that no test depends on, so that a test still counts after they are edited. May be repeated
    #[arg(long, value_name = "GLOB")]
    ignore: Vec<String>,
    #[command(flatten)]
    store: StoreFlags,
}

const EXAMPLE: &str = "\
Example:
  spectrace coverage --exclude tests
  spectrace coverage --since origin/main --fail-under 80 --format markdown";

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').trim().parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("give a number from 0 to 100, such as 80 or 92.5")
}

impl CoverageArgs {
    pub fn run(self) -> Result<ExitCode> {
        let source = (&self.store.open()?, self.recording.as_str());
        let request = CoverageRequest::new(source, &self.tests, &VerdictOptions::default(), self.files.files()?)?;
        let scope = InputScope::new(InputSettings { ignore: self.ignore, ..Default::default() }, &self.store.folder)?;
        let totals = workflows::coverage::run(&request, &scope, self.since.as_deref(), self.fail_under.is_some())?;
        let written = write_totals(&totals, self.format, output::stdout());
        note_gaps(&totals.summary);
        let [lines, ..] = totals.all;
        // The margin is for the rounding of a limit such as 57.1.
        match self.fail_under.filter(|least| 100.0 * lines.rate() < least - 1e-9) {
            Some(least) => {
                note(&format!("the tests ran {} of the lines, which is under {least}%", lines.percent()));
                Ok(ExitCode::FAILURE)
            }
            None => Ok(written.map(|()| ExitCode::SUCCESS)?),
        }
    }
}
