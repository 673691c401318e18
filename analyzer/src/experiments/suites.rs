//! Draws suites from a pool of tests.

use fastrand::Rng;
use rustc_hash::FxHashSet;

/// A suite, as indices into a pool of tests.
pub type SampledSuite = Vec<usize>;

/// A pool of tests with their coverage, from which suites are drawn.
pub struct SuiteSampler {
    /// Each test's index, and the words of its set of covered elements that are not zero.
    tests: Vec<(usize, Vec<(usize, u64)>)>,
    covered: Vec<u64>,
}

impl SuiteSampler {
    /// Takes each test's index, and the elements that it covers in ascending order.
    pub fn new<Elements: IntoIterator<Item = usize>>(tests: impl IntoIterator<Item = (usize, Elements)>) -> Self {
        let mut sampler = Self { tests: Vec::new(), covered: Vec::new() };
        for (index, elements) in tests {
            let mut words: Vec<(usize, u64)> = Vec::new();
            for (word, bit) in elements.into_iter().map(|element| (element / 64, 1 << (element % 64))) {
                match words.last_mut() {
                    Some((last, bits)) if *last == word => *bits |= bit,
                    _ => words.push((word, bit)),
                }
                sampler.covered.resize(sampler.covered.len().max(word + 1), 0);
                sampler.covered[word] |= bit;
            }
            sampler.tests.push((index, words));
        }
        sampler
    }

    /// Draws tests at random, and keeps those that add coverage, until the suite covers all that the pool does.
    pub fn adequate(&self, random: &mut Rng) -> SampledSuite {
        let mut missing = self.covered.clone();
        let mut left: u32 = missing.iter().map(|word| word.count_ones()).sum();
        let (mut suite, mut drawn) = (SampledSuite::new(), self.shuffled(random));
        while left > 0
            && let Some((index, words)) = drawn.next()
        {
            let before = left;
            for &(word, bits) in words {
                left -= (missing[word] & bits).count_ones();
                missing[word] &= !bits;
            }
            suite.extend((left < before).then_some(index));
        }
        suite
    }

    /// Adds random tests to a suite until it has `len`, or the whole pool.
    pub fn fill(&self, suite: &mut SampledSuite, len: usize, random: &mut Rng) {
        let present = FxHashSet::from_iter(suite.iter().copied());
        let others = self.shuffled(random).map(|&(index, _)| index).filter(|index| !present.contains(index));
        suite.extend(others.take(len.saturating_sub(present.len())));
    }

    /// Draws `len` tests, whatever they cover.
    pub fn random(&self, len: usize, random: &mut Rng) -> SampledSuite {
        self.shuffled(random).take(len).map(|&(index, _)| index).collect()
    }

    /// Fisher and Yates's shuffle, which stops where its reader does.
    fn shuffled(&self, random: &mut Rng) -> impl Iterator<Item = &(usize, Vec<(usize, u64)>)> {
        let mut left: Vec<u32> = (0..self.tests.len() as u32).collect();
        (1..=left.len()).rev().map(move |len| &self.tests[left.swap_remove(random.usize(..len)) as usize])
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::{btree_set, vec};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn each_test_adds_coverage_and_together_they_have_all(sets in vec(btree_set(0..200_usize, 0..60), 0..20), seed: u64) {
            let (sampler, mut random) = (SuiteSampler::new(sets.iter().cloned().enumerate()), fastrand::Rng::with_seed(seed));
            let suite = sampler.adequate(&mut random);
            let mut covered = BTreeSet::new();
            for &index in &suite {
                prop_assert!(!sets[index].is_subset(&covered));
                covered.extend(&sets[index]);
            }
            prop_assert_eq!(covered, sets.iter().flatten().copied().collect::<BTreeSet<_>>());
            prop_assert_eq!(BTreeSet::from_iter(sampler.random(suite.len(), &mut random)).len(), suite.len());
            let mut filled = suite.clone();
            sampler.fill(&mut filled, 12, &mut random);
            prop_assert!(filled.starts_with(&suite));
            prop_assert_eq!(BTreeSet::from_iter(filled).len(), suite.len().max(sets.len().min(12)));
        }
    }
}
