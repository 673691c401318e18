//! Gathers the evidence on each test of a suite, and hands it to the analyzer's decision.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::slice;
use std::time::Instant;

use spectrace_analyzer::ReachedEdges;
use spectrace_analyzer::selection::{
    BinaryDiff, Choice, Decision, Evidence, Reason, Selection, Technique, TestFacts, apply_technique, decide,
};
use spectrace_exec::inputs::{InputChecker, InputScope, RenamedRuns};
use spectrace_exec::runners::{SingleCaseCheck, Test, TestList, VerdictSource, dependents, doctest_image_name};
use spectrace_model::run::{Digest, ImageRun, Outcome, Run, Verdict};
use spectrace_model::{IdVec, Result, TestId};
use spectrace_store::{Recording, Store};

use crate::selection::binary_diffs::BinaryDiffs;
use crate::selection::checkers::{Checkers, TestChecks};
use crate::selection::imports::Imports;
use crate::selection::old_builds::OldBuilds;
use crate::untested::LastBuild;
use crate::{Baseline, ModelCache, ProgressEvent, ProgressFn};

/// How tests are to be chosen.
#[derive(Clone, Copy)]
pub struct SelectionOptions {
    pub technique: Technique,
    /// The seed of the `random` technique.
    pub seed: u64,
    /// Leaves out the tests whose only reason is their last result.
    pub changed_only: bool,
}

impl SelectionOptions {
    /// Gives the options that choose a test only for what has changed, whatever its last result.
    pub fn changed_only(technique: Technique) -> Self {
        Self { technique, seed: 0, changed_only: true }
    }

    pub(crate) fn warn_if_unsafe(self, progress: ProgressFn) {
        if !self.technique.is_safe() {
            let warning = format!("warning: `{}` is not safe: it can skip a test that fails", self.technique);
            progress(ProgressEvent::Note(&warning));
        }
    }
}

/// Where the tests' last runs are.
#[derive(Clone, Copy)]
pub enum LastRuns<'a> {
    Stored(Recording<'a>),
    Held(&'a Baseline),
}

/// Chooses among tests that are all listed beforehand.
pub fn select_tests(
    store: &Store,
    last_runs: LastRuns,
    (tests, scope): (&TestList, &InputScope),
    options: SelectionOptions,
) -> Result<Selection> {
    let models = ModelCache::for_selection(store, scope);
    let mut selector = Selector::new(&models, last_runs, scope, options);
    selector.choose_all(tests)?;
    selector.finish()
}

/// Chooses among the tests that are listed beforehand, and then among those that a runner comes to.
pub struct Selector<'a> {
    models: &'a ModelCache<'a>,
    last_runs: LastRuns<'a>,
    scope: &'a InputScope,
    options: SelectionOptions,
    diffs: BinaryDiffs<'a>,
    checkers: Checkers<'a>,
    old_builds: Option<OldBuilds<'a>>,
    /// For each binary's path, each build on which a test last ran, with the name of one such test.
    builds: BTreeMap<String, BTreeMap<Digest, String>>,
    /// The choices so far.
    pub selection: Selection,
}

/// A test's last run, and what it reached if that is at hand.
type LastRun<'a> = (Cow<'a, Run>, Option<&'a [ReachedEdges]>);

impl<'a> Selector<'a> {
    pub fn new(
        models: &'a ModelCache<'a>,
        last_runs: LastRuns<'a>,
        scope: &'a InputScope,
        options: SelectionOptions,
    ) -> Self {
        let (root, (single_case, producers, changes, selection)) = (scope.root(), Default::default());
        let (inputs, imports) = (InputChecker::new(scope), Imports::new(root));
        let checkers = Checkers { inputs, imports, single_case, producers, changes };
        Self {
            models,
            last_runs,
            scope,
            options,
            diffs: BinaryDiffs::new(models, root, options.technique),
            checkers,
            old_builds: None,
            builds: BTreeMap::new(),
            selection,
        }
    }

