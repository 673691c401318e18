//! Prioritizes tests by their coverage (Rothermel, Untch, Chu and Harrold, 2001).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fastrand::Rng;
use rustc_hash::FxHashSet;
use strum::{EnumString, IntoStaticStr, VariantNames};

use super::{Criteria, Criterion, TestPool};

/// How tests are put in order. Ties keep the order that they had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Strategy {
    /// The test that covers the most comes first.
    Total,
    /// The next test is the one that adds the most. Once none adds anything, the coverage is forgotten.
    Additional,
    Random,
}

impl<'a> TestPool<'a> {
    /// Puts a suite's tests in order. Only a random order uses the seed.
    ///
    /// Invariants do not add up as elements do. So by `operational`, the tests that change them, or that add coverage,
    /// only move before those that do neither.
    pub fn order(&self, criteria: &'a Criteria, strategy: Strategy, suite: &[usize], seed: u64) -> Vec<usize> {
        let (has_values, mut order) = (criteria.has(Criterion::Operational), suite.to_vec());
        match strategy {
            _ if strategy == Strategy::Random || criteria.has(Criterion::Random) => {
                Rng::with_seed(seed).shuffle(&mut order)
            }
            Strategy::Additional => {
                let covered =
                    Vec::from_iter(suite.iter().map(|&test| Vec::from_iter(self.tests[test].covered(criteria))));
                order = additional(&covered).into_iter().map(|position| suite[position]).collect();
                if has_values {
                    let mut adding = Vec::new();
                    self.augment(criteria, &mut adding, &order, usize::MAX, usize::MAX);
                    let adding = FxHashSet::from_iter(adding);
                    order.sort_by_key(|test| !adding.contains(test));
                }
            }
            _ => order.sort_by_cached_key(|&test| {
                let alone = has_values.then(|| self.growing_suite(criteria, [test]).invariant_count());
                Reverse(self.tests[test].covered(criteria).count() + alone.unwrap_or(0))
            }),
        }
        order
    }
}

/// Orders sets of elements greedily, and gives their positions.
///
/// What a set adds only falls as others are taken. So only the set on top of the heap has to be counted again.
fn additional(sets: &[Vec<u32>]) -> Vec<usize> {
    let elements = sets.iter().flatten().max().map_or(0, |&most| most as usize + 1);
    // For each element: how many sets that are left have it, and the round in which it was last covered.
    let (mut holders, mut covered_in) = (vec![0_u32; elements], vec![0_u32; elements]);
    sets.iter().flatten().for_each(|&element| holders[element as usize] += 1);
    let mut in_reach = holders.iter().filter(|&&count| count > 0).count();
    let whole = |position: usize| (sets[position].len(), Reverse(position));
    // The sets that this round has not counted again are kept apart, so that a new round need not touch them.
    let (mut untouched, mut recounted) = (BinaryHeap::from_iter((0..sets.len()).map(whole)), BinaryHeap::new());
    let (mut order, mut round, mut missing) = (Vec::new(), 1, in_reach);
    loop {
        let heap = if untouched.peek() > recounted.peek() { &mut untouched } else { &mut recounted };
        let Some((bound, Reverse(position))) = heap.pop() else { return order };
        let gain = sets[position].iter().filter(|&&element| covered_in[element as usize] != round).count();
        if gain < bound {
            recounted.push((gain, Reverse(position)));
            continue;
        }
        order.push(position);
        for &element in &sets[position] {
            (covered_in[element as usize], holders[element as usize]) = (round, holders[element as usize] - 1);
            in_reach -= usize::from(holders[element as usize] == 0);
        }
        missing -= gain;
        if missing == 0 {
            (round, missing) = (round + 1, in_reach);
            untouched.extend(recounted.drain().map(|(_, Reverse(position))| whole(position)));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::{btree_set, vec};
    use proptest::prelude::{ProptestConfig, prop_assert_eq, proptest};
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn each_next_set_adds_the_most(sets in vec(btree_set(0..12_u32, 0..7), 0..25)) {
            let (mut left, mut covered, mut expected) = (Vec::from_iter(0..sets.len()), BTreeSet::new(), Vec::new());
            while !left.is_empty() {
                if left.iter().all(|&set| sets[set].is_subset(&covered)) {
                    covered.clear();
                }
                let best = (0..left.len()).min_by_key(|&at| Reverse(sets[left[at]].difference(&covered).count())).unwrap();
                covered.extend(&sets[left[best]]);
                expected.push(left.remove(best));
            }
            prop_assert_eq!(additional(&Vec::from_iter(sets.into_iter().map(Vec::from_iter))), expected);
        }
    }
}
