//! `spectrace test`: runs the tests that the changes can affect, and updates their recordings.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use spectrace_analyzer::selection::{Choice, Selection, likeliest_failures_first};
use spectrace_exec::inputs::InputScope;
use spectrace_exec::recorder::{FinishedTest, Purpose, RunEvent, RunOptions, RunPlan, RunResults};
use spectrace_exec::runners::{Suites, Test, TestList};
use spectrace_model::run::{Verdict, seconds};
use spectrace_model::{Result, Suite, TestId};
use spectrace_store::{Recording, Store, StoreError, StoreProblem};

use crate::selection::Selector;
use crate::shard::ShardTests;
use crate::untested::LastBuild;
use crate::workflows::findings::{self, Findings};
use crate::workflows::running::{check_runners, finish_part, run_plan};
use crate::{LastRuns, ModelCache, ProgressEvent, ProgressFn, ProjectConfig, SelectionOptions, ShardOptions};

/// How `test` is to choose and run.
pub struct TestOptions {
    pub selection: SelectionOptions,
    pub running: RunOptions,
    pub sharding: ShardOptions,
    /// The store stays as it is.
    pub is_read_only: bool,
    /// Every test runs, and then every binary unsplit, to show what selection would have missed.
    pub is_shadow: bool,
}

/// All that came of one `test`.
pub struct TestRun {
    pub suites: Vec<Suite>,
    pub results: RunResults,
    pub selection: Selection,
    /// The failures that only a shadow run has shown.
    pub missed: Vec<TestId>,
    /// What the unchosen tests took when they last ran, less the time that spectrace itself took.
    pub saved_seconds: f64,
    pub findings: Findings,
    own: ShardTests,
}

impl TestRun {
    /// Says whether the test is in this process's shard, as all are without one.
    pub fn is_own(&self, id: TestId) -> bool {
        self.own.has(id, &self.results.tests[id])
    }
}

