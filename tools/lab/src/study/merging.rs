//! Chooses the faults of each higher-order version.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::study::options::MAX_INTERVAL;
use crate::versions::Edits;

/// Draws for each version that is wanted. Few faults give few combinations, and then most draws repeat one.
const TRIES: usize = 50;

/// Draws up to `count` sets of mutually independent faults of each order from 2, as indices in order.
pub fn combinations(faults: &[&Edits], count: usize, seed: u64) -> Vec<Vec<usize>> {
    let mut all = Vec::new();
    for order in 2..=MAX_INTERVAL.min(faults.len()) {
        // With a stream for each order, a larger count keeps the versions of a smaller one.
        let (mut random, mut found) = (Rng::with_seed(seed.wrapping_add(order as u64)), BTreeSet::new());
        for _ in 0..count.saturating_mul(TRIES) {
            let (mut candidates, mut chosen) = (Vec::from_iter(0..faults.len()), Vec::<usize>::new());
            random.shuffle(&mut candidates);
            for candidate in candidates {
                if chosen.len() < order
                    && chosen.iter().all(|&other| faults[candidate].is_independent_of(faults[other]))
                {
                    chosen.push(candidate);
                }
            }
            chosen.sort();
            if chosen.len() == order && found.insert(chosen) && found.len() == count {
                break;
            }
        }
        all.extend(found);
    }
    all
}
