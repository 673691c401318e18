//! Hashes the edges of a trace in one step for each event, however the events divide them.

use rustc_hash::FxHashMap;
use spectrace_model::Fingerprint;
use spectrace_model::run::{Digest, Sequence};

use super::SpectrumKind;
use super::naming::{self, EdgeNamer, EdgeNames};
use crate::event_cache::EventCache;
use crate::{BodyId, Execution, RunError, TraceStep};

/// A polynomial hash modulo a Mersenne prime. Two sequences of n edges collide with a chance of about n / 2^61.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SequenceHash {
    value: u64,
    /// `BASE` to the power of the length.
    scale: u64,
}

const PRIME: u64 = (1 << 61) - 1;
const BASE: u64 = 0x1d8e_4e27_c47d_124f;

impl SequenceHash {
    /// The hash of no edges.
    pub const EMPTY: Self = Self { value: 0, scale: 1 };

    fn of(name: Fingerprint) -> Self {
        Self { value: name.0 % PRIME, scale: BASE }
    }

    #[inline]
    fn then(self, next: Self) -> Self {
        Self { value: multiply_add(self.value, next.scale, next.value), scale: multiply_add(self.scale, next.scale, 0) }
    }
}

#[inline]
fn multiply_add(factor: u64, other: u64, addend: u64) -> u64 {
    let wide = u128::from(factor) * u128::from(other) + u128::from(addend);
    let folded = (wide as u64 & PRIME) + (wide >> 61) as u64;
    if folded >= PRIME { folded - PRIME } else { folded }
}

/// The names of edges and the hashes of events, which hold for all runs of the same builds under one naming.
#[derive(Default)]
pub struct HashCache {
    names: FxHashMap<(usize, BodyId), EdgeNames>,
    hashes: FxHashMap<(usize, u32), SequenceHash>,
}

/// One run, with the names that it shares with another.
pub struct TraceHasher<'a> {
    pub execution: &'a Execution<'a>,
    naming: EdgeNamer<'a>,
    memo: &'a mut HashCache,
}

impl<'a> TraceHasher<'a> {
    pub fn new(execution: &'a Execution<'a>, naming: EdgeNamer<'a>, memo: &'a mut HashCache) -> Self {
        Self { execution, naming, memo }
    }

    pub fn names(&mut self, image: usize, body: BodyId) -> &EdgeNames {
        self.memo.names.entry((image, body)).or_insert_with(|| (self.naming)(image, body))
    }

    pub fn name(&mut self, TraceStep { image, body, edge }: TraceStep) -> Fingerprint {
        self.names(image, body)[edge].name
    }

    pub fn hash_event(&mut self, sequence: &Sequence, event: u32) -> Result<SequenceHash, RunError> {
        let (image, offset) = self.execution.split(sequence, event)?;
        if let Some(&known) = self.memo.hashes.get(&(image, offset)) {
            return Ok(known);
        }
        let mut hash = SequenceHash::EMPTY;
        self.execution.steps_of(image, offset, |step| hash = hash.then(SequenceHash::of(self.name(step))))?;
        self.memo.hashes.insert((image, offset), hash);
        Ok(hash)
    }

    /// Hashes each sequence that has an edge, and sorts them by hash.
    pub fn hash_sequences(&mut self) -> Result<Vec<(SequenceHash, &'a Sequence)>, RunError> {
        let mut hashes = Vec::new();
        for sequence in &self.execution.run.sequences {
            let (mut hash, mut cache) = (SequenceHash::EMPTY, EventCache::new(sequence));
            self.execution.for_each_event::<RunError>(sequence, |event| {
                hash = hash.then(cache.get(event, || self.hash_event(sequence, event))?);
                Ok(())
            })?;
            hashes.extend((hash != SequenceHash::EMPTY).then_some((hash, sequence)));
        }
        hashes.sort_by_key(|&(hash, _)| hash);
        Ok(hashes)
    }
}

/// Hashes a run's CPS or ETS. Only the digests of one build can be compared, since they hold its edges' ids.
pub fn digest(execution: &Execution, kind: SpectrumKind) -> Result<Digest, RunError> {
    let naming = |image: usize, body| match kind {
        SpectrumKind::Ets => naming::with_code(&execution.programs[image], body),
        _ => naming::own(&execution.programs[image], body, 0),
    };
    let mut memo = HashCache::default();
    let hashes = TraceHasher::new(execution, &naming, &mut memo).hash_sequences()?;
    let bytes: Vec<u8> =
        hashes.iter().flat_map(|(hash, _)| [hash.value, hash.scale]).flat_map(u64::to_le_bytes).collect();
    Ok(Digest::of(&bytes))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_hash_is_horners_however_the_edges_are_grouped(groups in vec(vec(any::<u64>(), 0..6), 0..8)) {
            let join = |hashes: &mut dyn Iterator<Item = SequenceHash>| hashes.fold(SequenceHash::EMPTY, SequenceHash::then);
            let of_group = |names: &Vec<u64>| join(&mut names.iter().map(|&name| SequenceHash::of(Fingerprint(name))));
            let horner = |sum: u128, &name: &u64| (sum * u128::from(BASE) + u128::from(name)) % u128::from(PRIME);
            let hash = join(&mut groups.iter().map(of_group));
            prop_assert_eq!(u128::from(hash.value), groups.iter().flatten().fold(0, horner));
        }
    }
}
