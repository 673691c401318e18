//! Scores a technique of selection on many suites, for one pair of versions.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::{Mean, SampledSuite, share};
use crate::selection::Technique::{self, *};
use crate::selection::cover;

/// The safe techniques. Each decides on a test whatever else the suite holds.
pub const SAFE_TECHNIQUES: [Technique; 3] = [Dejavu, Pythia, Testtube];
/// The techniques that a study scores.
pub const TECHNIQUES: [Technique; 8] = [Dejavu, Pythia, Testtube, Minimize, Random(25), Random(50), Random(75), All];

/// One test of the old version.
#[derive(Clone, Debug, Default)]
pub struct TrialTest {
    /// Whether each of [`SAFE_TECHNIQUES`] chooses it.
    pub is_chosen: [bool; SAFE_TECHNIQUES.len()],
    /// The numbers of the changes in code that it reaches.
    pub reached: BTreeSet<usize>,
    /// DejaVu chooses it for a reason that is not a change in its code.
    pub is_forced: bool,
    /// Its result differs on the new version.
    pub fails: bool,
    /// A bit for each fault that it reveals.
    pub reveals: u16,
    /// If it fails, a bit for each fault that it may have reached.
    pub meets: u16,
    pub seconds: f64,
}

/// What selecting takes, in seconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct SelectionCost {
    pub fixed: f64,
    pub for_each_test: f64,
}

/// All that is known of a pool of tests for one pair of versions.
pub struct Trial {
    /// `None` for a test that is gone or unstable. Suites are read without those.
    pub candidates: Vec<Option<TrialTest>>,
    pub faults: usize,
    pub costs: [SelectionCost; SAFE_TECHNIQUES.len()],
}

/// A technique's measures, as means over the suites for which each is defined.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Scores {
    pub chosen: Mean,
    /// Of the tests whose result is the same, the share left out (Rothermel and Harrold, 1996).
    pub precision: Mean,
    pub selecting_seconds: Mean,
    pub saved_seconds: Mean,
    /// 1 where selecting takes less than the tests left out would (Leung and White, 1991).
    pub pays: Mean,
    pub by_suite: Effectiveness,
    /// The relative one is inclusiveness.
    pub by_test: Effectiveness,
    pub by_fault: Effectiveness,
    /// Each failing test counts for every fault that it reached.
    pub by_reached_fault: Effectiveness,
}

/// What the chosen tests find, as a share of what their suite finds, and of all that there is.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Effectiveness {
    pub relative: Mean,
    pub absolute: Mean,
}

impl Effectiveness {
    fn add(&mut self, by_chosen: usize, by_suite: usize, existing: usize) {
        self.relative.add(share(by_chosen, by_suite));
        self.absolute.add(share(by_chosen, existing));
    }
}

/// Sums over some tests.
#[derive(Default)]
struct TrialSums {
    tests: usize,
    failing: usize,
    faults: u16,
    met: u16,
    seconds: f64,
}

impl TrialSums {
    fn of<'a>(tests: impl IntoIterator<Item = &'a TrialTest>) -> Self {
        tests.into_iter().fold(Self::default(), |sum, test| Self {
            tests: sum.tests + 1,
            failing: sum.failing + usize::from(test.fails),
            faults: sum.faults | test.reveals,
            met: sum.met | test.meets,
            seconds: sum.seconds + test.seconds,
        })
    }
}