/// Chooses the tests, runs them, and updates the recording.
pub fn run(project: &ProjectConfig, options: &TestOptions, progress: ProgressFn) -> Result<TestRun> {
    let given = project.resolve_suites(progress)?;
    let mut suites = project.open_suites(&given, progress)?;
    // The unsafe techniques weigh the whole suite, so they choose beforehand.
    let chooses_up_front = !options.selection.technique.is_safe();
    if suites.needs_dry_run() || chooses_up_front || options.sharding.shard.is_some() {
        suites.dry_run()?;
    }
    let started = Instant::now();
    let (store, scope) = (open_store(project, options.is_read_only)?, project.scope()?);
    let recording = store.as_ref().map(|store| store.recording_if_any(&project.recording)).transpose()?.flatten();
    options.selection.warn_if_unsafe(progress);
    let models = store.as_ref().map(|store| ModelCache::for_selection(store, &scope));
    let mut selector = (models.as_ref().zip(recording))
        .map(|(models, recording)| Selector::new(models, LastRuns::Stored(recording), &scope, options.selection));
    // A shadow run renews every run anyway, and is to show what the changes alone choose.
    let renews_runs = !(options.is_read_only || options.is_shadow || chooses_up_front);
    if let Some((selector, recording)) = selector.as_mut().zip(recording).filter(|_| renews_runs) {
        selector.retire_old_builds(recording);
    }
    let tests = std::mem::take(&mut suites.tests);
    let mut order = match &mut selector {
        Some(selector) => {
            selector.choose_all(&tests).map(|()| likeliest_failures_first(&selector.selection.choices))?
        }
        None => Vec::from_iter(tests.keys()),
    };
    // A runner's tests are chosen as it comes to them, so the summary can only follow them.
    let recorded = recording.map(Recording::tests).transpose()?.unwrap_or_default();
    let times: HashMap<&str, i64> = recorded.iter().map(|test| (test.name.as_str(), test.recorded)).collect();
    let mut selection = None;
    if suites.runners.is_empty() {
        progress(ProgressEvent::Selected(&selection.insert(finish_selection(selector.take(), tests.len(), &times)?).0));
    }
    let choosing = started.elapsed().as_secs_f64();

    let own = ShardTests::new(options.sharding, &tests, store.as_ref(), progress)?;
    order.extend(tests.keys().filter(|&id| options.is_shadow && tests[id].entry.runner_command.is_none()));
    let mut seen = HashSet::new();
    order.retain(|&id| own.has(id, &tests[id]) && seen.insert(id));
    let choose = |id, test: &Test| {
        let is_chosen = match &mut selector {
            Some(_) if chooses_up_front => false,
            Some(selector) => selector.choose_now(id, test)?,
            None => true,
        };
        Ok((is_chosen || options.is_shadow) && own.has(id, test))
    };
    let recorded_times = recorded.iter().map(|test| (test.name.clone(), test.micros)).collect();
    let plan = RunPlan { recorded_times, ..RunPlan::new(Purpose::Test, (tests, order), suites.runners.clone()) };
    let settings = (&options.running, &scope);
    let written = store.as_ref().filter(|_| !options.is_read_only);
    // The new runs explain failures and show untested lines, so they are kept for a moment even if the store is not.
    let scratch = (options.is_read_only && recording.is_some()).then(scratch_store).flatten();
    let fresh = written.or(scratch.as_ref().map(|(store, _)| store));
    let mut writer = fresh.map(|store| store.writer(&project.recording, &given)).transpose()?;
    let mut results = run_plan(("testing", plan), settings, writer.as_mut(), choose, progress)?;
    check_runners(&suites, &results, progress)?;
    if let (Some(selector), Some(recording), Some(writer)) = (&mut selector, written.and(recording), &mut writer) {
        selector.take_renamed().store(recording, writer)?;
    }
    let (selection, builds) = match selection {
        Some(selection) => selection,
        None => {
            let (selection, builds) = finish_selection(selector, results.tests.len(), &times)?;
            (announce_late(selection, &results, progress), builds)
        }
    };
    if let Some((store, writer)) = written.zip(writer).filter(|_| results.summary.is_complete()) {
        finish_part(writer, &results)?;
        own.mark_done(store, &project.recording)?;
    }
    // Otherwise a test that reaches a new line may not have run here.
    let ran_all_chosen = results.summary.is_complete() && !chooses_up_front && options.sharding.shard.is_none();
    let findings = match (models.as_ref().zip(recording), fresh) {
        (Some(earlier), Some(fresh)) => builds.and_then(|builds| {
            findings::find((earlier, &builds), (fresh, &project.recording), &results, (scope.root(), ran_all_chosen))
        }),
        _ => Ok(Findings::default()),
    };
    // The verdict must not depend on these.
    let findings = findings.unwrap_or_else(|error| {
        progress(ProgressEvent::Note(&format!("warning: cannot list the changed lines: {error}")));
        Findings::default()
    });

    let in_tests: f64 = results.finished.values().map(|finished| finished.time.as_secs_f64()).sum();
    // A runner's own time, a build included, is spent with spectrace or without.
    let elapsed = if suites.runners.is_empty() { started.elapsed().as_secs_f64() - in_tests } else { 0.0 };
    let own_cost = choosing.max(elapsed).max(selection.choosing.as_secs_f64());
    let is_spared = |&&id: &&TestId| !selection.has(id) && own.has(id, &results.tests[id]);
    let spared: u64 = results.order.iter().filter(is_spared).filter_map(|&id| selection.choices[id].micros).sum();

    add_failed_runners(&suites, &mut results, progress);
    let first_unsplit = results.tests.next_key();
    if options.is_shadow && results.summary.is_complete() {
        run_unsplit(&suites, settings, &mut results, progress)?;
    }
    let is_missed = |one: &&FinishedTest| {
        let is_unchosen =
            selection.choices.get(one.test_id).is_some_and(|it| it.reason().is_none()) && !one.is_unstarted;
        options.is_shadow && one.verdict == Verdict::Failed && (is_unchosen || one.test_id >= first_unsplit)
    };
    let missed = results.in_order().filter(is_missed).map(|one| one.test_id).collect();
    Ok(TestRun { suites: given, results, selection, missed, saved_seconds: seconds(spared) - own_cost, findings, own })
}

fn open_store(project: &ProjectConfig, is_read_only: bool) -> Result<Option<Store>, StoreError> {
    match if is_read_only { Store::open(&project.store) } else { Store::open_or_create(&project.store) } {
        Err(StoreError { problem: StoreProblem::Missing, .. }) if is_read_only => Ok(None),
        store => store.map(Some),
    }
}

