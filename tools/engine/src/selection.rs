//! Decides for each test of a suite whether it must run.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::RangeInclusive;
use std::slice;
use std::time::{Duration, Instant};

use spectrace_analyzer::changes::{Change, ChangeKind};
use spectrace_analyzer::selection::{Technique, cover, sample};
use spectrace_analyzer::{ReachedEdges, RunError};
use spectrace_exec::inputs::{InputChecker, InputScope};
use spectrace_exec::runners::{Doctest, SingleCaseCheck, Test, dependents, image_name, is_doctests_image};
use spectrace_model::Result;
use spectrace_model::run::{Digest, Doubt, Run, Verdict};
use spectrace_store::{Recording, Store};

use crate::binary_diffs::{BinaryDiff, BinaryDiffs};
use crate::imports::Imports;
use crate::producers::FileProducers;
use crate::{Baseline, ModelCache, Reason, doctests, lines, lists};

pub struct SelectionOptions<'a> {
    pub scope: &'a InputScope,
    pub technique: Technique,
    /// For `random`.
    pub seed: u64,
    /// Leaves out the tests whose only reason is their last result.
    pub changed_only: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// `None` if the test can be skipped.
    pub reason: Option<Reason>,
    /// How long the test took when it last ran.
    pub micros: Option<u64>,
    pub has_failed: bool,
    /// The numbers of the changes that it reached. Only `minimize` and a [`Baseline`] keep them.
    pub reached: BTreeSet<usize>,
}

pub struct Selection {
    /// One for each test, in order.
    pub choices: Vec<Choice>,
    /// The changes in code that no test reached, less those that some test has already run with.
    pub unreached: Vec<Change>,
    /// How long it took to read and compare the binaries, which does not grow with the suite.
    pub comparing: Duration,
    /// How long it took to choose the tests that a runner came to.
    pub choosing: Duration,
}

/// Where the tests' last runs are.
#[derive(Clone, Copy)]
pub enum LastRuns<'a> {
    Stored(Recording<'a>),
    Held(&'a Baseline),
}

impl Choice {
    /// For a test that has no recording.
    pub fn unrecorded() -> Self {
        Self { reason: Some(Reason::New), ..Self::default() }
    }
}

impl Selection {
    pub fn without_recording(tests: usize) -> Self {
        Self {
            choices: vec![Choice::unrecorded(); tests],
            unreached: Vec::new(),
            comparing: Duration::ZERO,
            choosing: Duration::ZERO,
        }
    }

    pub fn has(&self, index: usize) -> bool {
        self.choices.get(index).is_some_and(|choice| choice.reason.is_some())
    }

    /// How many tests have each cause, the commonest first.
    pub fn causes(&self) -> Vec<(String, usize)> {
        let mut causes: BTreeMap<String, usize> = BTreeMap::new();
        for reason in self.choices.iter().filter_map(|choice| choice.reason.as_ref()) {
            *causes.entry(reason.cause()).or_default() += 1;
        }
        let mut causes: Vec<_> = causes.into_iter().collect();
        causes.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        causes
    }
}

/// The chosen tests. Among those that reach changes, the first reach the most for their time.
pub fn likeliest_failures_first(choices: &[Choice]) -> Vec<usize> {
    let mut chosen: Vec<usize> = (0..choices.len()).filter(|&index| choices[index].reason.is_some()).collect();
    chosen.sort_by_key(|&index| match &choices[index] {
        Choice { has_failed: true, .. } => (0, 0),
        Choice { reason: Some(Reason::New), .. } => (1, 0),
        Choice { reason: Some(Reason::Reaches { total, .. }), micros, .. } => (2, micros.unwrap_or(0) / *total as u64),
        Choice { reason: Some(Reason::Input(_) | Reason::Needs(_)), .. } => (3, 0),
        _ => (4, 0),
    });
    chosen
}

pub fn select(store: &Store, last_runs: LastRuns, tests: &[Test], criteria: &SelectionOptions) -> Result<Selection> {
    let models = ModelCache::new(store);
    let mut selector = Selector::new(store, &models, last_runs, criteria);
    selector.choose_all(tests)?;
    selector.finish()
}

/// Chooses among the tests that are listed beforehand, and then among those that a runner comes to.
pub struct Selector<'a> {
    store: &'a Store,
    models: &'a ModelCache<'a>,
    last_runs: LastRuns<'a>,
    outlooks: BinaryDiffs<'a>,
    inputs: InputChecker<'a>,
    imports: Imports<'a>,
    single_case: SingleCaseCheck,
    suppliers: FileProducers,
    criteria: &'a SelectionOptions<'a>,
    /// By the test's index.
    pub choices: Vec<Choice>,
    comparing: Duration,
    choosing: Duration,
    /// Numbers the changes of all images and builds.
    changes: BTreeMap<Change, usize>,
    is_reached: Vec<bool>,
    /// The file and the lines of each changed function that a doctest reached.
    reached_by_doctests: HashSet<(String, RangeInclusive<u32>)>,
    /// Each build on which a test last ran, with the numbers of the changes since.
    builds: BTreeMap<Digest, BTreeSet<usize>>,
}

