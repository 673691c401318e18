//! Where one thread records. A lane outlives its thread and passes to a later one, so memory follows the number of
//! threads that run at once.

use core::cell::Cell;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU64, AtomicUsize};

use spectrace_abi::{Entry, Loss, PAGE, SLOTS_OFFSET};

use crate::process::{MAX_IMAGES, Process};
use crate::ring::{self, Ring};
use crate::{linux, x86_64};

/// One ring for the thread, and one for each level of signal handlers. A handler that leaves by `siglongjmp` never gives
/// its level back, so the levels go round, and a handler takes the ring that was interrupted longest ago.
const MAX_RINGS: usize = 8;
/// Set in `owner`, above the thread's id, if the thread had a robust list when it came.
const HAD_ROBUST_LIST: u64 = 1 << 32;

/// Only the owner touches the cells.
#[repr(C)]
pub struct Lane {
    /// First, so that the probes' pointer to the cursor is a pointer to the lane.
    pub cursor: Cell<*mut u32>,
    pub next: Cell<*const Lane>,
    process: Cell<Option<&'static Process>>,
    owner: AtomicU64,
    thread_pointer: AtomicUsize,
    depth: Cell<usize>,
    rings: [Ring; MAX_RINGS],
    /// For each ring, the depth that last had it and the cursor to go back to.
    interrupted: [Cell<(usize, *mut u32)>; MAX_RINGS],
    /// The address of the slots' area for each image, or 0.
    areas: [AtomicUsize; MAX_IMAGES],
}

// SAFETY: the only lane that threads share is `UNRECORDED`, whose cursor always points into the scratch chunk.
unsafe impl Sync for Lane {}

// SAFETY: every field may be zero.
static UNRECORDED: Lane = unsafe { core::mem::zeroed() };