/// Makes a store that goes with its folder. Tests can run without it.
fn scratch_store() -> Option<(Store, tempfile::TempDir)> {
    let folder = tempfile::Builder::new().prefix("spectrace-").tempdir().ok()?;
    Some((Store::open_or_create(folder.path()).ok()?, folder))
}

/// Gives a selection with a choice for each of so many tests, and what has changed in each binary. `times` says when each
/// test was recorded.
fn finish_selection(
    mut selector: Option<Selector>,
    tests: usize,
    times: &HashMap<&str, i64>,
) -> Result<(Selection, Result<Vec<LastBuild>>)> {
    let builds = selector.as_mut().map(|selector| selector.last_builds(|test| times.get(test).copied()));
    let mut selection = selector.map(Selector::finish).transpose()?.unwrap_or_default();
    // A test that its runner could not start was never asked about.
    selection.choices.resize(tests, Choice::unrecorded());
    Ok((selection, builds.unwrap_or(Ok(Vec::new()))))
}

/// Announces the choices for the tests that proved to exist.
fn announce_late(selection: Selection, results: &RunResults, progress: ProgressFn) -> Selection {
    let choices = results.order.iter().map(|&id| selection.choices[id].clone()).collect();
    let listed = Selection { choices, ..selection };
    progress(ProgressEvent::Selected(&listed));
    Selection { choices: selection.choices, ..listed }
}

/// A command that fails while none of its tests does is a failed test itself.
fn add_failed_runners(suites: &Suites, results: &mut RunResults, progress: ProgressFn) {
    let failures = Vec::from_iter(results.runners.iter_mut().map(|end| end.failure.take()));
    for (runner, failure) in suites.runners.iter().zip(failures).filter_map(|(runner, it)| Some((runner, it?))) {
        let (test, finished) = results.add_failure(runner.as_test(), failure);
        progress(ProgressEvent::Run(RunEvent::Finished(test, finished)));
    }
}

/// Adds a failure for each binary that fails in one process, though none of its cases does alone.
fn run_unsplit(
    suites: &Suites,
    settings: (&RunOptions, &InputScope),
    results: &mut RunResults,
    progress: ProgressFn,
) -> Result<()> {
    let ran = || results.finished.values().map(|finished| (&results.tests[finished.test_id], finished.verdict));
    let key = |test: &Test| (test.entry.id.suite, test.entry.name.clone());
    let failed = HashSet::<_>::from_iter(ran().filter(|it| it.1 == Verdict::Failed).map(|it| key(it.0)));
    let mut split = HashSet::new();
    let parts = ran().map(|it| it.0).filter(|test| test.split_from().is_some() || test.entry.doctest.is_some());
    let firsts = Vec::from_iter(parts.filter(|test| split.insert(key(test))));
    let runners = suites.runners.iter().filter(|runner| split.iter().any(|(suite, _)| *suite == runner.suite));
    let tests: TestList =
        firsts.iter().filter(|it| it.entry.runner_command.is_none()).filter_map(|it| it.unsplit()).collect();
    let (chosen, runners) = (tests.keys().collect(), runners.cloned().collect());
    let plan = RunPlan { needs_probes: false, ..RunPlan::new(Purpose::Unsplit, (tests, chosen), runners) };
    // A failure counts only if it is a new one.
    let mut without_results = |event: ProgressEvent| {
        if !matches!(event, ProgressEvent::Run(RunEvent::Finished(..))) {
            progress(event);
        }
    };
    let unsplit = run_plan(("testing unsplit", plan), settings, None, |_, _| Ok(true), &mut without_results)?;
    for mut finished in unsplit.finished.into_values().filter(|finished| finished.verdict == Verdict::Failed) {
        let test = &unsplit.tests[finished.test_id];
        if split.contains(&key(test)) && !failed.contains(&key(test)) {
            finished.advise(&format!(
                "spectrace: each case passes alone, so one leaves state that another finds. Mend that, or add \
                 `whole = [{:?}]` to spectrace.toml.",
                test.entry.name
            ));
            let (test, finished) = results.add_failure(test.clone(), finished);
            progress(ProgressEvent::Run(RunEvent::Finished(test, finished)));
        }
    }
    Ok(())
}
