//! Slots: the flags, counters and event numbers that a module's probes mark.

use serde::{Deserialize, Serialize};

/// The most slots that a module can have. It keeps each within reach of a 32-bit displacement.
pub const MAX_SLOTS: u32 = 1 << 26;

/// Consecutive slots of one module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SlotRange {
    pub first: u32,
    pub len: u32,
}

/// Probes that always run together once the optimizer is done, and so were merged into one.
///
/// The bundle has a slot for each combination of its parts' slots. The last part varies fastest.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Bundle {
    pub parts: Vec<SlotRange>,
}

impl Bundle {
    pub fn slot_count(&self) -> u32 {
        self.parts.iter().fold(1, |count, part| count.saturating_mul(part.len))
    }

    /// Lists the planned slots that the bundle's nth slot stands for, in the order in which they ran.
    pub fn expand(&self, mut index: u32) -> Vec<u32> {
        let mut slots = vec![0; self.parts.len()];
        for (slot, part) in slots.iter_mut().zip(&self.parts).rev() {
            *slot = part.first + index % part.len;
            index /= part.len;
        }
        slots
    }
}