/// A test's last run, and what it reached if that is at hand.
type LastRun<'a> = (Cow<'a, Run>, Option<&'a [ReachedEdges]>);

impl<'a> Selector<'a> {
    pub fn new(
        store: &'a Store,
        models: &'a ModelCache<'a>,
        last_runs: LastRuns<'a>,
        criteria: &'a SelectionOptions<'a>,
    ) -> Self {
        let root = criteria.scope.root();
        let (outlooks, inputs) =
            (BinaryDiffs::new(models, root, criteria.technique), InputChecker::new(criteria.scope));
        let (single_case, choices, comparing, choosing, changes, is_reached, reached_by_doctests, builds) =
            Default::default();
        let imports = Imports::new(root);
        Self {
            store,
            models,
            last_runs,
            outlooks,
            inputs,
            imports,
            single_case,
            suppliers: FileProducers::default(),
            criteria,
            choices,
            comparing,
            choosing,
            changes,
            is_reached,
            reached_by_doctests,
            builds,
        }
    }

    pub fn choose_all(&mut self, tests: &[Test]) -> Result<()> {
        self.choices = vec![Choice::default(); tests.len()];
        let mut waiting: Vec<usize> = (0..tests.len()).collect();
        while !waiting.is_empty() {
            for index in std::mem::take(&mut waiting) {
                match self.try_to_choose(&tests[index], self.last_run(&tests[index])?.as_ref())? {
                    Some(choice) => self.choices[index] = choice,
                    None => waiting.push(index),
                }
            }
            if !waiting.is_empty() {
                self.outlooks.make_room();
            }
        }
        add_dependents(&mut self.choices, tests);
        narrow(&mut self.choices, tests, self.criteria);
        Ok(())
    }

    /// Chooses by the files as they are at this moment, after whatever the runner and the earlier tests have done.
    pub fn choose_now(&mut self, index: usize, test: &Test) -> Result<bool> {
        let (started, last) = (Instant::now(), self.last_run(test)?);
        self.inputs.forget_files();
        if last.as_ref().is_some_and(|(run, _)| self.outlooks.forget_if_rebuilt(&run.images)) {
            (self.imports, self.single_case) = (Imports::new(self.criteria.scope.root()), SingleCaseCheck::default());
        }
        let mut choice = loop {
            match self.try_to_choose(test, last.as_ref())? {
                Some(choice) => break choice,
                None => self.outlooks.make_room(),
            }
        };
        narrow(slice::from_mut(&mut choice), slice::from_ref(test), self.criteria);
        self.choices.resize(self.choices.len().max(index + 1), Choice::default());
        self.choices[index] = choice;
        self.choosing += started.elapsed();
        Ok(self.choices[index].reason.is_some())
    }

    pub fn finish(mut self) -> Result<Selection> {
        let (choices, comparing, choosing) = (std::mem::take(&mut self.choices), self.comparing, self.choosing);
        Ok(Selection { choices, unreached: self.unreached()?, comparing, choosing })
    }

