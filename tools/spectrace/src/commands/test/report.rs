//! What `spectrace test` says once the tests have run.

use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use spectrace_engine::Selection;
use spectrace_exec::recorder::{FinishedTest, Junit, RunResults, RunSummary};
use spectrace_exec::runners::Test;
use spectrace_model::run::Verdict;
use spectrace_model::{Result, Suite};

use crate::failure::note;
use crate::output::{self, Format, counted};
use crate::progress;

#[derive(Default, Serialize)]
pub struct Report<'a> {
    total: usize,
    ran: usize,
    passed: usize,
    /// By their own wish.
    skipped: usize,
    pub failed: Vec<&'a str>,
    flaky: Vec<&'a str>,
    /// Those of `failed` that were not chosen.
    missed: Vec<&'a str>,
    /// What the unchosen tests took when they last ran, less the time that spectrace itself took.
    saved_seconds: f64,
}

impl<'a> Report<'a> {
    /// `is_missed` is asked about each test that failed.
    pub fn new(results: &'a RunResults, is_missed: impl Fn(&FinishedTest) -> bool, saved_seconds: f64) -> Self {
        let names = |is_wanted: &dyn Fn(&FinishedTest) -> bool| {
            let finished = results.order.iter().filter_map(|index| results.finished.get(index));
            finished.filter(|one| is_wanted(one)).map(|one| results.tests[one.index].name.as_str()).collect()
        };
        Self {
            total: results.order.len(),
            ran: results.summary.tests(),
            passed: results.summary.passed,
            skipped: results.summary.skipped,
            failed: names(&|one| one.verdict == Verdict::Failed),
            flaky: names(&|one| one.is_flaky),
            missed: names(&|one| one.verdict == Verdict::Failed && is_missed(one)),
            saved_seconds,
        }
    }

    pub fn print(&self, summary: &RunSummary, format: Format, is_shadow: bool) -> io::Result<()> {
        progress::caveats(summary).for_each(|caveat| note(&format!("will run again: {caveat}")));
        if format == Format::Json {
            return output::print_json(self);
        }
        let mut out = output::stdout();
        self.flaky.iter().try_for_each(|name| writeln!(out, "flaky: {name}"))?;
        self.missed.iter().try_for_each(|name| writeln!(out, "MISSED: {name} failed, and was not chosen"))?;
        let start = if summary.is_complete() { "ran" } else { "interrupted: ran" };
        writeln!(out, "{start} {} of {}: {}", self.ran, counted(self.total, "test"), progress::results(summary))?;
        if is_shadow {
            writeln!(out, "selection would have missed {}", counted(self.missed.len(), "failure"))?;
        }
        let verb = if is_shadow { "would have saved" } else { "saved" };
        match self.saved_seconds {
            saved @ 0.0.. => writeln!(out, "{verb} {saved:.2} s of test time, net of spectrace's own")?,
            lost => writeln!(out, "{verb} no time, at a cost of {:.2} s", -lost)?,
        }
        out.flush()
    }
}

pub fn show_failure(test: &Test, finished: &FinishedTest, format: Format) {
    let output = String::from_utf8_lossy(&finished.output);
    let indented: String = output.lines().flat_map(|line| ["\n    ", line]).collect();
    let text = format!("FAILED ({}): {}{indented}", finished.outcome, test.name);
    if format == Format::Text { _ = writeln!(io::stdout(), "{text}") } else { note(&text) }
}

/// Lists the tests that ran, and those others that are among `own`.
pub fn write_junit(
    path: &Path,
    (suites, results): (&[Suite], &RunResults),
    selection: &Selection,
    is_own: impl Fn(usize) -> bool,
) -> Result<()> {
    let (mut junit, labels) = (Junit::default(), Vec::from_iter(suites.iter().map(Suite::label)));
    for &index in &results.order {
        let test = (&results.tests[index], labels[results.tests[index].entry.id.suite].as_str());
        match results.finished.get(&index) {
            Some(finished) => junit.add(test, finished),
            None if !is_own(index) => {}
            None if selection.has(index) => junit.add_unrun(test, "the run stopped before it"),
            None => junit.add_unrun(test, "no change can affect it"),
        }
    }
    junit.write(path)
}
