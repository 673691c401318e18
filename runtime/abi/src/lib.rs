//! The layouts that a probed program shares with its collector, and the names that it shares with the pass.
//!
//! All processes of one test write to one sparse file, the arena. It starts with a [`Directory`], which lists the
//! areas that follow. Every field is atomic, because neither side trusts the other to leave it alone.

#![no_std]

pub mod fork;
pub mod names;
pub mod owner;
pub mod ring;
pub mod values;

use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, AtomicUsize};

/// The size of a page. Every area starts at a multiple of it.
pub const PAGE: usize = 4096;
/// The first word of the header and of every area. A store that runs over a mapping destroys it.
pub const CANARY: u64 = u64::from_le_bytes(*b"SPTARENA");
/// The version of these layouts.
pub const VERSION: u32 = 3;
/// The size of the arena. Only the pages that a test touches take memory.
pub const ARENA_SIZE: u64 = 1 << 44;
/// The most entries that a directory can have.
pub const MAX_ENTRIES: usize = 1 << 18;
/// How far into their area slots start, which is after the canary's cache line.
pub const SLOTS_OFFSET: usize = 64;

/// An argument that a system call does not take, and that marks it as spectrace's own, so that a filter lets it pass.
pub const OWN_CALL: u32 = u32::from_be_bytes(*b"SPTR");
/// A no-op that follows each `syscall` instruction of the runtime, which tells its calls from the program's.
pub const RUNTIME_CALL_MARK: [u8; 8] = *b"\x0f\x1f\x84\0SPTC";

/// A process that cannot use its [`ArenaHandle`] turns to the watcher, whose filter no user, namespace or limit sheds.
///
/// It calls `openat` with an empty path and one of these as the mode. Where nobody watches, the call just fails.
pub mod request {
    /// Gives a descriptor of the arena.
    pub const ARENA: u64 = u32::from_be_bytes(*b"SPTA") as u64;
    /// The fifth argument is an address in an image. Fills in the [`crate::ImageArea`] whose offset is the sixth, and
    /// fails with [`DONE`].
    pub const IDENTIFY: u64 = u32::from_be_bytes(*b"SPTI") as u64;
    /// `EALREADY`. Success would look like a new descriptor to a tool such as valgrind.
    pub const DONE: i32 = 114;
}

/// Tells a process where its arena is: at `/proc/PID/fd/FD`.
///
/// It travels as the soft `RLIMIT_LOCKS`, which Linux inherits but no longer enforces. Unlike a variable or a
/// descriptor, that survives `env -i` and `closefrom`, and leaves the test's environment as it was.
#[derive(Clone, Copy)]
pub struct ArenaHandle {
    pub pid: u32,
    pub descriptor: u16,
    /// Below [`Self::GENERATIONS`]. The next test reuses the descriptor, and a process that has outlived its own test
    /// must not join that one.
    pub generation: u32,
}

impl ArenaHandle {
    /// How many tests can pass before a generation is used again.
    pub const GENERATIONS: u32 = 1 << 18;
    /// Linux's `PID_MAX_LIMIT`.
    const PIDS: u32 = 1 << 22;
    const TAG: u64 = 0x5c;

    /// Packs the handle. From the top, it has 8 bits of tag, 22 of process id, 18 of generation and 16 of descriptor.
    pub fn to_limit(self) -> u64 {
        Self::TAG << 56 | u64::from(self.pid) << 34 | u64::from(self.generation) << 16 | u64::from(self.descriptor)
    }

    /// Unpacks a handle, or gives `None` if the limit is an ordinary one.
    pub fn from_limit(limit: u64) -> Option<Self> {
        (limit >> 56 == Self::TAG).then_some(Self {
            pid: (limit >> 34) as u32 % Self::PIDS,
            generation: (limit >> 16) as u32 % Self::GENERATIONS,
            descriptor: limit as u16,
        })
    }
}

/// The start of the arena, which lists its areas.
#[repr(C)]
pub struct Directory {
    pub header: ArenaHeader,
    pub entries: [DirectoryEntry; MAX_ENTRIES],
}

