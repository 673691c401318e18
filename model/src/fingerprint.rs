//! Hashes that are stored, and so must never depend on the platform or on a Rust release.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// A hash that stands for content. Two are only ever compared in pairs, so 64 bits are enough.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Fingerprint(#[serde(with = "postcard::fixint::le")] pub u64);

impl Fingerprint {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(xxh3_64(bytes.as_ref()))
    }

    /// Combines fingerprints into one that depends on their order.
    pub fn of_all(parts: impl IntoIterator<Item = Fingerprint>) -> Self {
        let parts = parts.into_iter();
        let mut all = Fingerprinter(Vec::with_capacity(8 * parts.size_hint().0));
        for part in parts {
            all.part(part);
        }
        all.finish()
    }
}

/// Builds a [`Fingerprint`] from a sequence of fields.
#[derive(Clone, Default)]
pub struct Fingerprinter(Vec<u8>);

impl Fingerprinter {
    pub fn number(&mut self, number: u64) -> &mut Self {
        self.0.extend(number.to_le_bytes());
        self
    }

    pub fn part(&mut self, part: Fingerprint) -> &mut Self {
        self.number(part.0)
    }

    pub fn bytes(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.part(Fingerprint::of(bytes))
    }

    /// Gives a place from which [`Self::since`] can fingerprint the later fields alone.
    pub fn mark(&self) -> usize {
        self.0.len()
    }

    pub fn since(&self, mark: usize) -> Fingerprint {
        Fingerprint::of(&self.0[mark..])
    }

    pub fn finish(&self) -> Fingerprint {
        self.since(0)
    }
}
