//! What `select`, `why`, `test` and `report` share: the flags that steer selection, and its summary.

use clap::Args;
use spectrace_analyzer::selection::Technique;
use spectrace_engine::{LastRuns, Selection, SelectionOptions};
use spectrace_exec::inputs::InputScope;
use spectrace_exec::runners::Test;
use spectrace_model::Result;
use spectrace_store::DEFAULT_RECORDING;

use crate::failure::note;
use crate::flags::{StoreFlags, SuiteFlags};
use crate::output::{counted, seconds};

#[derive(Args)]
pub struct SelectionFlags {
    /// dejavu, pythia, testtube or all, which are safe; or minimize or random:N, which are not
    #[arg(long, value_name = "NAME", default_value = "dejavu")]
    pub technique: Technique,
    /// The seed of random:N
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Leave out the tests whose only reason is that they failed or timed out last time
    #[arg(long)]
    changed_only: bool,
}

/// How many causes and unreached changes a summary lists.
const MOST_LINES: usize = 8;

impl SelectionFlags {
    pub fn criteria<'a>(&self, scope: &'a InputScope) -> SelectionOptions<'a> {
        if !self.technique.is_safe() {
            note(&format!("warning: `{}` is not safe: it can skip a test that fails", self.technique));
        }
        let Self { technique, seed, changed_only } = *self;
        SelectionOptions { scope, technique, seed, changed_only }
    }
}

/// The tests to select from, and how.
#[derive(Args)]
pub struct Subject {
    #[command(flatten)]
    suites: SuiteFlags,
    /// The recording to compare with
    #[arg(long, value_name = "NAME", default_value = DEFAULT_RECORDING)]
    pub recording: String,
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    pub store: StoreFlags,
}

impl Subject {
    pub fn technique(&self) -> Technique {
        self.selection.technique
    }

    pub fn select(&self) -> Result<(Vec<Test>, Selection)> {
        let store = self.store.open()?;
        let recording = store.recording(&self.recording)?;
        let suites = self.suites.resolve(&self.store, &self.recording)?;
        let tests = self.suites.list_tests(&suites)?;
        let scope = self.suites.scope(&self.store)?;
        let selection =
            spectrace_engine::select(&store, LastRuns::Stored(recording), &tests, &self.selection.criteria(&scope))?;
        Ok((tests, selection))
    }
}

/// What the chosen tests, or the skipped ones, took when they last ran.
pub fn recorded_seconds(selection: &Selection, of_chosen: bool) -> f64 {
    let choices = selection.choices.iter().filter(|choice| choice.reason.is_some() == of_chosen);
    seconds(choices.filter_map(|choice| choice.micros).sum())
}

pub fn summarize(selection: &Selection) {
    let (causes, total) = (selection.causes(), selection.choices.len());
    let chosen: usize = causes.iter().map(|(_, count)| count).sum();
    let (expected, skipped) = (recorded_seconds(selection, true), recorded_seconds(selection, false));
    note(&format!(
        "chose {chosen} of {} ({expected:.2} s of {:.2} s as recorded)",
        counted(total, "test"),
        expected + skipped
    ));
    list(causes.iter().map(|(cause, count)| format!("{count:>6}  {cause}")));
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
