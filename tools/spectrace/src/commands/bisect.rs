//! `spectrace bisect`: finds the commit and the lines that broke a test.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use spectrace_lab::bisect::{BisectCosts, BisectOptions, BisectReport, BisectTests, Culprit};
use spectrace_lab::versions::Commit;
use spectrace_model::{AtPath, Result, counted, printable};
use spectrace_report::{Format, Out};
use spectrace_store::DEFAULT_RECORDING;

use crate::flags::{BuildFlags, StoreFlags, current_repository, parse_count, parse_seconds, text_or_json};
use crate::output::{self, note};

/// Find the commit and the lines that broke a test
///
/// Each version is checked out and built away from your work tree, which is never touched.
#[derive(Args)]
#[command(after_help = EXAMPLE, mut_arg("build", |build| build.required(true)))]
pub struct BisectArgs {
    /// A revision whose output is the expected one
    #[arg(long, value_name = "REV")]
    good: String,
    /// A later revision on which the test goes wrong
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    bad: String,
    #[command(flatten)]
    build_flags: BuildFlags,
    /// A shell command. It may be given several times [default: the tests that failed in the store]
    #[arg(long, value_name = "CMD")]
    test: Vec<String>,
    /// A test is correct if it exits with 0, whatever it prints
    #[arg(long)]
    status: bool,
    /// Halve the history at each step. That finds the last break only if there was just one
    #[arg(long)]
    binary: bool,
    /// Run a flaky test up to N times on each version
    #[arg(long, value_name = "N", default_value = "1", value_parser = parse_count, allow_negative_numbers = true)]
    repeat: NonZeroUsize,
    /// The most builds to spend on narrowing a commit to the hunks that matter
    #[arg(long, value_name = "N", default_value_t = 50)]
    narrow: usize,
    /// When a test counts as hung [default: ten times as long as on the good revision, at least 10]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_negative_numbers = true)]
    timeout: Option<Duration>,
    /// Write a page with the timeline and the marked source
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Exit with 1 if a breaking change is found
    #[arg(long)]
    exit_code: bool,
    #[arg(long, value_parser = text_or_json(), ignore_case = true, default_value = "text")]
    format: Format,
    /// The recording whose failing tests are meant
    #[arg(long, value_name = "NAME", default_value = DEFAULT_RECORDING)]
    recording: String,
    #[command(flatten)]
    store: StoreFlags,
}

const EXAMPLE: &str = "\
Example:
  spectrace bisect --good v1.2 --build make --test './app input.txt'
  spectrace bisect --good main --build 'cmake -B build && cmake --build build' --probes --binary";

const MAX_HUNKS: usize = 20;
const MAX_LINES: usize = 6;

impl BisectArgs {
    pub fn run(self) -> Result<ExitCode> {
        let repository = current_repository()?;
        let options = BisectOptions {
            recipe: self.build_flags.recipe(&repository)?.expect("the flag is required"),
            tests: if self.test.is_empty() {
                BisectTests::failing(&self.store.folder, &self.recording)?
            } else {
                BisectTests::Commands(self.test.clone())
            },
            trusts_verdicts: self.status || self.test.is_empty(),
            good: self.good,
            bad: self.bad,
            is_binary: self.binary,
            repeat: self.repeat,
            timeout: self.timeout,
            narrowing_limit: self.narrow,
        };
        self.html.as_deref().map(output::check_writable).transpose()?;
        let report = self
            .build_flags
            .with_environment(|environment| spectrace_lab::bisect::bisect(repository, &options, environment))?;
        if let Some(path) = &self.html {
            std::fs::write(path, spectrace_lab::bisect::render(&report)).at(path)?;
        }
        if self.format == Format::Json { output::print_json(&report) } else { print(&report) }?;
        Ok(ExitCode::from(u8::from(self.exit_code)))
    }
}

fn print(report: &BisectReport) -> io::Result<()> {
    let mut out = output::stdout();
    report.culprits.iter().try_for_each(|culprit| print_culprit(&mut out, culprit))?;
    out.flush()?;
    report.set_aside.iter().for_each(|aside| note(&format!("not searched: {}", aside.reason.replace('\n', "\n  "))));
    let BisectCosts { builds, cached_builds, runs, skipped_runs } = report.costs;
    let (builds, runs) = (counted(builds, "build"), counted(runs, "test run"));
    note(&format!("{builds}, {cached_builds} more from the cache; {runs}, {skipped_runs} more not needed"));
    Ok(())
}

fn print_culprit(out: &mut Out, culprit: &Culprit) -> io::Result<()> {
    let Culprit { test, commit, inconclusive, hunks, culprit_hunks, .. } = culprit;
    let title = |commit: &Commit| {
        printable(&format!("{} {} ({}, {})", commit.short_id(), commit.subject, commit.author, commit.date))
    };
    writeln!(out, "{test}\n  broken by {}", title(commit))?;
    for step in culprit.versions.iter().rev().filter(|step| inconclusive.contains(&step.commit)) {
        writeln!(out, "  or by {}, which is {}", title(&step.commit), step.class)?;
    }
    match (culprit.is_confirmed, culprit_hunks.len()) {
        (_, 1) if *hunks == 1 => {}
        (true, count) => writeln!(out, "  undoing {count} of {hunks} hunks makes the test correct:")?,
        (false, _) => writeln!(out, "  not narrowed, so all {hunks} hunks:")?,
    }
    for hunk in culprit_hunks.iter().take(MAX_HUNKS) {
        writeln!(out, "  {hunk}")?;
        hunk.removed.iter().take(MAX_LINES).try_for_each(|line| writeln!(out, "    - {}", printable(line)))?;
        let added = hunk.lines(0).filter(|&(number, _)| hunk.has(number) && hunk.since.is_none());
        added.take(MAX_LINES).try_for_each(|(_, line)| writeln!(out, "    + {}", printable(line)))?;
    }
    if culprit_hunks.len() > MAX_HUNKS {
        writeln!(out, "  and {} more, which --format json lists", culprit_hunks.len() - MAX_HUNKS)?;
    }
    culprit.divergence.iter().try_for_each(|divergence| writeln!(out, "  the runs first part {divergence}"))
}
