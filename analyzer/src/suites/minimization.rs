//! Drops the tests that a suite's coverage and invariants do not need.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Criteria, Criterion, TestPool};
use crate::invariants::{FunctionId, Invariant, OperationalAbstraction};

impl<'a> TestPool<'a> {
    /// Reduces a suite until no test can be dropped. The result has the suite's order.
    pub fn minimize(&self, criteria: &'a Criteria, suite: &[usize]) -> Vec<usize> {
        let whole = self.growing_suite(criteria, suite.iter().copied());
        let is_enough = |part: &[usize]| {
            let part = self.growing_suite(criteria, part.iter().copied());
            part.covered.len() == whole.covered.len() && part.invariants == whole.invariants
        };
        // One pass leaves few tests. The others can only add to the counts of samples, which some invariants need.
        let (mut covered, mut abstraction) = (FxHashSet::default(), OperationalAbstraction::default());
        let (mut kept, mut rest): (Vec<usize>, Vec<usize>) = suite.iter().partition(|&&index| {
            let (test, known) = (&self.tests[index], covered.len());
            covered.extend(test.covered(criteria));
            (criteria.has(Criterion::Operational) && abstraction.add(self.catalog, &test.summary))
                || covered.len() > known
        });
        while !rest.is_empty() && !is_enough(&kept) {
            kept.extend(rest.drain(..rest.len().min(kept.len() + 1)));
        }
        let mut sweep = Sweep { pool: *self, criteria, wanted: &whole.invariants, covering: FxHashMap::default() };
        for element in kept.iter().flat_map(|&test| self.tests[test].covered(criteria)) {
            *sweep.covering.entry(element).or_default() += 1;
        }
        // To drop one test can make another needless that was kept before it.
        loop {
            let before = kept.len();
            kept = sweep.needed(&kept, OperationalAbstraction::default());
            if kept.len() == before {
                break;
            }
        }
        let kept = FxHashSet::from_iter(kept);
        suite.iter().copied().filter(|index| kept.contains(index)).collect()
    }
}

/// Tries to drop each test of a suite in turn.
struct Sweep<'a> {
    pool: TestPool<'a>,
    criteria: &'a Criteria,
    wanted: &'a BTreeMap<FunctionId, Vec<Invariant>>,
    /// How many of the tests that are left cover each element.
    covering: FxHashMap<u32, u32>,
}

impl Sweep<'_> {
    /// Gives those of the tests that have to stay. `others` is the abstraction of all the suite's other tests.
    ///
    /// Samples cannot be taken out of an abstraction. But the tests of each half can share that of the other half, so
    /// n tests take n log n merges and not n².
    fn needed(&mut self, tests: &[usize], others: OperationalAbstraction) -> Vec<usize> {
        if tests.len() <= 1 {
            return tests.iter().copied().filter(|&test| !self.try_to_drop(test, &others)).collect();
        }
        let (first, second) = tests.split_at(tests.len() / 2);
        let mut kept = self.needed(first, self.with(others.clone(), second));
        kept.extend(self.needed(second, self.with(others, &kept)));
        kept
    }

    fn with(&self, mut abstraction: OperationalAbstraction, tests: &[usize]) -> OperationalAbstraction {
        for &test in tests.iter().filter(|_| self.criteria.has(Criterion::Operational)) {
            abstraction.add(self.pool.catalog, &self.pool.tests[test].summary);
        }
        abstraction
    }

    fn try_to_drop(&mut self, test: usize, others: &OperationalAbstraction) -> bool {
        let TestPool { tests, catalog, grammar } = self.pool;
        let is_same = |function| {
            others.invariants(catalog, function, grammar) == self.wanted.get(&function).map_or(&[][..], Vec::as_slice)
        };
        let is_needless = tests[test].covered(self.criteria).all(|element| self.covering[&element] > 1)
            && (!self.criteria.has(Criterion::Operational) || tests[test].summary.functions().all(is_same));
        for element in tests[test].covered(self.criteria).filter(|_| is_needless) {
            self.covering.entry(element).and_modify(|count| *count -= 1);
        }
        is_needless
    }
}
