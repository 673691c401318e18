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
    /// The size at which all are compared. By default it is that of the branch suites, or else the mean of all.
    pub size: Option<usize>,
    /// Each suite is minimized after it is drawn.
    pub minimizes: bool,
}

/// How well the suites of some criteria find faults.
#[derive(Clone)]
pub struct CriteriaScore {
    pub criteria: String,
    /// These three are means over the suites.
    pub size: Option<f64>,
    pub detection: Option<f64>,
    pub operational_coverage: Option<f64>,
    /// The one size to which the suites of all criteria are stacked.
    pub stacked_size: usize,
    /// Detection at that size, over that of random suites.
    pub stacking: f64,
    /// The chance of finding each fault at that size.
    pub by_fault: Vec<f64>,
    /// The area under the curve, over that for random suites.
    pub area: f64,
    /// The share of the faults found by 1, 2 and more tests, up to the largest mean size or the stacked one.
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
        let of_branches = all.iter().position(|criteria| criteria.0 == [Criterion::Branch]).map(|index| sizes[index]);
        let usual = of_branches.or(Mean::from_iter(sizes.iter().copied().map(Some)).get()).unwrap_or(0.0);
        let stacked_size = self.size.unwrap_or(usual.round() as usize).clamp(1, self.pool.tests.len());
        let longest = sizes.iter().fold(stacked_size, |most, size| most.max(size.ceil() as usize));
        let (by_chance, faults_by_chance) = self.random_curve(longest, stacked_size);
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
            let (curve, by_fault) = self.stacked_curve(suites, &revealed, longest, stacked_size);
            scores.push(CriteriaScore {
                criteria: criteria.to_string(),
                size: Some(size),
                detection: mean(&|suite| Some(found(suite) as f64 / self.faults.len() as f64)),
                operational_coverage: mean(&|suite| {
                    self.pool.growing_suite(&operational, suite.iter().copied()).closeness_to(&ideal)
                }),
                stacked_size,
                stacking: curve[stacked_size - 1] / by_chance[stacked_size - 1],
                by_fault,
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
            stacked_size,
            stacking: 1.0,
            by_fault: faults_by_chance,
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
            if self.minimizes { self.pool.minimize(criteria, &suite) } else { suite }
        };
        (0..self.suites).map(draw).collect()
    }

    /// Estimates the share of faults that each size of suite up to `len` finds, and the chance of each fault at `size`.
    /// A stack is independent suites end to end, each in random order. A smaller suite is its start.
    fn stacked_curve(
        &self,
        suites: &[Vec<usize>],
        revealed: &[Vec<usize>],
        len: usize,
        size: usize,
    ) -> (Vec<f64>, Vec<f64>) {
        let (mut random, mut suites, mut finds) = (Rng::with_seed(self.seed), suites.to_vec(), vec![0; len]);
        let mut by_fault = vec![0_u32; self.faults.len()];
        for _ in 0..STACKS {
            random.shuffle(&mut suites);
            let (mut taken, mut found) = (FxHashSet::default(), FxHashSet::default());
            let shuffled = suites.iter_mut().flat_map(|suite| {
                random.shuffle(suite);
                suite.iter().copied()
            });
            for (place, test) in shuffled.filter(|&test| taken.insert(test)).take(len).enumerate() {
                for &fault in revealed[test].iter().filter(|&&fault| found.insert(fault)) {
                    finds[place] += 1;
                    by_fault[fault] += u32::from(place < size);
                }
            }
        }
        let so_far = |total: &mut usize, finds: usize| {
            *total += finds;
            Some(*total as f64 / (STACKS * self.faults.len()) as f64)
        };
        (
            finds.into_iter().scan(0, so_far).collect(),
            by_fault.into_iter().map(|found| f64::from(found) / STACKS as f64).collect(),
        )
    }

    /// Computes the same for random suites, exactly, from the chance that draws without replacement miss each
    /// fault.
    fn random_curve(&self, len: usize, size: usize) -> (Vec<f64>, Vec<f64>) {
        let (mut missing, mut by_fault) = (vec![1.0; self.faults.len()], Vec::new());
        let point = |drawn: usize| {
            let left = self.pool.tests.len() - drawn;
            missing
                .iter_mut()
                .zip(self.faults)
                .for_each(|(odds, tests)| *odds *= left.saturating_sub(tests.len()) as f64 / left as f64);
            by_fault.extend(missing.iter().filter(|_| drawn + 1 == size).map(|odds| 1.0 - odds));
            1.0 - missing.iter().sum::<f64>() / self.faults.len() as f64
        };
        ((0..len).map(point).collect(), by_fault)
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
        let scores = CriteriaExperiment {
            pool,
            faults: &[vec![3]],
            suites: 5,
            stop_after: 1,
            seed: 1,
            size: None,
            minimizes: false,
        }
        .run(&["statement".parse().unwrap()]);
        let [own, random] = &scores[..] else { panic!() };
        assert_eq!(
            (own.size, own.detection, own.stacking, &random.curve),
            (Some(2.0), Some(1.0), 2.0, &vec![0.25, 0.5])
        );
        assert!((own.area - 2.0).abs() < 0.1);
        assert_eq!((&own.by_fault, &random.by_fault), (&vec![1.0], &vec![0.5]));
    }

    #[test]
    fn all_criteria_are_scored_at_one_size() {
        // One of the first four tests covers their statement, and each has a branch of its own.
        let test = |number: u32| TestFeatures {
            elements: [vec![u32::from(number < 4)], vec![2 + number.min(4)], vec![], vec![]],
            ..TestFeatures::default()
        };
        let (tests, (catalog, grammar)) = (Vec::from_iter((0..40).map(test)), Default::default());
        let (pool, faults) = (TestPool { tests: &tests, catalog: &catalog, grammar: &grammar }, &[vec![0, 1, 2, 3]]);
        for (size, expected) in [(None, 5), (Some(1), 1), (Some(99), 40)] {
            let scores =
                CriteriaExperiment { pool, faults, suites: 50, stop_after: 1, seed: 1, size, minimizes: false }
                    .run(&["statement".parse().unwrap(), "branch".parse().unwrap()]);
            assert!(scores.iter().all(|score| score.stacked_size == expected));
            assert!(scores[1].stacking >= scores[0].stacking);
        }
    }
}
