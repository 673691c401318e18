//! A suite that takes a test only if that adds coverage or changes its invariants.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Criteria, Criterion, TestFeatures};
use crate::invariants::{FunctionCatalog, FunctionId, Grammar, Invariant, OperationalAbstraction};

/// The coverage and the invariants of a suite to which tests are being added.
pub struct GrowingSuite<'a> {
    criteria: &'a Criteria,
    grammar: &'a Grammar,
    pub(super) covered: FxHashSet<u32>,
    abstraction: OperationalAbstraction,
    pub(super) invariants: BTreeMap<FunctionId, Vec<Invariant>>,
}

/// Tests to choose from. Suites are lists of their indices.
#[derive(Clone, Copy)]
pub struct TestPool<'a> {
    pub tests: &'a [TestFeatures],
    pub catalog: &'a FunctionCatalog,
    pub grammar: &'a Grammar,
}

impl TestFeatures {
    pub(super) fn covered(&self, criteria: &Criteria) -> impl Iterator<Item = u32> {
        criteria.0.iter().filter_map(|&criterion| self.elements.get(criterion as usize)).flatten().copied()
    }
}

impl<'a> GrowingSuite<'a> {
    pub fn new<'t>(
        criteria: &'a Criteria,
        grammar: &'a Grammar,
        catalog: &FunctionCatalog,
        tests: impl IntoIterator<Item = &'t TestFeatures>,
    ) -> Self {
        let (mut covered, mut abstraction) = (FxHashSet::default(), OperationalAbstraction::default());
        for test in tests {
            covered.extend(test.covered(criteria));
            if criteria.has(Criterion::Operational) {
                abstraction.add(catalog, &test.summary);
            }
        }
        let invariants =
            abstraction.functions().map(|function| (function, abstraction.invariants(catalog, function, grammar)));
        Self {
            criteria,
            grammar,
            covered,
            invariants: invariants.filter(|(_, all)| !all.is_empty()).collect(),
            abstraction,
        }
    }

    /// Takes the test if it is new by the criteria, and says whether it was.
    pub fn offer(&mut self, catalog: &FunctionCatalog, test: &TestFeatures) -> bool {
        let covers_more = test.covered(self.criteria).any(|element| !self.covered.contains(&element));
        self.add(catalog, test, covers_more || self.criteria.has(Criterion::Random))
    }

    /// Takes the test whether or not it is new.
    pub fn take(&mut self, catalog: &FunctionCatalog, test: &TestFeatures) {
        self.add(catalog, test, true);
    }

    fn add(&mut self, catalog: &FunctionCatalog, test: &TestFeatures, is_new: bool) -> bool {
        if self.criteria.has(Criterion::Operational) {
            let mut grown = self.abstraction.clone();
            grown.add(catalog, &test.summary);
            let mut changed: Vec<_> = test
                .summary
                .functions()
                .map(|function| (function, grown.invariants(catalog, function, self.grammar)))
                .collect();
            changed.retain(|(function, invariants)| invariants != self.invariants.get(function).unwrap_or(&Vec::new()));
            if changed.is_empty() && !is_new {
                return false;
            }
            self.abstraction = grown;
            self.invariants.extend(changed);
        } else if !is_new {
            return false;
        }
        self.covered.extend(test.covered(self.criteria));
        true
    }

    pub(super) fn invariant_count(&self) -> usize {
        self.invariants.values().map(Vec::len).sum()
    }

    /// Gives the operational coverage: the harmonic mean of the shares of each one's invariants that the other has.
    pub fn closeness_to(&self, ideal: &GrowingSuite) -> Option<f64> {
        let in_both = |(function, own): (&FunctionId, &Vec<Invariant>)| {
            ideal
                .invariants
                .get(function)
                .map_or(0, |other| own.iter().filter(|invariant| other.binary_search(invariant).is_ok()).count())
        };
        crate::experiments::share(
            2 * self.invariants.iter().map(in_both).sum::<usize>(),
            self.invariant_count() + ideal.invariant_count(),
        )
    }
}

impl<'a> TestPool<'a> {
    /// Starts a growing suite with these tests.
    pub fn growing_suite(&self, criteria: &'a Criteria, suite: impl IntoIterator<Item = usize>) -> GrowingSuite<'a> {
        GrowingSuite::new(criteria, self.grammar, self.catalog, suite.into_iter().map(|index| &self.tests[index]))
    }

    /// Adds candidates until `stop_after` of them in a row change nothing, or the suite has `size` tests. Gives the
    /// number that were tried.
    pub fn augment(
        &self,
        criteria: &'a Criteria,
        suite: &mut Vec<usize>,
        candidates: &[usize],
        stop_after: usize,
        size: usize,
    ) -> usize {
        let (mut growing, given) =
            (self.growing_suite(criteria, suite.iter().copied()), FxHashSet::from_iter(suite.iter().copied()));
        let (mut tried, mut misses) = (0, 0);
        for &candidate in candidates.iter().filter(|candidate| !given.contains(candidate)) {
            if misses >= stop_after || suite.len() >= size {
                break;
            }
            (tried, misses) = (tried + 1, misses + 1);
            if growing.offer(self.catalog, &self.tests[candidate]) {
                suite.push(candidate);
                misses = 0;
            }
        }
        tried
    }
}