    fn last_run(&self, test: &Test) -> Result<Option<LastRun<'a>>> {
        Ok(match self.last_runs {
            LastRuns::Stored(recording) => recording.run(&test.name)?.map(|run| (Cow::Owned(run), None)),
            LastRuns::Held(baseline) => {
                baseline.get(&test.name).map(|held| (Cow::Borrowed(&held.run), held.reach.as_deref()))
            }
        })
    }

    /// Gives `None` if there is no room to compare the run's binaries.
    fn try_to_choose(&mut self, test: &Test, last: Option<&LastRun>) -> Result<Option<Choice>> {
        let Some((run, reach)) = last else { return Ok(Some(Choice::unrecorded())) };
        let started = Instant::now();
        if let Some(doctest) = &test.entry.doctest {
            return self.try_to_choose_doctest(test, doctest, run);
        }
        let outlook = self.outlooks.of(&run.images)?;
        self.comparing += started.elapsed();
        outlook.map(|outlook| self.choose(test, run, *reach, &outlook)).transpose()
    }

    fn try_to_choose_doctest(&mut self, test: &Test, doctest: &Doctest, run: &Run) -> Result<Option<Choice>> {
        let (own, root) = (image_name(&test.name), self.criteria.scope.root());
        let others = Vec::from_iter(run.images.iter().filter(|image| image.path != own).cloned());
        let Some(outlook) = self.outlooks.of(&others)? else { return Ok(None) };
        let has_other_build = outlook.reason.is_some() || !outlook.images.is_empty();
        let mut choice = self.choose(test, run, None, &BinaryDiff::default())?;
        if has_other_build {
            choice.reason.get_or_insert(Reason::NoBinary("runs another binary with probes, which has changed".into()));
        }
        if let Some(image) = run.images.iter().position(|image| image.path == own).filter(|_| choice.reason.is_none()) {
            let reached = doctests::reached((self.store, self.models, root), doctest, (run, image))?;
            self.reached_by_doctests
                .extend(reached.iter().map(|(body, _)| (doctests::relative(body, root), body.lines.clone())));
            choice.reason = doctests::reason(&reached, root);
        }
        Ok(Some(choice))
    }

    fn choose(
        &mut self,
        test: &Test,
        run: &Run,
        reach: Option<&[ReachedEdges]>,
        outlook: &BinaryDiff,
    ) -> Result<Choice> {
        let mut reached = BTreeSet::new();
        let has_failed = run.verdict == Verdict::Failed;
        let in_code = self.reason_in_code(run, reach, outlook, &mut reached).and_then(|reason| match reason {
            None => lines::reason(self.models, test, run, outlook),
            reason => Ok(reason),
        });
        let in_code = match in_code {
            Err(error) if matches!(error.cause(), Some(RunError::NoSuchProbe)) => {
                Some(Reason::Doubtful(Doubt::Overwritten))
            }
            result => result?,
        };
        let mut reason = (test.unrecordable.map(Reason::Unrecordable))
            .or_else(|| run.doubt.clone().map(Reason::Doubtful))
            .or_else(|| outlook.reason.clone())
            .or(in_code);
        if reason.is_none() {
            reason = self.inputs.change(test, run, self.store)?.map(Reason::Input);
        }
        if let (None, LastRuns::Stored(recording)) = (&reason, self.last_runs) {
            reason = self.suppliers.reason((self.store, recording), &test.name, self.inputs.lost_outputs(run))?;
        }
        let reason = reason
            .or_else(|| lists::reason(test, run, outlook, &self.inputs, &mut self.single_case))
            .or_else(|| self.imports.reason(run, outlook, self.inputs.programs(run)))
            .or_else(|| (has_failed && !self.criteria.changed_only).then_some(Reason::LastResult(run.outcome)))
            .or_else(|| outlook.reason_for_failures.clone().filter(|_| has_failed))
            .or_else(|| self.criteria.scope.always_runs(test).then_some(Reason::AlwaysRun));
        Ok(Choice { reason, micros: Some(run.micros), has_failed, reached })
    }

    fn reason_in_code(
        &mut self,
        run: &Run,
        reach: Option<&[ReachedEdges]>,
        outlook: &BinaryDiff,
        reached: &mut BTreeSet<usize>,
    ) -> Result<Option<Reason>> {
        if outlook.images.is_empty() {
            run.images
                .iter()
                .filter(|image| !is_doctests_image(&image.path))
                .for_each(|image| _ = self.builds.entry(image.model).or_default());
            return Ok(None);
        }
        let execution = self.models.execution(run)?;
        let (mut first, mut total) = (None, 0);
        for (image, compared) in outlook.images.iter().enumerate() {
            let numbers = compared
                .numbers
                .get_or_init(|| compared.targets.changes.iter().map(|change| self.number(change)).collect());
            self.builds.entry(run.images[image].model).or_insert_with(|| numbers.iter().copied().collect());
            let ids = match reach {
                Some(reach) => compared.targets.reached_in(&reach[image]),
                None => compared.targets.reached_by(&execution, image)?,
            };
            for id in ids {
                self.is_reached[numbers[id]] = true;
                reached
                    .extend((reach.is_some() || self.criteria.technique == Technique::Minimize).then_some(numbers[id]));
                first.get_or_insert(&compared.targets.changes[id]);
                total += 1;
            }
        }
        Ok(first.map(|change| Reason::Reaches { change: change.clone(), total }))
    }

    /// A skipped test keeps its old build, against which a change stays a change after its own tests have run again.
    fn unreached(mut self) -> Result<Vec<Change>> {
        self.changes.retain(|_, number| !self.is_reached[*number]);
        let is_in = |change: &Change, (file, lines): &(String, RangeInclusive<u32>)| {
            change.location.file == *file && lines.contains(&change.location.line)
        };
        self.changes.retain(|change, _| !self.reached_by_doctests.iter().any(|function| is_in(change, function)));
        for (&build, since) in &self.builds {
            if self.changes.values().any(|number| !since.contains(number)) {
                let program = self.models.stored(build)?;
                let functions = program.functions_in(self.changes.keys().map(|change| change.location.file.as_str()));
                self.changes.retain(|change, number| {
                    let is_gone = change.kind == ChangeKind::Removed;
                    since.contains(number) || functions.contains(change.function.as_str()) == is_gone
                });
                self.models.forget_stored();
            }
        }
        Ok(self.changes.into_keys().collect())
    }

    fn number(&mut self, change: &Change) -> usize {
        *self.changes.entry(change.clone()).or_insert_with(|| {
            self.is_reached.push(false);
            self.is_reached.len() - 1
        })
    }
}