    /// Also chooses the tests whose old builds cost more to keep than they do to run. That pays only if their new runs
    /// are stored.
    pub fn retire_old_builds(&mut self, recording: Recording<'a>) {
        self.old_builds = Some(OldBuilds::new(recording));
    }

    /// Chooses for each test of a list, and then adds those that depend on a chosen one.
    pub fn choose_all(&mut self, tests: &TestList) -> Result<()> {
        let _locks = self.models.store.share_locks()?;
        let mut choices = IdVec::from(vec![Choice::default(); tests.len()]);
        let mut waiting = Vec::from_iter(tests.keys());
        while !waiting.is_empty() {
            for id in std::mem::take(&mut waiting) {
                let last = self.last_run(&tests[id])?;
                match self.try_to_choose(&tests[id], last.as_ref())? {
                    Some(choice) => choices[id] = choice,
                    None => waiting.push(id),
                }
            }
            if !waiting.is_empty() {
                self.diffs.make_room();
            }
        }
        let is_changed =
            |&id: &TestId| !matches!(choices[id].reason(), None | Some(Reason::AlwaysRun | Reason::OldBuild));
        for (dependent, needed) in dependents(tests, &Vec::from_iter(tests.keys().filter(is_changed))) {
            choices[dependent].decision = Decision::Run(Reason::Needs(tests[needed].name.clone()));
        }
        let names = tests.iter().map(|test| test.name.as_str());
        apply_technique(&mut choices.raw, names, self.options.technique, self.options.seed);
        self.selection.choices = choices;
        Ok(())
    }

    /// Chooses by the files as they are at this moment, after whatever the runner and the earlier tests have done.
    pub fn choose_now(&mut self, id: TestId, test: &Test) -> Result<bool> {
        let (started, last, options) = (Instant::now(), self.last_run(test)?, self.options);
        self.checkers.inputs.forget_files();
        if last.as_ref().is_some_and(|(run, _)| self.diffs.forget_if_rebuilt(&run.images)) {
            self.checkers.imports = Imports::new(self.scope.root());
            self.checkers.single_case = SingleCaseCheck::default();
        }
        let mut choice = loop {
            match self.try_to_choose(test, last.as_ref())? {
                Some(choice) => break choice,
                None => self.diffs.make_room(),
            }
        };
        apply_technique(slice::from_mut(&mut choice), [&*test.name].into_iter(), options.technique, options.seed);
        let Selection { choices, choosing, .. } = &mut self.selection;
        choices.resize(choices.len().max(usize::from(id) + 1), Choice::default());
        choices[id] = choice;
        *choosing += started.elapsed();
        Ok(self.selection.has(id))
    }

    /// Gives the selection, with the changes that no test has reached.
    pub fn finish(self) -> Result<Selection> {
        Ok(Selection { unreached: self.checkers.changes.unreached(self.models)?, ..self.selection })
    }

    /// Compares each binary with the newest build of it that has been met. `recorded` says when a test last ran.
    pub fn last_builds(&mut self, recorded: impl Fn(&str) -> Option<i64>) -> Result<Vec<LastBuild>> {
        let mut last = Vec::new();
        for (path, builds) in std::mem::take(&mut self.builds) {
            let Some((model, _)) = builds.into_iter().max_by_key(|(_, test)| recorded(test)) else { continue };
            let image = [ImageRun { path, model, words: Vec::new(), is_cut_off: false }];
            let diff = loop {
                match self.diffs.of(&image)? {
                    Some(diff) => break diff,
                    None => self.diffs.make_room(),
                }
            };
            let changed = diff.images.first().map(|it| (it.comparison.new.clone(), it.comparison.changed_lines()));
            last.push(LastBuild { recorded: model, changed });
        }
        Ok(last)
    }

    /// Takes the runs whose binaries have been found under new names.
    pub fn take_renamed(&mut self) -> RenamedRuns {
        std::mem::take(&mut self.checkers.inputs.renamed)
    }

