//! Drops the tests that a suite's coverage and invariants do not need.

use rustc_hash::FxHashSet;

use super::{Criteria, Criterion, TestPool};
use crate::invariants::OperationalAbstraction;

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
        let mut len = kept.len().div_ceil(8).max(1);
        loop {
            let (before, mut start) = (kept.len(), 0);
            while start < kept.len() {
                let without = [&kept[..start], &kept[kept.len().min(start + len)..]].concat();
                if is_enough(&without) { kept = without } else { start += len }
            }
            if len == 1 && kept.len() == before {
                break;
            }
            len = len.div_ceil(2);
        }
        let kept = FxHashSet::from_iter(kept);
        suite.iter().copied().filter(|index| kept.contains(index)).collect()
    }
}
