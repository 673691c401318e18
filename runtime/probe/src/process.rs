//! What all images of one process share: the arena, the list of images, and the threads' states.
//!
//! This file and `thread_state.rs` use each other, since they describe one structure: a process lists its threads, and
//! a probe that has only its thread's state must reach the process from it.

use core::mem::offset_of;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize};

use spectrace_abi::ring::{EVENT_TAG, FIRST_EVENT};
use spectrace_abi::{DirectoryEntry, ImageArea, Loss, PAGE};

use crate::arena::{Area, Arena, ArenaFile};
use crate::image;
use crate::linux::{self, WipedFlag};
use crate::lock::Lock;
use crate::ring::Producer;
use crate::thread_state::{ThreadId, ThreadState};

/// The most images with probes that one process can record.
pub const MAX_IMAGES: usize = 256;
/// A new thread asks the kernel about each thread of one list, so many lists keep that cheap.
const THREAD_LISTS: usize = 512;
const SIGNATURE: u32 = u32::from_be_bytes(*b"SPTP");

/// The one state that every copy of the runtime in a process shares. The list of images changes only under `lock`, and
/// the rest only in the child of a `fork`, which has one thread.
#[repr(C)]
pub struct ProcessState {
    /// Clear in the child of a `fork` until it has areas of its own.
    is_original: WipedFlag,
    signature: AtomicU32,
    entry: AtomicU32,
    pid: AtomicU32,
    /// The recorder's, or 0 if this process cannot see it.
    collector_pid: AtomicU32,
    events_used: AtomicU32,
    image_count: AtomicU32,
    caches_thread_views: AtomicBool,
    has_rings: AtomicBool,
    lock: Lock,
    /// The first list has the first thread's state, whose pointer changes while the C library starts. The others have
    /// the rest, by a hash of their pointers. The C library gives a finished thread's pointer to a later one, which
    /// thus finds that state.
    thread_states: [AtomicPtr<ThreadState>; THREAD_LISTS],
    pub arena: Arena,
    images: [RegisteredImage; MAX_IMAGES],
}

/// An executable or a shared library that has joined the recording.
pub struct RegisteredImage {
    entry: AtomicU32,
    event_base: AtomicU32,
    flags: AtomicU32,
    slots_size: AtomicUsize,
    /// The place of its [`ImageArea`].
    address: AtomicUsize,
    offset: AtomicU64,
}

impl RegisteredImage {
    pub fn entry(&self) -> u32 {
        self.entry.load(Relaxed)
    }

    pub fn event_base(&self) -> u32 {
        self.event_base.load(Relaxed)
    }

    pub fn slots_size(&self) -> usize {
        self.slots_size.load(Relaxed)
    }

    fn area(&self) -> Area {
        Area { address: self.address.load(Relaxed), offset: self.offset.load(Relaxed), len: PAGE }
    }
}

impl ProcessState {
    /// Adds this image to the state that an earlier one made, or makes that state, and gives the image's index too.
    /// Gives `None` outside a recording.
    pub fn join() -> Option<(&'static Self, usize)> {
        let found = ArenaFile::open()?;
        // SAFETY: every field may be zero.
        let Some(new) = unsafe { linux::allocate::<Self>() }.filter(|new| new.arena.map_header(&found).is_some())
        else {
            found.report(Loss::NoAddressSpace);
            return None;
        };
        let has_arena_from_watcher = found.has_arena_from_watcher;
        // The process may have only one descriptor to spare.
        drop(found);
        let process = match Self::find(&new.arena) {
            Some(earlier) => {
                // SAFETY: nothing else knows of the new state, and the earlier one has its own mappings.
                unsafe {
                    new.arena.close();
                    linux::unmap(core::ptr::from_ref(new) as usize, size_of::<Self>());
                }
                earlier
            }
            None => {
                new.signature.store(SIGNATURE, Relaxed);
                new.events_used.store(FIRST_EVENT, Relaxed);
                new.is_original.wipe_on_fork();
                new.announce(0)?;
                new
            }
        };
        Some((process, process.lock.hold(|| process.add_this_image(has_arena_from_watcher))?))
    }