impl Trial {
    /// Applies the technique to each suite, and averages its measures.
    pub fn score(&self, technique: Technique, suites: &[SampledSuite], random: &mut Rng) -> Scores {
        let failing_in_pool = TrialSums::of(self.candidates.iter().flatten()).failing;
        let cost = match technique {
            Random(_) | All => SelectionCost::default(),
            // Minimization needs DejaVu's analysis.
            _ => self.costs[SAFE_TECHNIQUES.iter().position(|&safe| safe == technique).unwrap_or(0)],
        };
        let mut scores = Scores::default();
        for suite in suites {
            let tests: Vec<&TrialTest> = suite.iter().filter_map(|&index| self.candidates[index].as_ref()).collect();
            let whole = TrialSums::of(tests.iter().copied());
            let chosen = TrialSums::of(choose(technique, tests, random));
            let (selecting, saved) =
                (cost.fixed + cost.for_each_test * whole.tests as f64, whole.seconds - chosen.seconds);
            let (passing, chosen_passing) = (whole.tests - whole.failing, chosen.tests - chosen.failing);
            scores.chosen.add(share(chosen.tests, whole.tests));
            scores.precision.add(share(passing - chosen_passing, passing));
            scores.selecting_seconds.add(selecting);
            scores.saved_seconds.add(saved);
            scores.pays.add(f64::from(chosen.tests < whole.tests && selecting < saved));
            scores.by_suite.add(chosen.failing.min(1), whole.failing.min(1), failing_in_pool.min(1));
            scores.by_test.add(chosen.failing, whole.failing, failing_in_pool);
            scores.by_fault.add(chosen.faults.count_ones() as usize, whole.faults.count_ones() as usize, self.faults);
            scores.by_reached_fault.add(chosen.met.count_ones() as usize, whole.met.count_ones() as usize, self.faults);
        }
        scores
    }
}

fn choose<'a>(technique: Technique, mut tests: Vec<&'a TrialTest>, random: &mut Rng) -> Vec<&'a TrialTest> {
    match technique {
        Minimize => {
            let kept = cover(tests.iter().map(|test| &test.reached));
            let is_kept = |(index, test): &(usize, &TrialTest)| test.is_forced || kept.contains(index);
            return tests.into_iter().enumerate().filter(is_kept).map(|(_, test)| test).collect();
        }
        Random(percent) => {
            random.shuffle(&mut tests);
            tests.truncate((tests.len() * usize::from(percent)).div_ceil(100));
        }
        _ => {
            let safe = SAFE_TECHNIQUES.iter().position(|&safe| safe == technique);
            tests.retain(|test| safe.is_none_or(|safe| test.is_chosen[safe]));
        }
    }
    tests
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worked_example_has_every_score() {
        let test = |reached: &[usize], reveals: u16| TrialTest {
            is_chosen: [!reached.is_empty(), true, true],
            reached: reached.iter().copied().collect(),
            fails: reveals != 0,
            reveals,
            meets: reached.iter().filter(|_| reveals != 0).map(|fault| 1 << fault).sum(),
            seconds: 1.0,
            is_forced: false,
        };
        let pool = [test(&[0, 1], 0b001), test(&[1], 0b010), test(&[0], 0), test(&[], 0), test(&[2], 0b100)];
        let candidates = pool.into_iter().map(Some).chain([None]).collect();
        let trial = Trial { candidates, faults: 4, costs: [SelectionCost { fixed: 0.5, for_each_test: 0.25 }; 3] };
        let score = |technique, suite: &[usize]| {
            let scores = trial.score(technique, &[suite.to_vec()], &mut Rng::with_seed(1));
            let effects = [scores.by_suite, scores.by_test, scores.by_fault];
            (
                [scores.chosen, scores.precision, scores.pays].map(|mean| mean.get().unwrap()),
                effects.map(|effect| (effect.relative.get(), effect.absolute.get().unwrap())),
            )
        };
        let suite = [0, 1, 2, 3, 5];
        let (all, half) = (Some(1.0), Some(0.5));
        assert_eq!(score(Dejavu, &suite), ([0.75, 0.5, 0.0], [(all, 1.0), (all, 2.0 / 3.0), (all, 0.5)]));
        assert_eq!(score(Minimize, &suite), ([0.25, 1.0, 1.0], [(all, 1.0), (half, 1.0 / 3.0), (half, 0.25)]));
        // The one test that stays reveals one fault, and has reached both.
        assert_eq!(trial.score(Minimize, &[suite.into()], &mut Rng::with_seed(1)).by_reached_fault.relative.get(), all);
        assert_eq!(score(Pythia, &[2, 3]), ([1.0, 0.0, 0.0], [(None, 0.0); 3]));
        assert_eq!(score(Random(25), &[2, 3]).0, [0.5, 0.5, 1.0]);
    }
}