/// What all processes share about the arena as a whole.
#[repr(C)]
pub struct ArenaHeader {
    /// These three keep their places in every version, so that a runtime of another one can say so.
    pub canary: AtomicU64,
    pub version: AtomicU32,
    /// A set of [`Loss`] bits.
    pub losses: AtomicU32,
    /// Where the next area starts.
    pub next_offset: AtomicU64,
    pub entry_count: AtomicU64,
    /// That of the [`ArenaHandle`] for this arena.
    pub generation: AtomicU32,
    pub collector_pid: AtomicU32,
    /// The inode of the collector's pid namespace.
    pub pid_namespace: AtomicU32,
    /// While this is 1, an executable that starts becomes a [fork server](fork).
    pub wants_fork_server: AtomicU32,
    /// Hash buckets by process id: one more than the index of the latest process's entry.
    pub latest_process: [AtomicU32; 244],
}

/// Why a process could not record all that it ran.
#[derive(Clone, Copy)]
pub enum Loss {
    OtherVersion = 1,
    /// A table was full.
    NoRoom = 2,
    CollectorStalled = 4,
    /// A binary could not find its own file.
    UnknownImage = 8,
    ForkInHandler = 16,
    /// A mapping failed.
    NoAddressSpace = 32,
    MixedTrace = 64,
    NestedHandlers = 128,
    BeforeRelocation = 256,
    SkippedReturns = 512,
}

/// One line of the directory. `kind` is stored last, with Release, and is 0 until then.
#[repr(C)]
pub struct DirectoryEntry {
    pub kind: AtomicU32,
    /// Images, slots and rings: the index of their process's entry.
    pub process: AtomicU32,
    /// Slots: the index of their image's entry.
    pub image: AtomicU32,
    /// Processes: the next link in the hash bucket.
    pub previous: AtomicU32,
    pub pid: AtomicU32,
    /// Processes: signal handlers that have not returned. What they interrupted was cut off.
    pub open_handlers: AtomicU32,
    /// Images: the event that stands for the first byte of their slots.
    pub event_base: AtomicU32,
    /// Images: 1 once every thread has left their code at a call or a return.
    pub is_closed: AtomicU32,
    /// The area, in the arena.
    pub offset: AtomicU64,
    pub len: AtomicU64,
    /// Images: how often the process has loaded it. One that it has from a `fork` starts at 0.
    pub loads: AtomicU32,
    /// Processes: a set of [`Self::HAS_FOREIGN_PID`] and [`Self::SHARES_THREAD_STATES`]. Images:
    /// [`Self::WRITES_SAMPLES`].
    pub flags: AtomicU32,
    /// Processes: where their private state is, so that all their libraries find the same.
    pub address: AtomicU64,
}

impl DirectoryEntry {
    /// The kind of a process's entry, which has no area.
    pub const PROCESS: u32 = 1;
    /// An executable or a shared library. Its area is an [`ImageArea`].
    pub const IMAGE: u32 = 2;
    /// One thread's flags and counters for one image.
    pub const SLOTS: u32 = 3;
    /// The trace of one thread or signal handler. Its area starts with a [`ring::RingHeader`].
    pub const RING: u32 = 4;

    /// The process may be in another pid namespace, so its id means nothing to the collector.
    pub const HAS_FOREIGN_PID: u32 = 1;
    /// Two threads or processes may have raced on one set of slots.
    pub const SHARES_THREAD_STATES: u32 = 2;
    /// The image has `values` probes.
    pub const WRITES_SAMPLES: u32 = 4;
}

/// Names an image's file as it was when it was loaded.
#[repr(C)]
pub struct ImageArea {
    pub canary: u64,
    pub stamp: FileStamp,
    /// Ends with a zero.
    pub path: [u8; PAGE - 32],
}

/// What tells one version of a file from another without reading it.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileStamp {
    pub inode: u64,
    pub size: u64,
    pub modified_nanos: u64,
}

/// A thread's view of one image. The probes read it as the thread-local [`names::THREAD`].
#[repr(C)]
pub struct ThreadView {
    /// Where the next event goes. Null until the thread is attached.
    pub cursor: AtomicPtr<*mut u32>,
    /// The address of the thread's slots, less the address of the image's slot section.
    pub distance: AtomicUsize,
    /// How many calls are open that would be tail calls but for their probes. See pass/src/ir/cpp/deep_tail_calls.cpp.
    pub depth: AtomicUsize,
    /// The stack pointer at the innermost of those.
    pub stack: AtomicUsize,
}

const _: () =
    assert!(size_of::<ArenaHeader>() == 1024 && size_of::<DirectoryEntry>() == 64 && size_of::<ImageArea>() == PAGE);