fn add_dependents(choices: &mut [Choice], tests: &[Test]) {
    let is_changed = |&index: &usize| !matches!(choices[index].reason, None | Some(Reason::AlwaysRun));
    let changed: Vec<usize> = (0..tests.len()).filter(is_changed).collect();
    for (dependent, needed) in dependents(tests, &changed) {
        choices[dependent].reason = Some(Reason::Needs(tests[needed].name.clone()));
    }
}

/// Applies the techniques that look at the whole suite.
fn narrow(choices: &mut [Choice], tests: &[Test], criteria: &SelectionOptions) {
    let by_technique = || Reason::Technique(criteria.technique);
    match criteria.technique {
        Technique::All => choices.iter_mut().for_each(|choice| _ = choice.reason.get_or_insert_with(by_technique)),
        Technique::Random(percent) => {
            let drawn = sample(tests.iter().map(|test| test.name.as_str()), percent, criteria.seed);
            for (index, choice) in choices.iter_mut().enumerate() {
                choice.reason = drawn.contains(&index).then(by_technique);
            }
        }
        Technique::Minimize => {
            let kept = cover(choices.iter().map(|choice| &choice.reached));
            for (index, choice) in choices.iter_mut().enumerate() {
                choice.reason.take_if(|reason| matches!(reason, Reason::Reaches { .. }) && !kept.contains(&index));
            }
        }
        Technique::Dejavu | Technique::Pythia | Technique::Testtube => {}
    }
}
