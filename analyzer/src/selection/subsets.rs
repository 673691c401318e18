//! The subsets that the unsafe techniques choose.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use spectrace_model::Fingerprinter;

/// Chooses the indices of a few sets that together hold every element. It is greedy, and ties go to the earlier set.
pub fn cover<'a, T: Ord + 'a>(sets: impl IntoIterator<Item = &'a BTreeSet<T>>) -> BTreeSet<usize> {
    let sets = Vec::from_iter(sets);
    let mut covered = BTreeSet::new();
    let mut chosen = BTreeSet::new();
    let mut candidates: BinaryHeap<_> =
        sets.iter().enumerate().map(|(index, set)| (set.len(), Reverse(index))).collect();
    // A set's gain only shrinks, so one whose gain is still as queued is the best.
    while let Some((queued @ 1.., Reverse(index))) = candidates.pop() {
        let gain = sets[index].iter().filter(|element| !covered.contains(element)).count();
        if gain == queued {
            covered.extend(sets[index]);
            chosen.insert(index);
        } else {
            candidates.push((gain, Reverse(index)));
        }
    }
    chosen
}

/// Chooses the indices of `percent` of the names, rounded up. They depend on the seed, and not on the order.
pub fn sample<'a>(names: impl IntoIterator<Item = &'a str>, percent: u8, seed: u64) -> BTreeSet<usize> {
    let sort_key = |name: &str| Fingerprinter::default().number(seed).bytes(name.as_bytes()).finish();
    let mut keys: Vec<_> = names.into_iter().map(sort_key).zip(0..).collect();
    keys.sort_unstable();
    keys.iter().take((keys.len() * usize::from(percent)).div_ceil(100)).map(|&(_, index)| index).collect()
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_set, vec};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn slow_cover(sets: &[BTreeSet<u8>]) -> BTreeSet<usize> {
        let mut left: BTreeSet<u8> = sets.iter().flatten().copied().collect();
        let mut chosen = BTreeSet::new();
        while !left.is_empty() {
            let best = (0..sets.len()).max_by_key(|&index| ((&sets[index] & &left).len(), Reverse(index))).unwrap();
            left = &left - &sets[best];
            chosen.insert(best);
        }
        chosen
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_cover_is_the_greedy_one(sets in vec(btree_set(0..20_u8, 0..8), 0..15)) {
            prop_assert_eq!(cover(&sets), slow_cover(&sets));
        }
    }

    #[test]
    fn a_sample_has_the_size_asked_for_and_follows_the_seed() {
        let names: Vec<String> = (0..50).map(|number| format!("test {number}")).collect();
        let draw = |percent, seed| sample(names.iter().map(String::as_str), percent, seed);
        assert_eq!([0, 1, 25, 100].map(|percent| draw(percent, 1).len()), [0, 1, 13, 50]);
        assert_eq!(draw(25, 1), draw(25, 1));
        assert_ne!(draw(25, 1), draw(25, 2));
    }
}
