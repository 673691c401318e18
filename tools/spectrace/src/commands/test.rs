//! `spectrace test`: runs the tests that the changes can affect.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use serde::Serialize;
use spectrace_analyzer::changes::ChangedLine;
use spectrace_engine::workflows;
use spectrace_engine::workflows::test::TestOptions;
use spectrace_exec::recorder::{FinishedTest, RunSummary};
use spectrace_model::run::Verdict;
use spectrace_model::{Result, TestId, counted, printable};
use spectrace_report::{Format, changed_lines_text, write_junit};
use spectrace_store::DEFAULT_RECORDING;

use crate::flags::{RunFlags, ShardFlags, StoreFlags, SuiteFlags, TechniqueFlags, text_or_json};
use crate::output::{self, note};
use crate::{log, progress};

/// Run the tests that the changes can affect, and update their recordings
///
/// Build first. The first run has no recordings, so it runs everything. It exits with 1 if a test fails.
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct TestArgs {
    /// Leave the store as it is, as a pull request should
    #[arg(long)]
    read_only: bool,
    /// Run every test, then every binary unsplit, and report any failure that selection would have missed
    #[arg(long)]
    shadow: bool,
    /// Write the results to this file as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// The recording to compare with and to update
    #[arg(long, value_name = "NAME", default_value = DEFAULT_RECORDING)]
    recording: String,
    #[arg(long, value_parser = text_or_json(), ignore_case = true, default_value = "text")]
    format: Format,
    #[command(flatten)]
    store: StoreFlags,
    #[command(flatten)]
    suites: SuiteFlags,
    #[command(flatten)]
    selection: TechniqueFlags,
    #[command(flatten)]
    running: RunFlags,
    #[command(flatten)]
    sharding: ShardFlags,
}

const EXAMPLE: &str = "\
Example:
  spectrace test -- ctest --test-dir build -LE hardware
  spectrace test --read-only --junit results.xml -- cargo nextest run";

/// How many changed lines a list shows, and for how many sets of them failures get one.
const MOST_LINES: usize = 12;

/// The field names are those of the JSON.
#[derive(Serialize)]
struct Totals<'a> {
    total: usize,
    ran: usize,
    passed: usize,
    /// The tests that ran and skipped themselves.
    skipped: usize,
    failed: Vec<&'a str>,
    flaky: Vec<&'a str>,
    /// Those of `failed` that were not chosen.
    missed: Vec<&'a str>,
    saved_seconds: f64,
    /// For each failed test that has passed before, the lines that it ran and that have changed since.
    changed_lines: BTreeMap<&'a str, &'a [ChangedLine]>,
    /// The changed lines that no test ran.
    uncovered: &'a [ChangedLine],
}

impl TestArgs {
    pub fn run(self) -> Result<ExitCode> {
        let options = TestOptions {
            selection: self.selection.options(),
            running: self.running.options(),
            sharding: self.sharding.options(),
            is_read_only: self.read_only,
            is_shadow: self.shadow,
        };
        let project = self.suites.project(&self.store, &self.recording);
        let run = workflows::test::run(&project, &options, &mut log::printer(Some(self.format)))?;
        self.junit.as_ref().map(|path| write_junit(path, &run)).transpose()?;
        let (results, name) = (&run.results, |&id: &TestId| run.results.tests[id].name.as_str());
        let names = |is_wanted: fn(&&FinishedTest) -> bool| {
            results.in_order().filter(is_wanted).map(|one| name(&one.test_id)).collect()
        };
        let totals = Totals {
            total: results.order.len(),
            ran: results.summary.tests(),
            passed: results.summary.passed,
            skipped: results.summary.skipped,
            failed: names(|one| one.verdict == Verdict::Failed),
            flaky: names(|one| one.is_flaky),
            missed: run.missed.iter().map(name).collect(),
            saved_seconds: run.saved_seconds,
            changed_lines: run.findings.causes.iter().map(|(id, lines)| (name(id), &lines[..])).collect(),
            uncovered: &run.findings.untested,
        };
        // The verdict must reach the caller even if nobody reads the rest.
        let _ = self.print(&totals, &results.summary);
        Ok(ExitCode::from(u8::from(!totals.failed.is_empty())))
    }

    fn print(&self, totals: &Totals, summary: &RunSummary) -> io::Result<()> {
        progress::caveats(summary).for_each(|caveat| note(&format!("will run again: {caveat}")));
        if self.format == Format::Json {
            return output::print_json(totals);
        }
        let mut out = output::stdout();
        print_changed_lines(totals, &mut out)?;
        totals.flaky.iter().try_for_each(|name| writeln!(out, "flaky: {name}"))?;
        totals.missed.iter().try_for_each(|name| writeln!(out, "MISSED: {name} failed, and was not chosen"))?;
        let start = if summary.is_complete() { "ran" } else { "interrupted: ran" };
        writeln!(out, "{start} {} of {}: {}", totals.ran, counted(totals.total, "test"), progress::results(summary))?;
        if self.shadow {
            writeln!(out, "selection would have missed {}", counted(totals.missed.len(), "failure"))?;
        }
        let verb = if self.shadow { "would have saved" } else { "saved" };
        match totals.saved_seconds {
            saved @ 0.0.. => writeln!(
                out,
                "{verb} {saved:.2} s of tests as recorded, before what probes add to builds and test runs"
            )?,
            lost => writeln!(out, "{verb} no time, at a cost of {:.2} s", -lost)?,
        }
        out.flush()
    }
}

/// Follows the failures with the changed lines that they ran, and then lists those that no test ran.
fn print_changed_lines(totals: &Totals, out: &mut impl Write) -> io::Result<()> {
    let mut list = |heading: String, lines| {
        writeln!(out, "{heading}\n    {}", changed_lines_text(lines, MOST_LINES, Some(Path::new("."))).join("\n    "))
    };
    let mut by_lines: BTreeMap<&[ChangedLine], Vec<&str>> = BTreeMap::new();
    totals.changed_lines.iter().for_each(|(test, lines)| by_lines.entry(lines).or_default().push(test));
    let mut by_lines = Vec::from_iter(by_lines.into_iter().filter(|(lines, _)| !lines.is_empty()));
    // The failure that ran the fewest says the most.
    by_lines.sort_by_key(|(lines, _)| lines.len());
    for (lines, tests) in by_lines.into_iter().take(MOST_LINES) {
        let (others, pronoun) = match tests.len() - 1 {
            0 => (String::new(), "it"),
            more => (format!(" and {}", counted(more, "other failure")), "they"),
        };
        let what = counted(lines.len(), "line");
        list(format!("{}{others} ran {what} that changed since {pronoun} last passed:", printable(tests[0])), lines)?;
    }
    match totals.uncovered {
        [] => Ok(()),
        lines => list(format!("no test ran {}:", counted(lines.len(), "changed line")), lines),
    }
}