impl Lane {
    /// The lane of all threads whose events go nowhere.
    pub fn unrecorded() -> &'static Self {
        UNRECORDED.cursor.set(ring::scratch_chunk());
        &UNRECORDED
    }

    pub fn create(process: &'static Process) -> Option<&'static Self> {
        // SAFETY: every field may be zero.
        let lane = unsafe { linux::allocate::<Self>() }?;
        lane.process.set(Some(process));
        lane.cursor.set(ring::scratch_chunk());
        lane.claim();
        Some(lane)
    }

    fn claim(&self) {
        self.owner.store(this_owner(), Relaxed);
        // Release pairs with the Acquire in `has_my_pointer`.
        self.thread_pointer.store(x86_64::thread_pointer(), Release);
    }

    pub fn has_my_pointer(&self) -> bool {
        self.thread_pointer.load(Acquire) == x86_64::thread_pointer()
    }

    /// A finished thread's pointer is given to later ones, so it is not enough by itself.
    pub fn is_mine(&self) -> bool {
        self.has_my_pointer() && self.is_in_use() && self.has_my_pointer()
    }

    pub fn is_in_use(&self) -> bool {
        self.is_alive(self.owner.load(Acquire))
    }

    fn is_alive(&self, owner: u64) -> bool {
        let (tid, pid) = (owner as u32, self.process.get().map_or(0, |process| process.pid.get()));
        tid != 0 && linux::thread_exists(pid, tid) && (owner & HAD_ROBUST_LIST == 0 || linux::has_robust_list(tid))
    }

    /// Makes the lane this thread's if its owner has finished.
    pub fn take_over(&self) -> bool {
        let (owner, pointer) = (self.owner.load(Acquire), self.thread_pointer.load(Acquire));
        if self.is_alive(owner) {
            return false;
        }
        // The pointer goes first, or a new thread with the old pointer would see a live owner and think it its own.
        let _ = self.thread_pointer.compare_exchange(pointer, 0, AcqRel, Relaxed);
        if self.owner.compare_exchange(owner, this_owner(), AcqRel, Relaxed).is_err() {
            return false;
        }
        self.claim();
        self.depth.set(0);
        if self.rings[0].is_open() {
            self.start_sequence();
        }
        true
    }

    pub fn has_entered(&self, image: usize) -> bool {
        self.areas.get(image).is_some_and(|area| area.load(Relaxed) != 0)
    }

    /// The address of this lane's slots for the image.
    pub fn slots(&self, image: usize) -> Option<usize> {
        if !self.has_entered(image) {
            self.map_slots(image, None)?;
        }
        Some(self.areas.get(image)?.load(Relaxed) + SLOTS_OFFSET)
    }

    fn map_slots(&self, index: usize, over: Option<usize>) -> Option<()> {
        let process = self.process.get()?;
        let image = process.images().get(index)?.get();
        // SAFETY: `over` is this lane's area for the same image.
        let area = unsafe { process.arena().add_area(SLOTS_OFFSET + image.slots_size, over) }?;
        process.arena().add_entry(Entry::SLOTS, |entry| {
            area.describe(entry, process.entry_index());
            entry.image.store(image.entry, Relaxed);
        })?;
        self.areas.get(index)?.store(area.address, Relaxed);
        Some(())
    }

    fn ring(&self) -> Option<(&Ring, &'static Process)> {
        self.rings.get(self.depth.get() % MAX_RINGS).zip(self.process.get())
    }

    pub fn open_ring(&self) {
        if self.ring().is_some_and(|(ring, _)| !ring.is_open()) {
            self.start_sequence();
        }
    }

    fn start_sequence(&self) {
        let cursor = self.ring().and_then(|(ring, process)| ring.start_sequence(process));
        self.cursor.set(cursor.unwrap_or_else(ring::scratch_chunk));
    }

    pub fn advance(&self) {
        let cursor = self.ring().and_then(|(ring, process)| ring.advance(process));
        self.cursor.set(cursor.unwrap_or_else(ring::scratch_chunk));
    }

    /// A handler can come between any two instructions of a probe, so it gets a ring of its own.
    /// Gives the handler's depth, or 0 if the ring stays.
    pub fn enter_handler(&self) -> usize {
        let Some(open_handlers) = self.process.get().and_then(Process::open_handlers) else { return 0 };
        open_handlers.fetch_add(1, Relaxed);
        if !self.rings[0].is_open() {
            return 0;
        }
        linux::without_signals(|| {
            let depth = self.depth.get();
            self.interrupted[depth % MAX_RINGS].set((depth, self.cursor.get()));
            self.depth.set(depth + 1);
            self.interrupted[(depth + 1) % MAX_RINGS].set((depth + 1, core::ptr::null_mut()));
            self.start_sequence();
            depth + 1
        })
    }

    pub fn leave_handler(&self, own_depth: usize) {
        let Some(process) = self.process.get() else { return };
        if let Some(open_handlers) = process.open_handlers() {
            open_handlers.fetch_sub(1, Relaxed);
        }
        let Some(depth) = own_depth.checked_sub(1) else { return };
        linux::without_signals(|| match self.interrupted[depth % MAX_RINGS].get() {
            (holder, cursor) if holder == depth => {
                self.depth.set(depth);
                self.cursor.set(cursor);
            }
            _ => process.arena().report(Loss::NoRoom),
        });
    }

    /// In the child of a `fork`, puts new areas at the old addresses, which the thread may hold in its registers.
    pub fn renew(&self) {
        let Some(process) = self.process.get() else { return };
        self.claim();
        for (index, area) in self.areas.iter().enumerate().filter(|(index, _)| self.has_entered(*index)) {
            self.map_slots(index, Some(area.load(Relaxed)));
        }
        if self.depth.get() > 0 {
            // The interrupted code may be halfway through an event.
            process.arena().report(Loss::ForkInHandler);
            self.rings.iter().for_each(Ring::disown);
        } else if self.rings[0].is_open() {
            self.rings.iter().for_each(Ring::close);
            self.start_sequence();
        }
    }

    /// In the child of a `fork`, frees the lane of a thread that stayed in the parent.
    pub fn abandon(&self) {
        let images = self.process.get().map(Process::images).unwrap_or_default();
        for (area, image) in self.areas.iter().zip(images).filter(|(area, _)| area.load(Relaxed) != 0) {
            // SAFETY: the only thread that used the area does not exist in this process.
            unsafe {
                linux::unmap(area.swap(0, Relaxed), (SLOTS_OFFSET + image.get().slots_size).next_multiple_of(PAGE))
            };
        }
        self.rings.iter().for_each(Ring::close);
        self.cursor.set(ring::scratch_chunk());
        self.thread_pointer.store(0, Relaxed);
        self.owner.store(0, Relaxed);
    }
}

fn this_owner() -> u64 {
    let tid = linux::thread_id();
    u64::from(tid) | if linux::has_robust_list(tid) { HAD_ROBUST_LIST } else { 0 }
}
