//! Compares the faults that criteria find, at equal sizes of suite (Harder, Mellen and Ernst).

use fastrand::Rng;
use rustc_hash::FxHashSet;

use super::{Criteria, Criterion, TestPool};
use crate::experiments::Mean;

/// How many stacks are drawn for one curve.
const STACKS: usize = 1000;

/// The settings of an experiment that draws suites by each criterion and counts the faults that they find.
pub struct CriteriaExperiment<'a> {
    pub pool: TestPool<'a>,
    /// For each fault, the tests that reveal it. Each has some.
    pub faults: &'a [Vec<usize>],
    pub suites: usize,
    pub stop_after: usize,
    pub seed: u64,
}

/// How well the suites of some criteria find faults.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct CriteriaScore {
    pub criteria: String,
    /// These three are means over the suites.
    pub size: Option<f64>,
    pub detection: Option<f64>,
    pub operational_coverage: Option<f64>,
    /// Detection at the suites' own size, over that of random suites of the size.
    pub stacking: f64,
    /// The area under the curve, over that for random suites.
    pub area: f64,
    /// The share of the faults found by 1, 2 and more tests, up to the largest mean size of any criteria.
    pub curve: Vec<f64>,
}

impl CriteriaExperiment<'_> {
    /// Scores each of the criteria. Random suites come last.
    pub fn run(&self, all: &[Criteria]) -> Vec<CriteriaScore> {
        let all: Vec<&Criteria> = all.iter().filter(|criteria| !criteria.has(Criterion::Random)).collect();
        let drawn: Vec<Vec<Vec<usize>>> = all.iter().map(|criteria| self.draw(criteria)).collect();
        let sizes: Vec<f64> = drawn
            .iter()
            .map(|suites| suites.iter().map(Vec::len).sum::<usize>() as f64 / suites.len() as f64)
            .collect();
        let by_chance = self.random_curve(sizes.iter().fold(1.0, |most, size| size.max(most)).ceil() as usize);
        let mut revealed = vec![Vec::new(); self.pool.tests.len()];
        for (fault, tests) in self.faults.iter().enumerate() {
            tests.iter().for_each(|&test| revealed[test].push(fault));
        }
        let operational = Criteria(vec![Criterion::Operational]);
        let ideal = self.pool.growing_suite(&operational, 0..self.pool.tests.len());

        let mut scores = Vec::new();
        for ((criteria, suites), size) in all.iter().zip(&drawn).zip(sizes) {
            let mean =
                |of: &dyn Fn(&[usize]) -> Option<f64>| Mean::from_iter(suites.iter().map(|suite| of(suite))).get();
            let found = |suite: &[usize]| FxHashSet::from_iter(suite.iter().flat_map(|&test| &revealed[test])).len();
            let (curve, own) =
                (self.stacked_curve(suites, &revealed, by_chance.len()), (size.round() as usize).max(1) - 1);
            scores.push(CriteriaScore {
                criteria: criteria.to_string(),
                size: Some(size),
                detection: mean(&|suite| Some(found(suite) as f64 / self.faults.len() as f64)),
                operational_coverage: mean(&|suite| {
                    self.pool.growing_suite(&operational, suite.iter().copied()).closeness_to(&ideal)
                }),
                stacking: curve[own] / by_chance[own],
                area: curve.iter().sum::<f64>() / by_chance.iter().sum::<f64>(),
                curve,
            });
        }
        let (size, detection, operational_coverage) = Default::default();
        scores.push(CriteriaScore {
            criteria: "random".into(),
            size,
            detection,
            operational_coverage,
            stacking: 1.0,
            area: 1.0,
            curve: by_chance,
        });
        scores
    }

    /// Draws the suites for some criteria. A suite first gets all the coverage that the pool has, and then grows by its
    /// invariants.
    fn draw(&self, criteria: &Criteria) -> Vec<Vec<usize>> {
        let structural =
            Criteria(criteria.0.iter().copied().filter(|&criterion| criterion != Criterion::Operational).collect());
        let (mut random, mut order) = (Rng::with_seed(self.seed), Vec::from_iter(0..self.pool.tests.len()));
        let draw = |_| {
            let mut suite = Vec::new();
            random.shuffle(&mut order);
            self.pool.augment(&structural, &mut suite, &order, usize::MAX, usize::MAX);
            if structural != *criteria {
                random.shuffle(&mut order);
                self.pool.augment(criteria, &mut suite, &order, self.stop_after, usize::MAX);
            }
            suite
        };
        (0..self.suites).map(draw).collect()
    }

    /// Estimates the share of faults that each size of suite finds. A stack is independent suites end to end, each in
    /// random order. A smaller suite is its start.
    fn stacked_curve(&self, suites: &[Vec<usize>], revealed: &[Vec<usize>], len: usize) -> Vec<f64> {
        let (mut random, mut suites, mut finds) = (Rng::with_seed(self.seed), suites.to_vec(), vec![0; len]);
        for _ in 0..STACKS {
            random.shuffle(&mut suites);
            let (mut taken, mut found) = (FxHashSet::default(), FxHashSet::default());
            let shuffled = suites.iter_mut().flat_map(|suite| {
                random.shuffle(suite);
                suite.iter().copied()
            });
            for (finds, test) in finds.iter_mut().zip(shuffled.filter(|&test| taken.insert(test))) {
                *finds += revealed[test].iter().filter(|&&fault| found.insert(fault)).count();
            }
        }
        let so_far = |total: &mut usize, finds: usize| {
            *total += finds;
            Some(*total as f64 / (STACKS * self.faults.len()) as f64)
        };
        finds.into_iter().scan(0, so_far).collect()
    }

    /// Computes the same curve for random suites, exactly, from the chance that draws without replacement miss each
    /// fault.
    fn random_curve(&self, len: usize) -> Vec<f64> {
        let mut missing = vec![1.0; self.faults.len()];
        let point = |drawn: usize| {
            let left = self.pool.tests.len() - drawn;
            missing
                .iter_mut()
                .zip(self.faults)
                .for_each(|(odds, tests)| *odds *= left.saturating_sub(tests.len()) as f64 / left as f64);
            1.0 - missing.iter().sum::<f64>() / self.faults.len() as f64
        };
        (0..len).map(point).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suites::TestFeatures;

    #[test]
    fn a_criterion_that_always_takes_the_one_revealing_test_beats_chance() {
        let covering = |element: u32| TestFeatures {
            elements: [vec![element], vec![], vec![], vec![]],
            ..TestFeatures::default()
        };
        let (tests, (catalog, grammar)) = ([0, 0, 0, 1].map(covering), Default::default());
        let pool = TestPool { tests: &tests, catalog: &catalog, grammar: &grammar };
        let scores = CriteriaExperiment { pool, faults: &[vec![3]], suites: 5, stop_after: 1, seed: 1 }
            .run(&["statement".parse().unwrap()]);
        let [own, random] = &scores[..] else { panic!() };
        assert_eq!(
            (own.size, own.detection, own.stacking, &random.curve),
            (Some(2.0), Some(1.0), 2.0, &vec![0.25, 0.5])
        );
        assert!((own.area - 2.0).abs() < 0.1);
    }
}
