//! What all images of one process share: the arena, the list of images, and the threads' lanes.

use core::cell::Cell;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU32};

use spectrace_abi::ring::FIRST_EVENT;
use spectrace_abi::{Entry, ImageArea, Loss};

use crate::arena::{Area, Arena};
use crate::lane::Lane;
use crate::{image, linux};

pub const MAX_IMAGES: usize = 256;

/// The cells change only while an image is being loaded, under the loader's lock, and in the child of a `fork`.
#[repr(C)]
pub struct Process {
    arena: Cell<Option<Arena>>,
    pub pid: Cell<u32>,
    pub collector_pid: Cell<u32>,
    entry: Cell<u32>,
    events_used: Cell<u32>,
    image_count: AtomicU32,
    lanes: AtomicPtr<Lane>,
    images: [Cell<Image>; MAX_IMAGES],
}

#[derive(Clone, Copy)]
pub struct Image {
    pub entry: u32,
    pub event_base: u32,
    pub slots_size: usize,
    area: Area,
}

impl Process {
    /// Finds the state that an earlier image made, or makes it. Gives `None` outside a recording.
    pub fn join() -> Option<&'static Self> {
        let (arena, ticket) = Arena::open()?;
        if let Some(process) = Self::find(arena) {
            // SAFETY: the process has its own mapping of the header.
            unsafe { arena.close() };
            return Some(process);
        }
        // SAFETY: every field may be zero.
        let process = arena.require(unsafe { linux::allocate::<Self>() }, Loss::NoRoom)?;
        process.arena.set(Some(arena));
        process.collector_pid.set(ticket.pid);
        process.events_used.set(FIRST_EVENT);
        process.announce(0)?;
        Some(process)
    }

    fn find(arena: Arena) -> Option<&'static Self> {
        let (pid, identity) = (linux::process_id(), linux::program_identity());
        // Acquire pairs with the swap in `announce`.
        let latest = bucket(arena, pid).load(Acquire);
        let links = core::iter::successors(arena.entry(latest.wrapping_sub(1)), |entry| {
            arena.entry(entry.previous.load(Relaxed).wrapping_sub(1))
        });
        let mut links = links.take(spectrace_abi::MAX_ENTRIES);
        let entry = links.find(|entry| entry.pid.load(Relaxed) == pid && entry.identity.load(Relaxed) == identity)?;
        // SAFETY: this very process stored the address, and the state is never freed.
        unsafe { (entry.address.load(Relaxed) as *const Self).as_ref() }
    }

    fn announce(&self, open_handlers: u32) -> Option<()> {
        let (arena, pid) = (self.arena(), linux::process_id());
        self.pid.set(pid);
        let index = arena.add_entry(Entry::PROCESS, |entry| {
            entry.pid.store(pid, Relaxed);
            entry.open_handlers.store(open_handlers, Relaxed);
            entry.identity.store(linux::program_identity(), Relaxed);
            entry.address.store(core::ptr::from_ref(self) as u64, Relaxed);
        })?;
        self.entry.set(index);
        let previous = &arena.entry(index)?.previous;
        // AcqRel pairs with the Acquire in `find`: the link is in place before the entry can be found.
        let _ = bucket(arena, pid).fetch_update(AcqRel, Acquire, |latest| {
            previous.store(latest, Relaxed);
            Some(index + 1)
        });
        Some(())
    }

    pub fn arena(&self) -> Arena {
        // SAFETY: `join` sets it before it gives the process to anyone.
        unsafe { self.arena.get().unwrap_unchecked() }
    }

    pub fn entry_index(&self) -> u32 {
        self.entry.get()
    }

    pub fn open_handlers(&self) -> Option<&'static AtomicU32> {
        Some(&self.arena().entry(self.entry.get())?.open_handlers)
    }

    pub fn images(&self) -> &[Cell<Image>] {
        // Acquire pairs with the Release in `add_this_image`.
        self.images.get(..self.image_count.load(Acquire) as usize).unwrap_or_default()
    }

    /// Gives the image's index. A library that is loaded again gets its old one, and so its old slots.
    pub fn add_this_image(&self) -> Option<usize> {
        let arena = self.arena();
        // SAFETY: the area is new, zero-filled and of the right size, and nothing else in the process knows of it.
        let (area, file) = unsafe {
            let area = arena.add_area(size_of::<ImageArea>(), None)?;
            (area, &mut *(area.address as *mut ImageArea))
        };
        arena.require(image::identify(file), Loss::UnknownImage)?;
        // SAFETY: the areas of listed images stay mapped.
        let stamp_of = |image: Image| unsafe { (*(image.area.address as *const ImageArea)).stamp };
        if let Some(index) = self.images().iter().position(|known| stamp_of(known.get()) == file.stamp) {
            // SAFETY: the area was never listed.
            unsafe { linux::unmap(area.address, area.len) };
            self.set_closed(index, false);
            arena.entry(self.images.get(index)?.get().entry)?.loads.fetch_add(1, Relaxed);
            return Some(index);
        }

        let (index, slots_size, event_base) = (self.images().len(), image::slots().len(), self.events_used.get());
        // The words with the top bit set are those of samples.
        let events_used = i32::try_from(event_base as usize + slots_size).ok().map(i32::cast_unsigned);
        let (cell, events_used) = arena.require(self.images.get(index).zip(events_used), Loss::NoRoom)?;
        self.events_used.set(events_used);
        cell.set(Image { entry: 0, event_base, slots_size, area });
        self.announce_image(cell, 0)?;
        arena.entry(cell.get().entry)?.loads.fetch_add(1, Relaxed);
        // Release pairs with the Acquire in `images`.
        self.image_count.store(index as u32 + 1, Release);
        Some(index)
    }

    fn announce_image(&self, cell: &Cell<Image>, is_closed: u32) -> Option<()> {
        let image = cell.get();
        let entry = self.arena().add_entry(Entry::IMAGE, |entry| {
            image.area.describe(entry, self.entry.get());
            entry.event_base.store(image.event_base, Relaxed);
            entry.is_closed.store(is_closed, Relaxed);
        })?;
        cell.set(Image { entry, ..image });
        Some(())
    }

    /// An image can be closed only if no other thread may still be in its code.
    pub fn set_closed(&self, image: usize, is_closed: bool) {
        let is_busy = || self.lanes().any(|lane| lane.has_entered(image) && !lane.is_mine() && lane.is_in_use());
        if let Some(entry) = self.images().get(image).and_then(|image| self.arena().entry(image.get().entry)) {
            entry.is_closed.store(u32::from(is_closed && !is_busy()), Relaxed);
        }
    }

    pub fn lanes(&self) -> impl Iterator<Item = &'static Lane> {
        // SAFETY: lanes are never freed. Acquire pairs with the Release in `lane_of_this_thread`.
        core::iter::successors(unsafe { self.lanes.load(Acquire).as_ref() }, |lane| unsafe { lane.next.get().as_ref() })
    }

    /// The lane that this thread has from another image, or else that of a finished thread, or else a new one.
    pub fn lane_of_this_thread(&'static self) -> Option<&'static Lane> {
        if let Some(lane) =
            self.lanes().find(|lane| lane.is_mine()).or_else(|| self.lanes().find(|lane| lane.take_over()))
        {
            return Some(lane);
        }
        let lane = self.arena().require(Lane::create(self), Loss::NoRoom)?;
        // Release pairs with the Acquire in `lanes`.
        let _ = self.lanes.fetch_update(Release, Relaxed, |first| {
            lane.next.set(first);
            Some(core::ptr::from_ref(lane).cast_mut())
        });
        Some(lane)
    }

    /// Gives the child of a `fork` its own areas. Every image calls this, and only the first call does anything.
    pub fn separate_from_parent(&self) -> Option<()> {
        if self.pid.get() == linux::process_id() {
            return None;
        }
        // The parent's thread ids mean nothing here, so the lane is found before the process id changes.
        let mine = self.lanes().find(|lane| lane.is_mine()).or_else(|| self.lanes().find(|lane| lane.has_my_pointer()));
        self.announce(self.open_handlers()?.load(Relaxed))?;
        for image in self.images() {
            self.announce_image(image, self.arena().entry(image.get().entry)?.is_closed.load(Relaxed))?;
        }
        for lane in self.lanes() {
            if mine.is_some_and(|mine| core::ptr::eq(mine, lane)) { lane.renew() } else { lane.abandon() }
        }
        Some(())
    }
}

fn bucket(arena: Arena, pid: u32) -> &'static AtomicU32 {
    let buckets = &arena.header.latest_process;
    &buckets[pid as usize % buckets.len()]
}
