//! Selects tests for one version against one base, and scores every technique on the base's suites.

use std::time::Instant;

use fastrand::Rng;
use spectrace_analyzer::experiments::{SAFE_TECHNIQUES, SelectionCost, TECHNIQUES, Trial, TrialTest};
use spectrace_analyzer::selection::{Reason, Selection};
use spectrace_engine::{LastRuns, SelectionOptions};
use spectrace_model::run::seconds;
use spectrace_model::{Fingerprint, Result, TestId};
use spectrace_store::Store;

use crate::study::base::Base;
use crate::study::context::BuiltVersion;
use crate::study::results::{TechniqueScores, VersionPair};
use crate::study::stability::{ObservedRun, is_same_result};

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
    /// A bit for each fault that a failing test reveals, by the test's index.
    pub revealed_by: &'a dyn Fn(TestId) -> u16,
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

    /// Scores every technique on each kind of the base's suites.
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
            let is_stable = |&position: &usize| !new.is_unstable && !base.is_unstable[position];
            let Some(position) = base.baseline.position(&test.name).filter(is_stable) else { continue };
            let (old, choice) = (&base.baseline.tests[position].run, &self.selections[0].choices[index]);
            let fails = !is_same_result(old, &new.run);
            candidates[position] = Some(TrialTest {
                is_chosen: self.is_chosen(index),
                reached: choice.reached.clone(),
                is_forced: choice.reason().is_some_and(|reason| !matches!(reason, Reason::Reaches { .. })),
                fails,
                reveals: if fails { (faults.revealed_by)(index) } else { 0 },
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
        VersionPair { base: base.name.clone(), interval: faults.interval, trials: scored.collect() }
    }
}
