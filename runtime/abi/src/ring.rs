//! A single-producer, single-consumer ring of chunks of 32-bit events.
//!
//! The producer clears a chunk before it fills it, so a chunk's events end at the first zero. The collector therefore
//! finds the last events of a process that was killed, though their chunk was never published.

use core::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use crate::PAGE;

/// How many chunks a ring has.
pub const CHUNKS: u32 = 128;
/// The bit of the cursor that is set once a chunk is full, which a probe tests without loading a limit.
pub const FULL: usize = 1 << 16;
/// The most events that a probe writes between two such tests.
pub const MAX_BURST: usize = 64;
/// The most bytes that a chunk can hold.
pub const CHUNK_SIZE: usize = FULL + 4 * MAX_BURST;
/// Chunks start at multiples of this in the producer's address space.
pub const STRIDE: usize = 2 * FULL;
/// The header's page, room to align the first chunk, and the chunks.
pub const AREA_SIZE: usize = PAGE + STRIDE * (1 + CHUNKS as usize);

/// The first word of a chunk that starts the events of another thread, or of one call of a signal handler.
pub const NEW_SEQUENCE: u32 = 1;
/// The lowest event. The words below it are kept for markers such as [`NEW_SEQUENCE`].
pub const FIRST_EVENT: u32 = 8;
/// Set in the word of each path's event. A probe adds its word to the cleared chunk, so where two writers have met, the
/// tags have run over into the top bit and the collector can tell.
pub const EVENT_TAG: u32 = 1 << 30;

/// The start of a ring's area.
#[repr(C)]
pub struct RingHeader {
    pub canary: AtomicU64,
    /// The offset of chunk 0 in the area.
    pub first_chunk: AtomicU64,
    pub indices: RingIndices<AtomicU32>,
}

/// An atomic counter. The tests put `loom`'s in its place.
pub trait AtomicCounter {
    fn load(&self, order: Ordering) -> u32;
    fn store(&self, value: u32, order: Ordering);
}

impl AtomicCounter for AtomicU32 {
    fn load(&self, order: Ordering) -> u32 {
        AtomicU32::load(self, order)
    }

    fn store(&self, value: u32, order: Ordering) {
        AtomicU32::store(self, value, order)
    }
}

/// How many chunks have been published and consumed. Both wrap around. Each side keeps its own count too, and never
/// reads it back from here.
#[repr(C)]
#[derive(Default)]
pub struct RingIndices<C> {
    published: C,
    consumed: C,
}

impl<C: AtomicCounter> RingIndices<C> {
    /// The producer hands over every chunk before `count`.
    pub fn publish(&self, count: u32) {
        // Release pairs with the Acquire in `backlog`: a chunk is whole before it is seen.
        self.published.store(count, Ordering::Release);
    }

    /// Whether the producer may fill chunk number `chunk` of a ring of `capacity`.
    pub fn has_room_for(&self, chunk: u32, capacity: u32) -> bool {
        // Acquire pairs with the Release in `consume`: the chunk was read before it is cleared.
        chunk.wrapping_sub(self.consumed.load(Ordering::Acquire)) < capacity
    }

    /// How many chunks wait for a consumer that has read `consumed`.
    pub fn backlog(&self, consumed: u32) -> u32 {
        // Acquire pairs with the Release in `publish`.
        self.published.load(Ordering::Acquire).wrapping_sub(consumed)
    }

    /// The consumer gives back every chunk before `count`.
    pub fn consume(&self, count: u32) {
        // Release pairs with the Acquire in `has_room_for`.
        self.consumed.store(count, Ordering::Release);
    }
}
