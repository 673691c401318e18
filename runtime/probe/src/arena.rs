//! The file that all processes of one test share with the collector.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use spectrace_abi::{ARENA_SIZE, CANARY, Entry, Header, Loss, PAGE, Ticket, VERSION};

use crate::linux::{self, File};

#[derive(Clone, Copy)]
pub struct Arena {
    pub header: &'static Header,
}

/// A part of the arena, as this process has mapped it.
#[derive(Clone, Copy)]
pub struct Area {
    pub address: usize,
    pub offset: u64,
    pub len: usize,
}

impl Arena {
    /// Gives `None` outside a recording, and once the process's own test has ended.
    pub fn open() -> Option<(Self, Ticket)> {
        let ticket = Ticket::from_limit(linux::file_lock_limit())?;
        let address = File::open(&descriptor_path(ticket), true)?.map_shared(size_of::<Header>())?;
        // SAFETY: the mapping is large enough, and every bit pattern is a valid header.
        let arena = Self { header: unsafe { &*(address as *const Header) } };
        // Acquire pairs with the Release in the collector's `Arena::new`.
        if arena.header.canary.load(Acquire) != CANARY {
            return None;
        }
        arena.require((arena.header.version.load(Relaxed) == VERSION).then_some(()), Loss::OtherVersion)?;
        if arena.header.generation.load(Relaxed) != ticket.generation {
            // SAFETY: this is the only handle.
            unsafe { arena.close() };
            return None;
        }
        Some((arena, ticket))
    }

    /// # Safety
    /// No other copy of this handle may be used afterwards.
    pub unsafe fn close(self) {
        // SAFETY: as the caller vouches.
        unsafe { linux::unmap(self.address(), size_of::<Header>()) }
    }

    fn address(self) -> usize {
        core::ptr::from_ref(self.header) as usize
    }

    pub fn report(self, loss: Loss) {
        self.header.losses.fetch_or(loss as u32, Relaxed);
    }

    /// Reports the loss if there is no value.
    pub fn require<T>(self, value: Option<T>, loss: Loss) -> Option<T> {
        if value.is_none() {
            self.report(loss);
        }
        value
    }

    pub fn entry(self, index: u32) -> Option<&'static Entry> {
        self.header.entries.get(index as usize)
    }

    /// Adds an entry, which the collector sees only once `fill` is done.
    pub fn add_entry(self, kind: u32, fill: impl FnOnce(&Entry)) -> Option<u32> {
        let index = self.header.entry_count.fetch_add(1, Relaxed);
        let entry = self.require(self.header.entries.get(index as usize), Loss::NoRoom)?;
        fill(entry);
        // Release pairs with the Acquire in the collector's `Arena::entry`.
        entry.kind.store(kind, Release);
        Some(index as u32)
    }

    /// Maps a new, zero-filled area and writes its canary.
    ///
    /// # Safety
    /// If `over` is given, it must be an area of the same length, which the new one replaces.
    pub unsafe fn add_area(self, len: usize, over: Option<usize>) -> Option<Area> {
        let len = len.next_multiple_of(PAGE);
        let offset = self.header.next_offset.fetch_add(len as u64, Relaxed);
        let fits = offset <= ARENA_SIZE - len as u64;
        // SAFETY: the header is a shared mapping of the arena's start, and the caller vouches for `over`.
        let address = fits.then(|| unsafe { linux::map_more(self.address(), offset as usize, len, over) }).flatten();
        let address = self.require(address, Loss::NoRoom)?;
        // SAFETY: the area is mapped and aligned to a page.
        unsafe { (address as *mut u64).write(CANARY) };
        Some(Area { address, offset, len })
    }
}

impl Area {
    pub fn describe(self, entry: &Entry, process: u32) {
        entry.process.store(process, Relaxed);
        entry.offset.store(self.offset, Relaxed);
        entry.len.store(self.len as u64, Relaxed);
    }
}

fn descriptor_path(ticket: Ticket) -> [u8; 32] {
    let mut path = *b"/proc/__________/fd/__________\0\0";
    for (field, mut number) in [(6..16, ticket.pid), (20..30, ticket.descriptor.into())] {
        // The kernel refuses leading zeros but not repeated slashes.
        for digit in path[field].iter_mut().rev() {
            *digit = if number == 0 { b'/' } else { b'0' + (number % 10) as u8 };
            number /= 10;
        }
    }
    path
}
