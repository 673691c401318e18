//! The file that all processes of one test share with the collector.

use core::mem::offset_of;
use core::sync::atomic::Ordering::{Relaxed, Release};
use core::sync::atomic::{AtomicU64, AtomicUsize};

use spectrace_abi::{
    ARENA_SIZE, ArenaHandle, ArenaHeader, CANARY, Directory, DirectoryEntry, Loss, MAX_ENTRIES, PAGE, VERSION, request,
};

use crate::linux::{self, RawFile};

/// The directory is mapped in blocks of this size as they are needed, to spare a process's limit on address space.
const BLOCK_SIZE: usize = 16 * PAGE;

/// This process's mappings of the arena's directory.
pub struct Arena {
    /// The address of each block, or 0. The first starts with the header.
    blocks: [AtomicUsize; size_of::<Directory>().div_ceil(BLOCK_SIZE)],
    /// The limit that held the handle, since the program may change it.
    limit: AtomicU64,
}

/// A part of the arena, as this process has mapped it.
#[derive(Clone, Copy)]
pub struct Area {
    pub address: usize,
    pub offset: u64,
    pub len: usize,
}

/// An open descriptor of the arena.
pub struct ArenaFile {
    file: RawFile,
    limit: u64,
    generation: u32,
    /// The watcher gave it, since the handle was of no use.
    pub has_arena_from_watcher: bool,
}

impl ArenaFile {
    /// Opens the arena by its handle, or else through the watcher. Gives `None` outside a recording, and once the
    /// process's own test has ended.
    pub fn open() -> Option<Self> {
        Self::open_with(linux::file_lock_limit())
    }

    fn open_with(limit: u64) -> Option<Self> {
        let by_handle = ArenaHandle::from_limit(limit).and_then(|handle| {
            let found = Self::check(RawFile::open(&descriptor_path(handle), true)?, limit, false)?;
            (found.generation == handle.generation).then_some(found)
        });
        by_handle.or_else(|| Self::check(linux::ask_watcher(request::ARENA, 0, 0).ok()?, limit, true))
    }

    /// Checks that a file is an arena. In another pid namespace a handle can lead to any file, so nothing is mapped
    /// before its start has been read.
    fn check(file: RawFile, limit: u64, has_arena_from_watcher: bool) -> Option<Self> {
        let words: [u32; offset_of!(ArenaHeader, generation) / 4 + 1] = file.read_start()?;
        if u64::from(words[1]) << 32 | u64::from(words[0]) != CANARY {
            return None;
        }
        let found =
            Self { file, limit, generation: words[offset_of!(ArenaHeader, generation) / 4], has_arena_from_watcher };
        if words[offset_of!(ArenaHeader, version) / 4] != VERSION {
            found.report(Loss::OtherVersion);
            return None;
        }
        Some(found)
    }

    /// Reports a loss for a process that has no [`Arena`].
    pub fn report(&self, loss: Loss) {
        // SAFETY: the mapping replaces nothing, is large enough for a header, and is used only here.
        unsafe {
            let Some(address) = self.file.map_shared(0, PAGE, None) else { return };
            (*(address as *const ArenaHeader)).losses.fetch_or(loss as u32, Relaxed);
            linux::unmap(address, PAGE);
        }
    }
}

impl Arena {
    /// Maps the directory's first block. This must succeed before any other method is called.
    pub fn map_header(&self, found: &ArenaFile) -> Option<()> {
        // SAFETY: replaces nothing.
        self.blocks[0].store(unsafe { found.file.map_shared(0, BLOCK_SIZE, None) }?, Relaxed);
        self.limit.store(found.limit, Relaxed);
        Some(())
    }

    /// Unmaps the directory.
    ///
    /// # Safety
    /// Neither the header nor an entry may be used afterwards.
    pub unsafe fn close(&self) {
        for address in self.blocks.iter().map(|block| block.load(Relaxed)).filter(|&address| address != 0) {
            // SAFETY: as the caller vouches.
            unsafe { linux::unmap(address, BLOCK_SIZE) }
        }
    }

    pub fn header(&self) -> &ArenaHeader {
        // SAFETY: `map_header` has mapped enough, and every bit pattern is a valid header.
        unsafe { &*(self.blocks[0].load(Relaxed) as *const ArenaHeader) }
    }

