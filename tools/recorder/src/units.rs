//! Which tests share a process.

use std::collections::HashMap;
use std::num::NonZeroUsize;

use spectrace_runners::{Batch, EntryId, Test};

/// The indices of one or more tests of one entry.
pub type Unit = Vec<usize>;

pub fn singles(chosen: &[usize]) -> Vec<Unit> {
    chosen.iter().map(|&index| vec![index]).collect()
}

/// As few units as keep `jobs` workers busy, each in the place of its first test.
pub fn batches(tests: &[Test], chosen: &[usize], jobs: Option<NonZeroUsize>) -> Vec<Unit> {
    let mut counts: HashMap<EntryId, usize> = HashMap::new();
    chosen.iter().for_each(|&index| *counts.entry(tests[index].entry.id).or_default() += 1);
    let mut units: Vec<Unit> = Vec::new();
    // Each entry's last unit, and the bytes of its names.
    let mut open: HashMap<EntryId, (usize, usize)> = HashMap::new();
    for &index in chosen {
        let test = &tests[index];
        let max_len = counts[&test.entry.id].div_ceil(jobs.map_or(1, NonZeroUsize::get));
        match open.get_mut(&test.entry.id).filter(|_| Batch::admits(test)) {
            Some((unit, bytes))
                if units[*unit].len() < max_len && *bytes + test.name.len() <= Batch::MAX_NAME_BYTES =>
            {
                units[*unit].push(index);
                *bytes += test.name.len();
            }
            _ => {
                open.insert(test.entry.id, (units.len(), test.name.len()));
                units.push(vec![index]);
            }
        }
    }
    units
}
