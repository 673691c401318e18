mod report;

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Args;
use spectrace_engine::{Choice, LastRuns, ModelCache, Selection, Selector, likeliest_failures_first};
use spectrace_exec::inputs::InputScope;
use spectrace_exec::interrupt;
use spectrace_exec::recorder::{FinishedTest, Observer, Purpose, RunEvent, RunOptions, RunPlan, RunResults, execute};
use spectrace_exec::runners::{Suites, Test as Listed};
use spectrace_model::Result;
use spectrace_model::run::Verdict;
use spectrace_store::{DEFAULT_RECORDING, Store, StoreError, StoreProblem};

use crate::flags::{RunFlags, StoreFlags, SuiteFlags};
use crate::output::{self, Format, seconds};
use crate::running::{self, Log};
use crate::selecting::{self, SelectionFlags};
use crate::sharding::{Part, ShardFlags};
use report::{Report, show_failure, write_junit};

/// Run the tests that the changes can affect, and update their recordings
///
/// Build first. The first run has no recordings, so it runs everything. It exits with 1 if a test fails.
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct Test {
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
    #[arg(long, value_parser = output::text_or_json(), ignore_case = true, default_value = "text")]
    format: Format,
    #[command(flatten)]
    store: StoreFlags,
    #[command(flatten)]
    suites: SuiteFlags,
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    running: RunFlags,
    #[command(flatten)]
    sharding: ShardFlags,
}

const EXAMPLE: &str = "\
Example:
  spectrace test -- ctest --test-dir build -LE hardware
  spectrace test --read-only --junit results.xml -- cargo nextest run";

/// Chooses among the tests that a runner comes to, and shows the results.
struct Chooser<'a> {
    /// There is none without a recording.
    selector: Option<Selector<'a>>,
    /// The techniques that weigh the whole suite have chosen beforehand.
    is_settled: bool,
    runs_all: bool,
    part: &'a Part,
    log: Log,
    format: Format,
}

impl Observer for Chooser<'_> {
    fn choose(&mut self, index: usize, test: &Listed) -> Result<bool> {
        let is_chosen = match &mut self.selector {
            Some(_) if self.is_settled => false,
            Some(selector) => selector.choose_now(index, test)?,
            None => true,
        };
        Ok((is_chosen || self.runs_all) && self.part.has(index, test))
    }

    fn notify(&mut self, event: RunEvent) {
        self.log.show(&event);
        if let RunEvent::Finished(test, finished @ FinishedTest { verdict: Verdict::Failed, .. }) = event {
            self.log.bar.suspend(|| show_failure(test, finished, self.format));
        }
    }
}

impl Test {
    pub fn run(self) -> Result<ExitCode> {
        let given = self.suites.resolve(&self.store, &self.recording)?;
        let mut suites = self.suites.open(&given)?;
        let is_settled = !self.selection.technique.is_safe();
        if suites.needs_dry_run() || is_settled || self.sharding.is_given() {
            suites.dry_run()?;
        }
        let started = Instant::now();
        let (store, scope) = (self.open_store()?, self.suites.scope(&self.store)?);
        let recording = store.as_ref().map(|store| store.recording_if_any(&self.recording)).transpose()?.flatten();
        let (models, criteria) = (store.as_ref().map(ModelCache::new), self.selection.criteria(&scope));
        let mut selector = (store.as_ref().zip(models.as_ref()).zip(recording))
            .map(|((store, models), recording)| Selector::new(store, models, LastRuns::Stored(recording), &criteria));
        let tests = std::mem::take(&mut suites.tests);
        let mut order = match &mut selector {
            Some(selector) => selector.choose_all(&tests).map(|()| likeliest_failures_first(&selector.choices))?,
            None => Vec::from_iter(0..tests.len()),
        };
        // A runner's tests are chosen as it comes to them, so the summary can only follow them.
        let mut selection = None;
        if suites.runners.is_empty() {
            selecting::summarize(selection.insert(conclude(selector.take(), tests.len())?));
        }
        let choosing = started.elapsed().as_secs_f64();

        let part = self.sharding.part(&tests, store.as_ref())?;
        order.extend((0..tests.len()).filter(|&index| self.shadow && tests[index].entry.runner_command.is_none()));
        let mut seen = HashSet::new();
        order.retain(|&index| part.has(index, &tests[index]) && seen.insert(index));
        let log = Log::new("testing", order.len());
        let mut chooser =
            Chooser { selector, is_settled, runs_all: self.shadow, part: &part, log, format: self.format };
        let (runners, needs_probes) = (suites.runners.clone(), true);
        let plan = RunPlan { tests, chosen: order, runners, purpose: Purpose::Test, needs_probes };
        let options = RunOptions { advises: true, ..self.running.options() };
        let written = store.as_ref().filter(|_| !self.read_only);
        let mut writer = written.map(|store| store.writer(&self.recording, &given)).transpose()?;
        interrupt::catch();
        let mut results = execute(plan, (&options, &scope), writer.as_mut(), &mut chooser)?;
        let Chooser { selector, log, .. } = chooser;
        drop(log);
        running::check_runners(&suites, &results)?;
        let selection = match selection {
            Some(selection) => selection,
            None => summarize_late(conclude(selector, results.tests.len())?, &results),
        };
        if let Some((store, writer)) = written.zip(writer).filter(|_| results.summary.is_complete()) {
            running::finish_part(writer, &results)?;
            part.conclude(store, &self.recording)?;
        }

        let in_tests: f64 = results.finished.values().map(|finished| finished.time.as_secs_f64()).sum();
        // A runner's own time, a build included, is spent with spectrace or without.
        let elapsed = if suites.runners.is_empty() { started.elapsed().as_secs_f64() - in_tests } else { 0.0 };
        let own_cost = choosing.max(elapsed).max(selection.choosing.as_secs_f64());
        let is_spared = |&&index: &&usize| !selection.has(index) && part.has(index, &results.tests[index]);
        let spared = results.order.iter().filter(is_spared).filter_map(|&index| selection.choices[index].micros).sum();

        self.add_runners_failures(&suites, &mut results);
        let judged = results.tests.len();
        if self.shadow && results.summary.is_complete() {
            self.run_unsplit(&suites, (&options, &scope), &mut results)?;
        }
        if let Some(path) = &self.junit {
            write_junit(path, (&given, &results), &selection, |index| part.has(index, &results.tests[index]))?;
        }
        let is_missed = |one: &FinishedTest| {
            let is_unchosen = one.index < selection.choices.len() && !selection.has(one.index) && !one.is_unstarted;
            self.shadow && (is_unchosen || one.index >= judged)
        };
        let report = Report::new(&results, is_missed, seconds(spared) - own_cost);
        // The verdict must reach the caller even if nobody reads the rest.
        let _ = report.print(&results.summary, self.format, self.shadow);
        Ok(ExitCode::from(u8::from(!report.failed.is_empty())))
    }

