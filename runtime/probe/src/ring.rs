//! The producer's end of a ring.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use spectrace_abi::ring::{AREA_SIZE, CHUNK_SIZE, CHUNKS, NEW_SEQUENCE, RingHeader, STRIDE};
use spectrace_abi::{CANARY, DirectoryEntry, Loss, PAGE};

use crate::arena::Arena;
use crate::{linux, x86_64};

const SLEEP_MICROS: usize = 50;
/// A collector that frees no chunk in this many sleeps, ten seconds or more, is taken for dead.
const MAX_SLEEPS: usize = 200_000;

/// One ring of trace chunks. Only the owner of its thread state touches it.
pub struct Ring {
    /// 0 until the ring is opened.
    address: AtomicUsize,
    /// The number of the chunk that is being filled.
    chunk: AtomicU32,
    is_disowned: AtomicBool,
}

/// What a ring needs to know of the process that writes to it.
#[derive(Clone, Copy)]
pub struct Producer<'a> {
    pub arena: &'a Arena,
    /// The index of the process's entry in the directory.
    pub entry: u32,
    /// The collector's process id, or 0 if this process cannot see it.
    pub collector_pid: u32,
}

impl Producer<'_> {
    fn has_lost_collector(self) -> bool {
        self.collector_pid != 0 && !linux::process_exists(self.collector_pid)
    }
}

/// Gives a chunk that nobody reads.
pub fn scratch_chunk() -> *mut u32 {
    static mut SCRATCH: [u8; 2 * STRIDE] = [0; 2 * STRIDE];
    (&raw mut SCRATCH as usize).next_multiple_of(STRIDE) as *mut u32
}

impl Ring {
    pub fn is_open(&self) -> bool {
        self.address.load(Relaxed) != 0
    }

    fn header(&self) -> Option<&RingHeader> {
        // SAFETY: an open ring's area is mapped, and starts with its header.
        unsafe { (self.address.load(Relaxed) as *const RingHeader).as_ref() }
            .filter(|_| !self.is_disowned.load(Relaxed))
    }

    fn chunk_address(&self) -> usize {
        (self.address.load(Relaxed) + PAGE).next_multiple_of(STRIDE)
            + (self.chunk.load(Relaxed) % CHUNKS) as usize * STRIDE
    }

    fn open(&self, producer: Producer) -> Option<*mut u32> {
        // SAFETY: replaces nothing.
        let area = unsafe { producer.arena.add_area(AREA_SIZE, None) }?;
        self.address.store(area.address, Relaxed);
        self.header()?.first_chunk.store((self.chunk_address() - area.address) as u64, Relaxed);
        producer.arena.add_entry(DirectoryEntry::RING, |entry| area.describe(entry, producer.entry))?;
        Some(self.chunk_address() as *mut u32)
    }

    /// Gives the cursor for the first event of another thread or handler.
    pub fn start_sequence(&self, producer: Producer) -> Option<*mut u32> {
        let cursor = if self.is_open() { self.advance(producer) } else { self.open(producer) }?;
        // SAFETY: the cursor is at the start of an empty chunk.
        unsafe {
            cursor.write(NEW_SEQUENCE);
            Some(cursor.add(1))
        }
    }

    /// Publishes the current chunk, and waits until the next one is free.
    pub fn advance(&self, producer: Producer) -> Option<*mut u32> {
        let RingHeader { canary, indices, .. } = self.header()?;
        let next = self.chunk.load(Relaxed).wrapping_add(1);
        let mut sleeps = 0;
        while !indices.has_room_for(next, CHUNKS) {
            sleeps += 1;
            // The collector reads neither a ring nor a directory that was written over.
            let is_overwritten =
                [canary, &producer.arena.header().canary].iter().any(|word| word.load(Relaxed) != CANARY);
            if is_overwritten {
                self.disown();
                return None;
            }
            if sleeps == MAX_SLEEPS || producer.has_lost_collector() {
                producer.arena.report(Loss::CollectorStalled);
                self.disown();
                return None;
            }
            linux::sleep_micros(SLEEP_MICROS);
        }
        self.chunk.store(next, Relaxed);
        // The chunk is cleared before the last is published. Wherever the process dies, the first unpublished chunk
        // then holds new events or none, and never those of an earlier lap.
        if next >= CHUNKS {
            // SAFETY: the collector has given the chunk back.
            unsafe { x86_64::clear(self.chunk_address() as *mut u8, CHUNK_SIZE) };
        }
        indices.publish(next);
        Some(self.chunk_address() as *mut u32)
    }

    /// Sends all later events to the scratch chunk.
    pub fn disown(&self) {
        self.is_disowned.store(true, Relaxed);
    }

    /// Forgets a ring that belongs to the parent process.
    pub fn close(&self) {
        if self.is_open() {
            // SAFETY: probes load the cursor anew after every call, and the caller replaces it.
            unsafe { linux::unmap(self.address.swap(0, Relaxed), AREA_SIZE) };
        }
        self.chunk.store(0, Relaxed);
        self.is_disowned.store(false, Relaxed);
    }
}