    pub fn report(&self, loss: Loss) {
        self.header().losses.fetch_or(loss as u32, Relaxed);
    }

    /// Reports the loss if there is no value.
    pub fn require<T>(&self, value: Option<T>, loss: Loss) -> Option<T> {
        if value.is_none() {
            self.report(loss);
        }
        value
    }

    /// Gives an entry, and maps its block first if need be.
    pub fn entry(&self, index: u32) -> Option<&DirectoryEntry> {
        let offset = offset_of!(Directory, entries) + index as usize * size_of::<DirectoryEntry>();
        let block = self.blocks.get(offset / BLOCK_SIZE).filter(|_| (index as usize) < MAX_ENTRIES)?;
        if block.load(Relaxed) == 0 {
            // SAFETY: replaces nothing. If two threads map the block at once, either mapping will do.
            block.store(unsafe { self.map(offset - offset % BLOCK_SIZE, BLOCK_SIZE, None) }?, Relaxed);
        }
        // SAFETY: no entry crosses the end of a block, and every bit pattern is a valid one.
        Some(unsafe { &*((block.load(Relaxed) + offset % BLOCK_SIZE) as *const DirectoryEntry) })
    }

    /// Adds an entry, which the collector sees only once `fill` is done.
    pub fn add_entry(&self, kind: u32, fill: impl FnOnce(&DirectoryEntry)) -> Option<u32> {
        let index = self.header().entry_count.fetch_add(1, Relaxed);
        let index = self.require((index < MAX_ENTRIES as u64).then_some(index as u32), Loss::NoRoom)?;
        let entry = self.entry(index)?;
        fill(entry);
        // Release pairs with the Acquire in the collector's `Arena::entry`.
        entry.kind.store(kind, Release);
        Some(index)
    }

    /// Maps a new, zero-filled area and writes its canary.
    ///
    /// # Safety
    /// If `over` is given, it must be an area of the same length, which the new one replaces.
    pub unsafe fn add_area(&self, len: usize, over: Option<usize>) -> Option<Area> {
        let len = len.next_multiple_of(PAGE);
        let offset = self.header().next_offset.fetch_add(len as u64, Relaxed);
        self.require((offset <= ARENA_SIZE - len as u64).then_some(()), Loss::NoRoom)?;
        // SAFETY: as the caller vouches.
        let address = unsafe { self.map(offset as usize, len, over) }?;
        // SAFETY: the area is mapped and aligned to a page.
        unsafe { (address as *mut u64).write(CANARY) };
        Some(Area { address, offset, len })
    }

    /// Maps a part of the arena. Growing the header's mapping needs no descriptor and no access. But valgrind refuses
    /// it, and for a moment it takes address space for all that lies before `offset`. So the file is opened again if
    /// that fails.
    ///
    /// # Safety
    /// If `over` is given, the new mapping replaces what is there.
    unsafe fn map(&self, offset: usize, len: usize, over: Option<usize>) -> Option<usize> {
        let is_same = |found: &ArenaFile| found.generation == self.header().generation.load(Relaxed);
        let reopen = || ArenaFile::open_with(self.limit.load(Relaxed)).filter(is_same);
        // SAFETY: the first block is a shared mapping of the arena's start, and the caller vouches for `over`.
        let address = unsafe {
            linux::map_more(self.blocks[0].load(Relaxed), offset, len, over)
                .or_else(|| reopen()?.file.map_shared(offset, len, over))
        };
        self.require(address, Loss::NoAddressSpace)
    }
}

impl Area {
    /// Writes the area's place and its process into a directory entry.
    pub fn describe(self, entry: &DirectoryEntry, process: u32) {
        entry.process.store(process, Relaxed);
        entry.offset.store(self.offset, Relaxed);
        entry.len.store(self.len as u64, Relaxed);
    }
}

fn descriptor_path(handle: ArenaHandle) -> [u8; 32] {
    let mut path = *b"/proc/__________/fd/__________\0\0";
    for (field, mut number) in [(6..16, handle.pid), (20..30, handle.descriptor.into())] {
        // The kernel refuses leading zeros but not repeated slashes.
        for digit in path[field].iter_mut().rev() {
            *digit = if number == 0 { b'/' } else { b'0' + (number % 10) as u8 };
            number /= 10;
        }
    }
    path
}
