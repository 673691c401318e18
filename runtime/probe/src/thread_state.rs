//! Where one thread records. A state outlives its thread and passes to a later one, so memory follows the number of
//! threads that run at once.

use core::ptr::{from_ref, null_mut};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

use spectrace_abi::owner::Owner;
use spectrace_abi::{DirectoryEntry, Loss, PAGE, SLOTS_OFFSET, ThreadView};

use crate::linux;
use crate::process::{MAX_IMAGES, ProcessState};
use crate::ring::{self, Producer, Ring};
use crate::x86_64::segments;

/// One ring for the thread, and one for each level of signal handlers. A handler that leaves by `siglongjmp` never
/// gives its level back, so the levels go round, and a handler takes the ring that was interrupted longest ago.
const MAX_RINGS: usize = 8;
/// Set above a thread's id if the thread had a robust list when it came.
const HAD_ROBUST_LIST: u64 = 1 << 32;
/// Set above the process's id for the child of a `vfork`, whose parent thread goes on with the state and is not known.
const IS_BORROWED: u64 = 1 << 33;

/// A thread, as the owner of a [`ThreadState`].
#[derive(Clone, Copy)]
pub struct ThreadId {
    /// The kernel's id, and the flags above.
    word: u64,
    /// 0 until the C library has set it up.
    pointer: u64,
}

impl ThreadId {
    pub fn current(process: &ProcessState) -> Self {
        let tid = linux::thread_id();
        let word = if process.is_current() {
            u64::from(tid) | if linux::has_robust_list(tid) { HAD_ROBUST_LIST } else { 0 }
        } else {
            u64::from(process.pid()) | IS_BORROWED
        };
        Self { word, pointer: segments::ask_for_thread_pointer() as u64 }
    }

    /// Gives the kernel's id of the thread or, for the child of a `vfork`, that of its parent's process.
    pub fn id(self) -> u32 {
        self.word as u32
    }

    /// Hashes the pointer by Fibonacci hashing, which spreads stacks that lie at even steps.
    pub fn hash(self) -> usize {
        (self.pointer.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize
    }
}

/// One thread's slots, rings and cursor. Only the owner changes them, and the end of one thread comes before another
/// takes over. So every access but those to `owner` can be relaxed.
#[repr(C)]
pub struct ThreadState {
    /// First, so that the probes' pointer to the cursor is a pointer to the state.
    pub cursor: AtomicPtr<u32>,
    pub next: AtomicPtr<ThreadState>,
    process: AtomicPtr<ProcessState>,
    owner: Owner<AtomicU64>,
    depth: AtomicUsize,
    rings: [Ring; MAX_RINGS],
    /// For each ring, the depth that last had it and the cursor to go back to.
    interrupted: [(AtomicUsize, AtomicPtr<u32>); MAX_RINGS],
    /// For each image, the address of the slots' area or 0, and what its probes need.
    images: [(AtomicUsize, ThreadView); MAX_IMAGES],
}

// SAFETY: every field may be zero.
static UNRECORDED: ThreadState = unsafe { core::mem::zeroed() };

impl ThreadState {
    /// Gives the view of all threads whose marks go nowhere. They race on one cursor, which never leaves the scratch
    /// chunk.
    pub fn unrecorded() -> &'static ThreadView {
        let view = &UNRECORDED.images[0].1;
        UNRECORDED.set_cursor(None);
        view.cursor.store(UNRECORDED.cursor.as_ptr(), Relaxed);
        view
    }

    pub fn create(process: &'static ProcessState, thread: ThreadId) -> Option<&'static Self> {
        // SAFETY: every field may be zero.
        let thread_state = unsafe { linux::allocate::<Self>() }?;
        thread_state.process.store(from_ref(process).cast_mut(), Relaxed);
        thread_state.set_cursor(None);
        thread_state.set_owner(thread);
        Some(thread_state)
    }

    fn process(&self) -> Option<&'static ProcessState> {
        // SAFETY: the state is never freed.
        unsafe { self.process.load(Relaxed).as_ref() }
    }

    /// Gives the state to a thread, with all that it has recorded. No other thread may be able to take it.
    pub fn set_owner(&self, thread: ThreadId) {
        self.owner.set(thread.word, thread.pointer);
    }

    pub fn has_pointer_of(&self, thread: ThreadId) -> bool {
        self.owner.get().is_some_and(|(owner, pointer)| owner != 0 && pointer == thread.pointer)
    }

    /// Whether the thread owns this state. The first thread changes its pointer while the C library starts, so its id
    /// counts too.
    pub fn is_of(&self, thread: ThreadId) -> bool {
        self.owner.get().is_some_and(|(owner, pointer)| {
            let has_same_id = owner as u32 == thread.id() && (owner | thread.word) & IS_BORROWED == 0;
            has_same_id || pointer == thread.pointer && self.is_alive(owner)
        })
    }

    /// Notes the new pointer of the thread that owns the state.
    pub fn follow_pointer(&self, thread: ThreadId) {
        if !self.has_pointer_of(thread) {
            self.set_owner(thread);
        }
    }

    pub fn is_in_use(&self) -> bool {
        self.owner.get().is_none_or(|(owner, _)| self.is_alive(owner))
    }

    fn is_alive(&self, owner: u64) -> bool {
        let (tid, pid) = (owner as u32, self.process().map_or(0, ProcessState::pid));
        tid != 0 && linux::thread_exists(pid, tid) && (owner & HAD_ROBUST_LIST == 0 || linux::has_robust_list(tid))
    }