    fn last_run(&mut self, test: &Test) -> Result<Option<LastRun<'a>>> {
        let found: Option<LastRun> = match self.last_runs {
            LastRuns::Stored(recording) => recording.run(&test.name)?.map(|run| (Cow::Owned(run), None)),
            LastRuns::Held(baseline) => {
                baseline.get(&test.name).map(|held| (Cow::Borrowed(&held.run), held.reach.as_deref()))
            }
        };
        let Some((run, edges)) = found else { return Ok(None) };
        Ok(Some((self.checkers.inputs.rename(test, &run, self.models.store)?.map_or(run, Cow::Owned), edges)))
    }

    /// Chooses for one test, or gives `None` if there is no room to compare the run's binaries.
    fn try_to_choose(&mut self, test: &Test, last: Option<&LastRun>) -> Result<Option<Choice>> {
        let Some((run, edges)) = last else { return Ok(Some(Choice::unrecorded())) };
        if test.entry.doctest.is_some() {
            // Its own binary is gone, and is compared by its source instead.
            let own = doctest_image_name(&test.name);
            let others = Vec::from_iter(run.images.iter().filter(|image| image.path != own).cloned());
            let has_changed = self.diffs.of(&others)?.map(|diff| diff.reason.is_some() || !diff.images.is_empty());
            return has_changed.map(|it| self.choose(test, (run, None), &BinaryDiff::default(), it)).transpose();
        }
        for image in &run.images {
            if self.builds.get(&image.path).is_none_or(|builds| !builds.contains_key(&image.model)) {
                self.builds.entry(image.path.clone()).or_default().insert(image.model, test.name.clone());
            }
        }
        let started = Instant::now();
        let diff = self.diffs.of(&run.images)?;
        self.selection.comparing += started.elapsed();
        diff.map(|diff| self.choose(test, (run, *edges), &diff, false)).transpose()
    }

    fn choose(
        &mut self,
        test: &Test,
        (run, edges): (&Run, Option<&[ReachedEdges]>),
        diff: &BinaryDiff,
        runs_changed_binary: bool,
    ) -> Result<Choice> {
        let Self { models, options, .. } = *self;
        let execution = (!diff.images.is_empty()).then(|| models.execution(run)).transpose()?;
        let code = execution.as_ref().map(|execution| (execution, diff.reached_by(execution, edges)));
        let changes = code.as_ref().and_then(|(_, reached)| reached.as_deref().ok());
        let mut reached = self.checkers.changes.add(run, diff, changes.unwrap_or_default());
        reached.retain(|_| edges.is_some() || options.technique == Technique::Minimize);

        let is_alone = test.case.is_some() || run.images.iter().any(|image| test.command.starts(&image.path));
        let facts = TestFacts {
            unrecordable: test.unrecordable,
            always_runs: self.scope.always_runs(test),
            ignores_last_result: options.changed_only,
            passed_by_status_alone: is_alone
                && run.outcome == Outcome::Exit(0)
                && test.entry.verdict_source == VerdictSource::Status,
        };
        let recording = if let LastRuns::Stored(recording) = self.last_runs { Some(recording) } else { None };
        let (checkers, root) = (&mut self.checkers, self.scope.root());
        let mut checks = TestChecks { checkers, models, root, recording, test, run, diff, runs_changed_binary };
        let mut decision = decide(facts, Evidence { run, diff, code }, &mut checks)?;
        if decision == Decision::Skip && self.has_retired_build(run, diff)? {
            decision = Decision::Run(Reason::OldBuild);
        }
        let has_failed = run.verdict == Verdict::Failed;
        Ok(Choice { decision, micros: Some(run.micros), has_failed, reached: reached.into_iter().collect() })
    }

    fn has_retired_build(&mut self, run: &Run, diff: &BinaryDiff) -> Result<bool> {
        let Some(old_builds) = &mut self.old_builds else { return Ok(false) };
        for (image, compared) in run.images.iter().zip(&diff.images) {
            let old = (image.model, compared.comparison.old.symbol_count());
            if old_builds.is_retired(old, self.diffs.digest_of(&image.path).unwrap_or(image.model))? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
