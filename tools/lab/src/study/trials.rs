//! Selects tests for one version against one base, and scores every technique on the base's suites.

use std::collections::HashSet;
use std::time::Instant;

use fastrand::Rng;
use spectrace_analyzer::experiments::{SAFE_TECHNIQUES, SelectionCost, TECHNIQUES, Trial, TrialTest};
use spectrace_analyzer::selection::{Choice, Reason, Selection, likeliest_failures_first};
use spectrace_engine::{LastRuns, SelectionOptions};
use spectrace_model::run::{ImageRun, seconds};
use spectrace_model::{Fingerprint, Result, TestId};
use spectrace_store::Store;

use crate::study::base::Base;
use crate::study::context::BuiltVersion;
use crate::study::results::{TechniqueScores, VersionPair};
use crate::study::stability::ObservedRun;

/// What each safe technique chooses for one version, and what that cost.
pub struct SafeSelections {
    /// One for each of the safe techniques.
    selections: Vec<Selection>,
    costs: [SelectionCost; SAFE_TECHNIQUES.len()],
}

/// The faults between two versions.
pub struct Faults<'a> {
    pub interval: usize,
    pub count: usize,
    /// For a failing test, a bit for each fault that it reveals, and a bit for each that it may have reached.
    pub revealed_by: &'a dyn Fn(TestId) -> [u16; 2],
}

impl SafeSelections {
    pub fn new(store: &Store, base: &Base, built: &BuiltVersion) -> Result<Self> {
        let mut all = Self { selections: Vec::new(), costs: Default::default() };
        for (technique, cost) in SAFE_TECHNIQUES.into_iter().zip(&mut all.costs) {
            let (options, started) = (SelectionOptions::changed_only(technique), Instant::now());
            let selection = spectrace_engine::select_tests(
                store,
                LastRuns::Held(&base.baseline),
                (&built.tests, &built.scope),
                options,
            )?;
            let checking =
                started.elapsed().saturating_sub(selection.comparing).as_secs_f64() / built.tests.len() as f64;
            *cost = SelectionCost {
                fixed: selection.comparing.as_secs_f64(),
                for_each_test: checking + base.reading_seconds,
            };
            all.selections.push(selection);
        }
        Ok(all)
    }

    pub fn is_chosen(&self, test: TestId) -> [bool; SAFE_TECHNIQUES.len()] {
        std::array::from_fn(|technique| self.selections[technique].has(test))
    }

    /// Says whether selection has found no change in the code, or in what any test reads.
    pub fn sees_no_change(&self, observed: &[ObservedRun]) -> bool {
        let Selection { choices, unreached, .. } = &self.selections[0];
        let runs = || choices.iter().zip(observed).map(|(choice, observed)| (choice.reason(), &observed.run.images));
        let compared = runs().filter(|(reason, _)| reason.is_none()).flat_map(|(_, images)| images);
        let compared = HashSet::<&String>::from_iter(compared.map(|image| &image.path));
        // A test that always runs says nothing, so another must have run its binaries.
        let is_quiet = |(reason, images): (Option<&Reason>, &Vec<ImageRun>)| {
            matches!(reason, None | Some(Reason::AlwaysRun | Reason::Doubtful(_) | Reason::Unrecordable(_)))
                && images.iter().all(|image| compared.contains(&image.path))
        };
        unreached.is_empty() && !compared.is_empty() && runs().all(is_quiet)
    }

    /// Gives each of the base's tests its place in the order of `spectrace test`. Those that it skips come last.
    fn places(&self, base: &Base, built: &BuiltVersion) -> Vec<usize> {
        // No test fails on a base, whatever its exit status.
        let choices = self.selections[0].choices.iter().map(|choice| Choice { has_failed: false, ..choice.clone() });
        let mut places = vec![usize::MAX; base.baseline.tests.len()];
        for (place, test) in likeliest_failures_first(&choices.collect()).into_iter().enumerate() {
            base.baseline.position(&built.tests[test].name).into_iter().for_each(|position| places[position] = place);
        }
        places
    }

    /// Scores every technique and every order on each kind of the base's suites.
    pub fn score(
        &self,
        base: &Base,
        built: &BuiltVersion,
        observed: &[ObservedRun],
        faults: Faults,
        seed: u64,
    ) -> VersionPair {
        let mut candidates = vec![None; base.baseline.tests.len()];
        for ((index, test), new) in built.tests.iter_enumerated().zip(observed) {
            let is_stable = |&position: &usize| !new.is_unstable && base.counts(position);
            let Some(position) = base.baseline.position(&test.name).filter(is_stable) else { continue };
            let (old, choice) = (&base.baseline.tests[position].run, &self.selections[0].choices[index]);
            let fails = !base.oracle.is_same(old, &new.run);
            let [reveals, meets] = if fails { (faults.revealed_by)(index) } else { [0; 2] };
            candidates[position] = Some(TrialTest {
                is_chosen: self.is_chosen(index),
                reached: choice.reached.clone(),
                is_forced: choice.reason().is_some_and(|reason| !matches!(reason, Reason::Reaches { .. })),
                fails,
                reveals,
                meets,
                seconds: seconds(old.micros),
            });
        }
        let trial = Trial { candidates, faults: faults.count, costs: self.costs };
        // Each version has its own stream, so that no result depends on the order of the work.
        let mut random = Rng::with_seed(seed ^ Fingerprint::of(&built.name).0);
        let scored = base.suites.iter().map(|(kind, suites)| TechniqueScores {
            suites: *kind,
            mean_size: suites.iter().map(Vec::len).sum::<usize>() as f64 / suites.len() as f64,
            scores: TECHNIQUES.iter().map(|&technique| trial.score(technique, suites, &mut random)).collect(),
        });
        let places = self.places(base, built);
        let orders = base.orders.iter().flat_map(|suites| suites.score(&trial, &places)).collect();
        VersionPair { base: base.name.clone(), interval: faults.interval, trials: scored.collect(), orders }
    }
}
