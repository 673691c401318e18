//! The words of a run's slots, and their compact encoding. Most of a run is flags, and `select` reads every run.

use std::fmt;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const LOW_BITS: u64 = 0x0101_0101_0101_0101;

/// Eight bytes of slots, over all threads. Only the model says whether they are a counter or flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SlotWord {
    pub index: u32,
    pub sum: u64,
    pub union: u64,
}

#[derive(Serialize, Deserialize)]
enum StoredValue {
    /// The sum and the union are the same, and each of their bytes is 0 or 1.
    Bits(u8),
    Same(u64),
    Both {
        sum: u64,
        union: u64,
    },
}

pub fn serialize<S: Serializer>(words: &[SlotWord], serializer: S) -> Result<S::Ok, S::Error> {
    let mut last = 0;
    serializer.collect_seq(words.iter().map(|&SlotWord { index, sum, union }| {
        let value = match sum == union {
            true if sum & !LOW_BITS == 0 => {
                StoredValue::Bits((0..8).fold(0, |bits, byte| bits | (sum >> (7 * byte)) as u8 & 1 << byte))
            }
            true => StoredValue::Same(sum),
            false => StoredValue::Both { sum, union },
        };
        (index.wrapping_sub(std::mem::replace(&mut last, index)), value)
    }))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<SlotWord>, D::Error> {
    deserializer.deserialize_seq(WordsVisitor)
}

/// Decodes straight into the result, since a list of the stored values would take as long again.
struct WordsVisitor;

impl<'de> Visitor<'de> for WordsVisitor {
    type Value = Vec<SlotWord>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the words of slots")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut stored: A) -> Result<Self::Value, A::Error> {
        // Postcard gives a length only if the rest of the input could hold as many.
        let (mut words, mut index) = (Vec::with_capacity(stored.size_hint().unwrap_or(0)), 0_u32);
        while let Some((step, value)) = stored.next_element::<(u32, StoredValue)>()? {
            index = index.wrapping_add(step);
            let (sum, union) = match value {
                StoredValue::Bits(bits) => (spread(bits), spread(bits)),
                StoredValue::Same(value) => (value, value),
                StoredValue::Both { sum, union } => (sum, union),
            };
            words.push(SlotWord { index, sum, union });
        }
        Ok(words)
    }
}

/// Moves each bit to the bottom of a byte. The product has a copy of seven bits at every seventh place.
#[inline]
fn spread(bits: u8) -> u64 {
    (u64::from(bits & 0x7f) * 0x0002_0408_1020_4081) & LOW_BITS | u64::from(bits >> 7) << 56
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Stored(#[serde(with = "super")] Vec<SlotWord>);

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn words_are_read_as_they_were_written(drawn in vec(any::<(u32, u64, u64, u8)>(), 0..20)) {
            let word = |(index, sum, union, kind): (u32, u64, u64, u8)| match kind % 3 {
                0 => SlotWord { index, sum: sum & LOW_BITS, union: sum & LOW_BITS },
                1 => SlotWord { index, sum, union: sum },
                _ => SlotWord { index, sum, union },
            };
            let stored = Stored(drawn.into_iter().map(word).collect());
            prop_assert_eq!(postcard::from_bytes(&postcard::to_stdvec(&stored).unwrap()), Ok(stored));
        }
    }
}