    /// Makes the state the calling thread's if its owner has finished.
    pub fn take_over(&self, thread: ThreadId) -> bool {
        if !self.owner.take_over(thread.word, thread.pointer, |owner| self.is_alive(owner)) {
            return false;
        }
        self.depth.store(0, Relaxed);
        if self.rings[0].is_open() {
            self.start_sequence();
        }
        true
    }

    pub fn has_entered(&self, image: usize) -> bool {
        self.images.get(image).is_some_and(|(area, _)| area.load(Relaxed) != 0)
    }

    /// Gives the owner's view of the image, whose own slot section starts at `section`.
    pub fn view(&self, image: usize, section: usize) -> Option<&ThreadView> {
        if !self.has_entered(image) {
            self.map_slots(image, None)?;
        }
        let (area, view) = self.images.get(image)?;
        view.distance.store((area.load(Relaxed) + SLOTS_OFFSET).wrapping_sub(section), Relaxed);
        view.cursor.store(self.cursor.as_ptr(), Relaxed);
        Some(view)
    }

    fn map_slots(&self, index: usize, over: Option<usize>) -> Option<()> {
        let process = self.process()?;
        let image = process.images().get(index)?;
        // SAFETY: `over` is this state's area for the same image.
        let area = unsafe { process.arena.add_area(SLOTS_OFFSET + image.slots_size(), over) }?;
        process.arena.add_entry(DirectoryEntry::SLOTS, |entry| {
            area.describe(entry, process.entry_index());
            entry.image.store(image.entry(), Relaxed);
        })?;
        self.images.get(index)?.0.store(area.address, Relaxed);
        Some(())
    }

    fn ring(&self) -> Option<(&Ring, Producer<'static>)> {
        self.rings.get(self.depth.load(Relaxed) % MAX_RINGS).zip(self.process().map(ProcessState::as_producer))
    }

    /// Without a cursor, events go to the scratch chunk.
    fn set_cursor(&self, cursor: Option<*mut u32>) {
        self.cursor.store(cursor.unwrap_or_else(ring::scratch_chunk), Relaxed);
    }

    pub fn open_ring(&self) {
        if self.ring().is_some_and(|(ring, _)| !ring.is_open()) {
            self.start_sequence();
        }
    }

    fn start_sequence(&self) {
        self.set_cursor(self.ring().and_then(|(ring, producer)| ring.start_sequence(producer)));
    }

    pub fn advance(&self) {
        self.set_cursor(self.ring().and_then(|(ring, producer)| ring.advance(producer)));
    }

    /// Gives a signal handler a ring of its own, since it can come between any two instructions of a probe. Gives the
    /// handler's depth, or 0 if the ring stays.
    pub fn enter_handler(&self) -> usize {
        let Some(open_handlers) = self.process().and_then(ProcessState::open_handlers) else { return 0 };
        open_handlers.fetch_add(1, Relaxed);
        if !self.rings[0].is_open() {
            return 0;
        }
        linux::without_signals(|| {
            let depth = self.depth.load(Relaxed);
            for (level, cursor) in [(depth, self.cursor.load(Relaxed)), (depth + 1, null_mut())] {
                let (holder, saved) = &self.interrupted[level % MAX_RINGS];
                holder.store(level, Relaxed);
                saved.store(cursor, Relaxed);
            }
            self.depth.store(depth + 1, Relaxed);
            self.start_sequence();
            depth + 1
        })
    }

    /// Goes back to the ring that a handler interrupted. `own_depth` is what [`Self::enter_handler`] gave.
    pub fn leave_handler(&self, own_depth: usize) {
        let Some(process) = self.process() else { return };
        if let Some(open_handlers) = process.open_handlers() {
            open_handlers.fetch_sub(1, Relaxed);
        }
        let Some(depth) = own_depth.checked_sub(1) else { return };
        linux::without_signals(|| match &self.interrupted[depth % MAX_RINGS] {
            (holder, saved) if holder.load(Relaxed) == depth => {
                self.depth.store(depth, Relaxed);
                self.cursor.store(saved.load(Relaxed), Relaxed);
            }
            _ => process.arena.report(Loss::NestedHandlers),
        });
    }

    /// In the child of a `fork`, puts new areas at the old addresses, which the thread may hold in its registers.
    pub fn renew(&self, thread: ThreadId) {
        let Some(process) = self.process() else { return };
        self.set_owner(thread);
        for (index, (area, _)) in self.images.iter().enumerate().filter(|(index, _)| self.has_entered(*index)) {
            self.map_slots(index, Some(area.load(Relaxed)));
        }
        if self.depth.load(Relaxed) > 0 {
            // The interrupted code may be halfway through an event.
            process.arena.report(Loss::ForkInHandler);
            self.rings.iter().for_each(Ring::disown);
        } else if self.rings[0].is_open() {
            self.rings.iter().for_each(Ring::close);
            self.start_sequence();
        }
    }

    /// In the child of a `fork`, frees the state of a thread that stayed in the parent.
    pub fn abandon(&self) {
        let images = self.process().map(ProcessState::images).unwrap_or_default();
        for ((area, _), image) in self.images.iter().zip(images).filter(|((area, _), _)| area.load(Relaxed) != 0) {
            // SAFETY: the only thread that used the area does not exist in this process.
            unsafe { linux::unmap(area.swap(0, Relaxed), (SLOTS_OFFSET + image.slots_size()).next_multiple_of(PAGE)) };
        }
        self.rings.iter().for_each(Ring::close);
        self.set_cursor(None);
        self.owner.set(0, 0);
    }
}