    /// Finds the state that another image of this process has made. An entry with this process's id may be from before
    /// an `exec`, or from another pid namespace. Its address then leads to no state that names the entry.
    fn find(arena: &Arena) -> Option<&'static Self> {
        let pid = linux::process_id();
        let follow = |link: u32| link.checked_sub(1).and_then(|index| Some((index, arena.entry(index)?)));
        // Acquire pairs with the update in `add_to_bucket`.
        let latest = follow(bucket(arena, pid).load(Acquire));
        let links = core::iter::successors(latest, |(_, entry)| follow(entry.previous.load(Relaxed)));
        let mut candidates = links.take(spectrace_abi::MAX_ENTRIES).filter(|(_, entry)| entry.pid.load(Relaxed) == pid);
        candidates.find_map(|(index, entry)| {
            let address = entry.address.load(Relaxed) as usize;
            let holds = |offset: usize, value: u32| linux::memory_holds(address.wrapping_add(offset), value);
            let is_ours = holds(offset_of!(Self, signature), SIGNATURE) && holds(offset_of!(Self, entry), index);
            // SAFETY: this very process stored the address, and the state is never freed.
            is_ours.then(|| unsafe { &*(address as *const Self) })
        })
    }

    /// Adds this process to the directory.
    fn announce(&self, open_handlers: u32) -> Option<()> {
        let (header, pid) = (self.arena.header(), linux::process_id());
        let is_foreign = linux::pid_namespace() != Some(header.pid_namespace.load(Relaxed));
        self.pid.store(pid, Relaxed);
        self.collector_pid.store(if is_foreign { 0 } else { header.collector_pid.load(Relaxed) }, Relaxed);
        self.is_original.set();
        let index = self.arena.add_entry(DirectoryEntry::PROCESS, |entry| {
            entry.pid.store(pid, Relaxed);
            entry.flags.store(if is_foreign { DirectoryEntry::HAS_FOREIGN_PID } else { 0 }, Relaxed);
            entry.open_handlers.store(open_handlers, Relaxed);
            entry.address.store(core::ptr::from_ref(self) as u64, Relaxed);
        })?;
        self.entry.store(index, Relaxed);
        self.add_to_bucket()
    }

    /// Lets libraries that are loaded later find this process's entry.
    fn add_to_bucket(&self) -> Option<()> {
        let previous = &self.arena.entry(self.entry_index())?.previous;
        // AcqRel pairs with the Acquire in `find`: the link is in place before the entry can be found.
        let _ = bucket(&self.arena, self.pid()).fetch_update(AcqRel, Acquire, |latest| {
            previous.store(latest, Relaxed);
            Some(self.entry_index() + 1)
        });
        Some(())
    }

    /// Makes the child of a fork server take that server's place, with its entries and its areas. What start-up ran is
    /// thus a part of the child's recording.
    pub fn replace_parent(&self) -> Option<()> {
        bucket(&self.arena, self.pid()).store(0, Relaxed);
        self.pid.store(linux::process_id(), Relaxed);
        self.is_original.set();
        self.arena.entry(self.entry_index())?.pid.store(self.pid(), Relaxed);
        states_in(&self.thread_states[0]).for_each(|state| state.set_owner(ThreadId::current(self)));
        self.add_to_bucket()
    }

    pub fn pid(&self) -> u32 {
        self.pid.load(Relaxed)
    }

    /// Whether this is the calling process's own state. It is not in a child that shares its parent's memory, nor in a
    /// copy.
    pub fn is_current(&self) -> bool {
        !self.is_copy() && self.pid() == linux::process_id()
    }

    /// Whether this is the child of a `fork` that still writes to its parent's areas.
    pub fn is_copy(&self) -> bool {
        !self.is_original.get()
    }

    pub fn mark_as_copy(&self) {
        self.is_original.clear();
    }

    pub fn as_producer(&self) -> Producer<'_> {
        Producer { arena: &self.arena, entry: self.entry_index(), collector_pid: self.collector_pid.load(Relaxed) }
    }

    pub fn entry_index(&self) -> u32 {
        self.entry.load(Relaxed)
    }

    pub fn open_handlers(&self) -> Option<&AtomicU32> {
        Some(&self.arena.entry(self.entry_index())?.open_handlers)
    }

    /// Whether some image's functions keep their thread's counters or ring at hand across their calls.
    pub fn caches_thread_views(&self) -> bool {
        self.caches_thread_views.load(Relaxed)
    }

    /// Notes that two threads may write to one thread state from now on. That can lose counts, but leaves no slot at
    /// zero that was marked. In a ring it can lose events.
    pub fn note_shared_thread_state(&self) {
        if let Some(entry) = self.arena.entry(self.entry_index()) {
            entry.flags.fetch_or(DirectoryEntry::SHARES_THREAD_STATES, Relaxed);
        }
        if self.has_rings.load(Relaxed) {
            self.arena.report(Loss::MixedTrace);
        }
    }

    pub fn images(&self) -> &[RegisteredImage] {
        // Acquire pairs with the Release in `add_this_image`.
        self.images.get(..self.image_count.load(Acquire) as usize).unwrap_or_default()
    }

    /// Gives the image's index. A library that is loaded again gets its old one, and so its old slots.
    fn add_this_image(&self, has_arena_from_watcher: bool) -> Option<usize> {
        // SAFETY: replaces nothing.
        let area = unsafe { self.arena.add_area(size_of::<ImageArea>(), None) }?;
        // SAFETY: the area is new, zero-filled and of the right size, and nothing else in the process knows of it.
        self.arena.require(unsafe { image::identify(area, has_arena_from_watcher) }, Loss::UnknownImage)?;
        self.caches_thread_views.fetch_or(image::caches_thread_views(), Relaxed);
        self.has_rings.fetch_or(image::wants_ring(), Relaxed);
        // SAFETY: this area and those of listed images are mapped.
        let stamp_of = |area: Area| unsafe { (*(area.address as *const ImageArea)).stamp };
        let index = match self.images().iter().position(|known| stamp_of(known.area()) == stamp_of(area)) {
            Some(index) => {
                // SAFETY: the area was never listed.
                unsafe { linux::unmap(area.address, area.len) };
                self.set_closed(index, false);
                index
            }
            None => self.add_new_image(area)?,
        };
        self.arena.entry(self.images.get(index)?.entry())?.loads.fetch_add(1, Relaxed);
        Some(index)
    }

    fn add_new_image(&self, area: Area) -> Option<usize> {
        let (index, slots_size, event_base) =
            (self.images().len(), image::slots().len(), self.events_used.load(Relaxed));
        let events_used = event_base as usize + slots_size;
        let image = self.images.get(index).filter(|_| events_used <= EVENT_TAG as usize);
        let image = self.arena.require(image, Loss::NoRoom)?;
        self.events_used.store(events_used as u32, Relaxed);
        image.event_base.store(event_base, Relaxed);
        image.flags.store(if image::writes_samples() { DirectoryEntry::WRITES_SAMPLES } else { 0 }, Relaxed);
        image.slots_size.store(slots_size, Relaxed);
        image.address.store(area.address, Relaxed);
        image.offset.store(area.offset, Relaxed);
        self.announce_image(image, 0)?;
        // Release pairs with the Acquire in `images`.
        self.image_count.store(index as u32 + 1, Release);
        Some(index)
    }

    fn announce_image(&self, image: &RegisteredImage, is_closed: u32) -> Option<()> {
        let entry = self.arena.add_entry(DirectoryEntry::IMAGE, |entry| {
            image.area().describe(entry, self.entry_index());
            entry.event_base.store(image.event_base(), Relaxed);
            entry.flags.store(image.flags.load(Relaxed), Relaxed);
            entry.is_closed.store(is_closed, Relaxed);
        })?;
        image.entry.store(entry, Relaxed);
        Some(())
    }

    /// Closes or reopens an image. It can be closed only if no other thread may still be in its code.
    pub fn set_closed(&self, image: usize, is_closed: bool) {
        let thread = ThreadId::current(self);
        let is_busy =
            || self.thread_states().any(|state| state.has_entered(image) && !state.is_of(thread) && state.is_in_use());
        if let Some(entry) = self.images().get(image).and_then(|image| self.arena.entry(image.entry())) {
            entry.is_closed.store(u32::from(is_closed && !is_busy()), Relaxed);
        }
    }

    fn thread_states(&self) -> impl Iterator<Item = &'static ThreadState> {
        self.thread_states.iter().flat_map(states_in)
    }

    /// Gives the state that the calling thread already has, or else that of a finished thread, or else a new one.
    pub fn thread_state_of(&'static self, thread: ThreadId) -> Option<&'static ThreadState> {
        let (first, hashed) = (&self.thread_states[0], &self.thread_states[1 + thread.hash() % (THREAD_LISTS - 1)]);
        let states = || states_in(first).chain(states_in(hashed));
        if let Some(state) = states().find(|state| state.is_of(thread)) {
            state.follow_pointer(thread);
            return Some(state);
        }
        // The one with this thread's pointer comes first, so that no two states ever have the same.
        let mut candidates = states().filter(|state| state.has_pointer_of(thread)).chain(states());
        if let Some(state) = candidates.find(|state| state.take_over(thread)) {
            return Some(state);
        }
        let state = self.arena.require(ThreadState::create(self, thread), Loss::NoAddressSpace)?;
        let list = if thread.id() == self.pid() { first } else { hashed };
        // Release pairs with the Acquire in `states_in`.
        let _ = list.fetch_update(Release, Relaxed, |head| {
            state.next.store(head, Relaxed);
            Some(core::ptr::from_ref(state).cast_mut())
        });
        Some(state)
    }

    /// Gives the child of a `fork` its own areas.
    pub fn separate_from_parent(&self) -> Option<()> {
        if linux::thread_id() != linux::process_id() {
            // A raw `fork` went unnoticed until the child had started threads, which may be using any thread state.
            self.note_shared_thread_state();
            return None;
        }
        self.announce(self.open_handlers()?.load(Relaxed))?;
        for image in self.images() {
            self.announce_image(image, self.arena.entry(image.entry())?.is_closed.load(Relaxed))?;
        }
        // The parent's thread ids mean nothing here.
        let thread = ThreadId::current(self);
        self.thread_states().for_each(
            |state| {
                if state.has_pointer_of(thread) { state.renew(thread) } else { state.abandon() }
            },
        );
        Some(())
    }
}

fn states_in(list: &AtomicPtr<ThreadState>) -> impl Iterator<Item = &'static ThreadState> {
    // SAFETY: thread states are never freed. Acquire pairs with the Release in `thread_state_of`.
    core::iter::successors(unsafe { list.load(Acquire).as_ref() }, |state| unsafe { state.next.load(Relaxed).as_ref() })
}

fn bucket(arena: &Arena, pid: u32) -> &AtomicU32 {
    let buckets = &arena.header().latest_process;
    &buckets[pid as usize % buckets.len()]
}
