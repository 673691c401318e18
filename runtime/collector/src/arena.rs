//! The shared file, and checked access to its areas.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use memmap2::{MmapOptions, MmapRaw};
use rustix::fs::{FallocateFlags, MemfdFlags, SealFlags, SeekFrom, fallocate, fcntl_add_seals, memfd_create, seek};
use rustix::io::Errno;
use spectrace_abi::{
    ARENA_SIZE, ArenaHandle, ArenaHeader, CANARY, Directory, DirectoryEntry, MAX_ENTRIES, PAGE, VERSION,
};

/// The offset of the first area, after the directory.
pub const FIRST_AREA: u64 = size_of::<Directory>().next_multiple_of(PAGE) as u64;
/// No image has more slots than events can number.
const MAX_AREA: u64 = 1 << 32;

static NEXT_GENERATION: AtomicU32 = AtomicU32::new(0);

/// The collector's end of the file that one test's processes write to.
pub struct Arena {
    handle: ArenaHandle,
    file: Arc<File>,
    directory: MmapRaw,
}

impl Arena {
    pub fn new() -> io::Result<Self> {
        let file = File::from(memfd_create("spectrace", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
        file.set_len(ARENA_SIZE)?;
        // A test that could shorten the file could kill the collector with SIGBUS.
        fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::SEAL)?;
        let handle = ArenaHandle {
            pid: std::process::id(),
            descriptor: file.as_raw_fd().try_into().map_err(|_| Errno::MFILE)?,
            generation: NEXT_GENERATION.fetch_add(1, Relaxed) % ArenaHandle::GENERATIONS,
        };
        let directory = MmapOptions::new().len(size_of::<Directory>()).map_raw(&file)?;
        let arena = Self { handle, directory, file: Arc::new(file) };
        arena.header().version.store(VERSION, Relaxed);
        arena.header().generation.store(handle.generation, Relaxed);
        arena.header().collector_pid.store(handle.pid, Relaxed);
        let namespace = std::fs::metadata("/proc/self/ns/pid").map_or(0, |namespace| namespace.ino());
        arena.header().pid_namespace.store(namespace as u32, Relaxed);
        arena.header().next_offset.store(FIRST_AREA, Relaxed);
        // Last, because a process left over from another test may be looking already.
        arena.header().canary.store(CANARY, Release);
        Ok(arena)
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn shared_file(&self) -> Arc<File> {
        self.file.clone()
    }

    pub fn handle(&self) -> ArenaHandle {
        self.handle
    }

    fn directory(&self) -> &Directory {
        // SAFETY: the mapping is aligned and large enough, and a directory is all atomics.
        unsafe { &*self.directory.as_ptr().cast() }
    }

    pub fn header(&self) -> &ArenaHeader {
        &self.directory().header
    }

    pub fn entries(&self) -> &[DirectoryEntry] {
        &self.directory().entries
    }

    pub fn is_intact(&self) -> bool {
        self.header().canary.load(Relaxed) == CANARY && self.header().version.load(Relaxed) == VERSION
    }

    pub fn entry_count(&self) -> usize {
        if self.is_intact() { self.header().entry_count.load(Relaxed).min(MAX_ENTRIES as u64) as usize } else { 0 }
    }

    /// Gives the entry and its kind, once it is filled in.
    pub fn entry(&self, index: usize) -> Option<(u32, &DirectoryEntry)> {
        let entry = self.entries().get(index)?;
        // Acquire pairs with the Release in the probe's `Arena::add_entry`.
        Some((entry.kind.load(Acquire), entry)).filter(|(kind, _)| *kind != 0)
    }

    /// Gives the entry's area, if it lies in the arena and its canary is whole.
    pub fn area(&self, entry: &DirectoryEntry) -> Option<Range<u64>> {
        let (offset, len) = (entry.offset.load(Relaxed), entry.len.load(Relaxed));
        let is_in_range = (PAGE as u64..=MAX_AREA).contains(&len) && (FIRST_AREA..=ARENA_SIZE - len).contains(&offset);
        let mut canary = [0; 8];
        let is_whole =
            is_in_range && self.file.read_exact_at(&mut canary, offset).is_ok() && canary == CANARY.to_le_bytes();
        (is_whole && (offset | len).is_multiple_of(PAGE as u64)).then(|| offset..offset + len)
    }

    /// Gives `visit` each word that is not zero, with its offset in the area.
    pub fn read_words(&self, area: &Range<u64>, mut visit: impl FnMut(u64, u64)) -> io::Result<()> {
        self.read_pages(area, |start, bytes| {
            let words = bytes.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
            for (index, word) in words.enumerate().filter(|(_, word)| *word != 0) {
                visit(start - area.start + 8 * index as u64, word);
            }
        })
    }

    /// Gives `visit` each run of pages that were touched, with its offset in the arena. The others cost nothing, so the
    /// time follows what the test ran and not the size of the program.
    pub fn read_pages(&self, range: &Range<u64>, mut visit: impl FnMut(u64, &[u8])) -> io::Result<()> {
        let (mut buffer, mut next) = (Vec::new(), range.start);
        while next < range.end
            && let Some(start) = seek(&self.file, SeekFrom::Data(next)).ok().filter(|&start| start < range.end)
        {
            next = seek(&self.file, SeekFrom::Hole(start))?.min(range.end).min(start + (1 << 20));
            buffer.resize((next - start) as usize, 0);
            self.file.read_exact_at(&mut buffer, start)?;
            visit(start, &buffer);
        }
        Ok(())
    }

    /// Gives the area's memory back to the system, which leaves zeros.
    pub fn release(&self, area: &Range<u64>) -> io::Result<()> {
        // Most ranges are empty already, and to check that is far quicker than to punch a hole.
        let next_data = seek(&self.file, SeekFrom::Data(area.start));
        if next_data.map_or_else(|error| error == Errno::NXIO, |data| data >= area.end) {
            return Ok(());
        }
        let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        Ok(fallocate(&self.file, flags, area.start, area.end - area.start)?)
    }
}
