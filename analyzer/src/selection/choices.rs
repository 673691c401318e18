//! The decisions for a whole suite, and the techniques that weigh its tests against each other.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use spectrace_model::run::seconds;
use spectrace_model::{IdVec, TestId};

use super::{Decision, Reason, Technique, cover, sample};
use crate::changes::Change;

/// The decision for one test, with what is known of its last run.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub decision: Decision,
    /// How long the test took when it last ran.
    pub micros: Option<u64>,
    pub has_failed: bool,
    /// The numbers of the changes that it reached. Only `minimize` and studies keep them.
    pub reached: BTreeSet<usize>,
}

/// The decisions for all tests of a command.
#[derive(Default)]
pub struct Selection {
    pub choices: IdVec<TestId, Choice>,
    /// The changes in code that no test reached, less those that some test has already run with.
    pub unreached: Vec<Change>,
    /// How long it took to read and compare the binaries, which does not grow with the suite.
    pub comparing: Duration,
    /// How long it took to choose the tests that a runner came to.
    pub choosing: Duration,
}

impl Choice {
    /// Makes the choice for a test that has no recording.
    pub fn unrecorded() -> Self {
        Self { decision: Decision::Run(Reason::New), ..Self::default() }
    }

    pub fn reason(&self) -> Option<&Reason> {
        self.decision.reason()
    }
}

impl Selection {
    /// Says whether the test is chosen.
    pub fn has(&self, test: TestId) -> bool {
        self.choices.get(test).is_some_and(|choice| choice.reason().is_some())
    }

    /// Counts the tests that have each cause, the commonest first.
    pub fn causes(&self) -> Vec<(String, usize)> {
        let mut causes: BTreeMap<String, usize> = BTreeMap::new();
        for reason in self.choices.iter().filter_map(Choice::reason) {
            *causes.entry(reason.cause()).or_default() += 1;
        }
        let mut causes = Vec::from_iter(causes);
        causes.sort_by_key(|&(_, count)| Reverse(count));
        causes
    }

    /// Sums the seconds that the chosen tests, or the skipped ones, took when they last ran.
    pub fn recorded_seconds(&self, of_chosen: bool) -> f64 {
        let choices = self.choices.iter().filter(|choice| choice.reason().is_some() == of_chosen);
        seconds(choices.filter_map(|choice| choice.micros).sum())
    }
}

/// Orders the chosen tests. Among those that reach changes, the first reach the most for their time.
pub fn likeliest_failures_first(choices: &IdVec<TestId, Choice>) -> Vec<TestId> {
    let mut chosen = Vec::from_iter(choices.keys().filter(|&test| choices[test].reason().is_some()));
    chosen.sort_by_key(|&test| match choices[test].reason() {
        _ if choices[test].has_failed => (0, 0),
        Some(Reason::New) => (1, 0),
        Some(Reason::Reaches { total, .. }) => (2, choices[test].micros.unwrap_or(0) / *total as u64),
        Some(Reason::Input(_) | Reason::Needs(_)) => (3, 0),
        _ => (4, 0),
    });
    chosen
}

/// Changes the decisions as `all`, `random` and `minimize` do. `names` are those of the tests.
pub fn apply_technique<'a>(
    choices: &mut [Choice],
    names: impl ExactSizeIterator<Item = &'a str>,
    technique: Technique,
    seed: u64,
) {
    let taken = || Decision::Run(Reason::Technique(technique));
    match technique {
        Technique::All => {
            choices.iter_mut().filter(|choice| choice.reason().is_none()).for_each(|choice| choice.decision = taken());
        }
        Technique::Random(percent) => {
            let drawn = sample(names, percent, seed);
            for (index, choice) in choices.iter_mut().enumerate() {
                choice.decision = if drawn.contains(&index) { taken() } else { Decision::Skip };
            }
        }
        Technique::Minimize => {
            let kept = cover(choices.iter().map(|choice| &choice.reached));
            for (index, choice) in choices.iter_mut().enumerate() {
                if matches!(choice.reason(), Some(Reason::Reaches { .. })) && !kept.contains(&index) {
                    choice.decision = Decision::Skip;
                }
            }
        }
        Technique::Dejavu | Technique::Pythia | Technique::Testtube => {}
    }
}
