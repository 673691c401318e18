//! `spectrace report`: writes the coverage pages.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use spectrace_analyzer::ranking::Formula;
use spectrace_model::Result;
use spectrace_report::coverage::{ReportOptions, report};

use crate::flags::{CoverageFlags, SelectionFlags, one_of};
use crate::output::note;

/// Write pages that show the source with its coverage, suspects and tests, and what would be selected now
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct ReportArgs {
    /// The folder for the pages. An earlier report there is replaced
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How suspects are scored
    #[arg(long, default_value = "ochiai", ignore_case = true, value_parser = one_of::<Formula>())]
    formula: Formula,
    /// Mark the lines changed since this git revision [default: those that `test` last found changed]
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    #[command(flatten)]
    coverage: CoverageFlags,
    #[command(flatten)]
    flags: SelectionFlags,
}

const EXAMPLE: &str = "\
Example:
  spectrace report --out coverage --exclude third_party
  xdg-open coverage/index.html";

impl ReportArgs {
    pub fn run(self) -> Result<ExitCode> {
        let source = (&self.flags.store.open()?, self.flags.recording.as_str());
        self.coverage.write_with(source, &self.out.join("index.html"), |request| {
            // A store that was merged or copied has coverage to show, even where its suite cannot be listed.
            let selected = self.flags.select().map_err(|error| error.to_string().replace('\n', ". "));
            let options = ReportOptions { formula: self.formula, since: self.since.as_deref(), current: &selected };
            let summary = report(request, &options, &self.out)?;
            selected.err().inspect(|why| note(&format!("warning: the report has no selection: {why}")));
            Ok(summary)
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