    /// A command that fails while none of its tests does is a failed test itself.
    fn add_runners_failures(&self, suites: &Suites, results: &mut RunResults) {
        let failures = Vec::from_iter(results.runners.iter_mut().map(|end| end.failure.take()));
        for (runner, failure) in suites.runners.iter().zip(failures) {
            if let Some(failure) = failure {
                let (test, finished) = results.add_failure(runner.as_test(), failure);
                show_failure(test, finished, self.format);
            }
        }
    }

    /// Adds a failure for each binary that fails in one process, though none of its cases does alone.
    fn run_unsplit(
        &self,
        suites: &Suites,
        surroundings: (&RunOptions, &InputScope),
        results: &mut RunResults,
    ) -> Result<()> {
        let ran = || results.finished.values().map(|finished| (&results.tests[finished.index], finished.verdict));
        let key = |test: &Listed| (test.entry.id.suite, test.entry.name.clone());
        let failed = HashSet::<_>::from_iter(ran().filter(|it| it.1 == Verdict::Failed).map(|it| key(it.0)));
        let mut split = HashSet::new();
        let parts = ran().map(|it| it.0).filter(|test| test.split_from().is_some() || test.entry.doctest.is_some());
        let firsts = Vec::from_iter(parts.filter(|test| split.insert(key(test))));
        let runners = suites.runners.iter().filter(|runner| split.iter().any(|(suite, _)| *suite == runner.suite));
        let runners = Vec::from_iter(runners.cloned());
        let tests =
            Vec::from_iter(firsts.iter().filter(|it| it.entry.runner_command.is_none()).filter_map(|it| it.unsplit()));
        let chosen = Vec::from_iter(0..tests.len());
        let plan = RunPlan { tests, chosen, runners, purpose: Purpose::Unsplit, needs_probes: false };
        let unsplit = execute(plan, surroundings, None, &mut Everything(Log::new("testing unsplit", 0)))?;
        for mut finished in unsplit.finished.into_values().filter(|finished| finished.verdict == Verdict::Failed) {
            let test = &unsplit.tests[finished.index];
            if split.contains(&key(test)) && !failed.contains(&key(test)) {
                finished.advise(&format!(
                    "spectrace: each case passes alone, so one leaves state that another finds. Mend that, or add \
                     `whole = [{:?}]` to spectrace.toml.",
                    test.entry.name
                ));
                let (test, finished) = results.add_failure(test.clone(), finished);
                show_failure(test, finished, self.format);
            }
        }
        Ok(())
    }

    fn open_store(&self) -> Result<Option<Store>, StoreError> {
        match if self.read_only { self.store.open() } else { self.store.open_or_create() } {
            Err(StoreError { problem: StoreProblem::Missing, .. }) if self.read_only => Ok(None),
            store => store.map(Some),
        }
    }
}

/// Runs all that a runner comes to.
struct Everything(Log);

impl Observer for Everything {
    fn choose(&mut self, _: usize, _: &Listed) -> Result<bool> {
        Ok(true)
    }

    fn notify(&mut self, event: RunEvent) {
        self.0.show(&event);
    }
}

/// Has a choice for each of so many tests.
fn conclude(selector: Option<Selector>, tests: usize) -> Result<Selection> {
    let mut selection = selector.map_or(Ok(Selection::without_recording(tests)), Selector::finish)?;
    // A test that its runner could not start was never asked about.
    selection.choices.resize(tests, Choice::unrecorded());
    Ok(selection)
}

fn summarize_late(selection: Selection, results: &RunResults) -> Selection {
    let choices = results.order.iter().map(|&index| selection.choices[index].clone()).collect();
    let listed = Selection { choices, ..selection };
    selecting::summarize(&listed);
    Selection { choices: selection.choices, ..listed }
}
