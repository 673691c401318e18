//! Prints what a workflow tells while it runs.

use std::io::{self, Write};

use indicatif::ProgressBar;
use spectrace_analyzer::selection::Selection;
use spectrace_engine::ProgressEvent;
use spectrace_exec::recorder::{FinishedTest, RunEvent};
use spectrace_exec::runners::{Test, VerdictSource};
use spectrace_model::run::{Outcome, Verdict};
use spectrace_model::{counted, printable};
use spectrace_report::Format;

use crate::output::note;
use crate::progress;

/// Gives a function that shows running tests as a bar on a terminal, and elsewhere as a line each. With a format, it
/// also prints each failure.
pub fn printer(failures: Option<Format>) -> impl FnMut(ProgressEvent) {
    let mut bar = ProgressBar::hidden();
    move |event| match event {
        ProgressEvent::Note(line) | ProgressEvent::Run(RunEvent::Line(line)) => bar.suspend(|| note(line)),
        ProgressEvent::Selected(selection) => summarize(selection),
        ProgressEvent::Started { activity, planned } => bar = progress::bar(activity, planned, "tests"),
        ProgressEvent::Stopped => std::mem::replace(&mut bar, ProgressBar::hidden()).finish_and_clear(),
        ProgressEvent::Run(RunEvent::Ended(test, finished)) => {
            bar.inc(1);
            bar.set_length(bar.position().max(bar.length().unwrap_or(0)));
            if bar.is_hidden() {
                let (word, seconds) = (word_for(test, finished), finished.time.as_secs_f64());
                note(&format!("{word} [{seconds:7.2} s] {}", printable(&test.name)));
            }
        }
        ProgressEvent::Run(RunEvent::Slow { name, time }) => {
            bar.suspend(|| note(&format!("SLOW [{:>7} s] {}", time.as_secs(), printable(name))));
        }
        ProgressEvent::Run(RunEvent::Finished(test, finished)) => {
            if let Some(format) = failures.filter(|_| finished.verdict == Verdict::Failed) {
                bar.suspend(|| show_failure(test, finished, format));
            }
        }
    }
}

fn word_for(test: &Test, finished: &FinishedTest) -> &'static str {
    match finished.verdict {
        _ if finished.outcome == Outcome::TimedOut => "TIME",
        // Only its runner knows, and says so if it has failed.
        _ if test.entry.verdict_source != VerdictSource::Status => "DONE",
        Verdict::Passed => "PASS",
        Verdict::Skipped => "SKIP",
        Verdict::Failed => "FAIL",
    }
}

fn show_failure(test: &Test, finished: &FinishedTest, format: Format) {
    let output = String::from_utf8_lossy(&finished.output);
    let indented: String = output.lines().flat_map(|line| ["\n    ", line]).collect();
    let text = format!("FAILED ({}): {}{indented}", finished.outcome, test.name);
    if format == Format::Text { _ = writeln!(io::stdout(), "{text}") } else { note(&text) }
}

/// How many causes and unreached changes a summary lists.
const MOST_LINES: usize = 8;

/// Says on standard error how many tests were chosen and why, and which changes none reaches.
pub fn summarize(selection: &Selection) {
    let (causes, total) = (selection.causes(), selection.choices.len());
    let chosen: usize = causes.iter().map(|(_, count)| count).sum();
    let (expected, skipped) = (selection.recorded_seconds(true), selection.recorded_seconds(false));
    note(&format!(
        "chose {chosen} of {} ({expected:.2} s of {:.2} s as recorded)",
        counted(total, "test"),
        expected + skipped
    ));
    list(causes.iter().map(|(cause, count)| format!("{count:>6}  {cause}")));
    if let Some(name) = selection.likely_build_stamp() {
        note(&format!("if no test depends on the text in {name}, add `ignore-data = [{name:?}]` to spectrace.toml"));
    }
    if !selection.unreached.is_empty() {
        note(&format!("no recorded test reaches {}", counted(selection.unreached.len(), "change")));
        list(selection.unreached.iter().map(|change| format!("        {change}")));
    }
}

fn list(lines: impl ExactSizeIterator<Item = String>) {
    let more = lines.len().saturating_sub(MOST_LINES);
    lines.take(MOST_LINES).for_each(|line| note(&line));
    if more > 0 {
        note(&format!("        and {more} more, which `spectrace select --format json` lists"));
    }
}
