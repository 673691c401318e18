//! The few services of Linux that the runtime uses.

use core::mem::MaybeUninit;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use spectrace_abi::{FileStamp, OWN_CALL, PAGE};

use crate::x86_64::{call, stat, system_call, weak_address};

const CLOSE_ON_EXEC: usize = 0o200_0000;
const READ_WRITE: usize = 3;
const NO_SUCH_PROCESS: usize = 3;

/// Makes a system call that takes no pointer.
pub fn plain_call<const N: usize>(number: usize, arguments: [usize; N]) -> Result<usize, usize> {
    // SAFETY: the callers pass only numbers.
    unsafe { system_call(number, arguments) }
}

/// Reads a value that the kernel gave the program when it started.
pub fn auxiliary_value(kind: u64) -> Option<u64> {
    let (mut pair, mut len) = (0_u128, 0);
    RawFile::open(b"/proc/self/auxv\0", false)?.scan(|byte| {
        (pair, len) = (pair >> 8 | u128::from(byte) << 120, len + 1);
        (len % 16 == 0 && pair as u64 == kind).then_some((pair >> 64) as u64)
    })
}

/// Has glibc call `in_child` after each `fork`, for as long as this image is loaded. With another C library, or none,
/// the child is noticed by a [`WipedFlag`].
pub fn on_fork(in_child: extern "C" fn()) -> Option<()> {
    type Register = extern "C" fn(before: usize, in_parent: usize, in_child: extern "C" fn(), image: usize) -> i32;
    // SAFETY: that is the function's signature in the Linux Standard Base, and null stands for `None`.
    let register =
        unsafe { core::mem::transmute::<usize, Option<Register>>(weak_address!(global "__register_atfork")) };
    // SAFETY: the start files define it as a pointer.
    let image = unsafe { (weak_address!("__dso_handle") as *const usize).as_ref() };
    register.zip(image).is_none_or(|(register, &image)| register(0, 0, in_child, image) == 0).then_some(())
}

/// A flag with a page to itself, so that the kernel can clear it in the child of any `fork`.
#[repr(C, align(4096))]
pub struct WipedFlag(AtomicBool);

impl WipedFlag {
    pub const fn new() -> Self {
        Self(AtomicBool::new(false))
    }

    pub fn wipe_on_fork(&self) {
        const MADV_WIPEONFORK: usize = 18;
        // SAFETY: the page holds only the flag, which may be zero.
        let _ = unsafe { system_call(call::MADVISE, [core::ptr::from_ref(self) as usize, PAGE, MADV_WIPEONFORK]) };
    }

    pub fn get(&self) -> bool {
        self.0.load(Relaxed)
    }

    pub fn set(&self) {
        self.0.store(true, Relaxed);
    }

    pub fn clear(&self) {
        self.0.store(false, Relaxed);
    }
}

/// Whether the word at an address that may not be readable has this value.
pub fn memory_holds(address: usize, value: u32) -> bool {
    const COMPARE_AND_REQUEUE_PRIVATE: usize = 4 | 128;
    let arguments = [address, COMPARE_AND_REQUEUE_PRIVATE, 0, 0, address, value as usize];
    // SAFETY: the kernel checks the address, compares the word, and wakes and moves no waiter.
    unsafe { system_call(call::FUTEX, arguments) }.is_ok()
}

/// Copies from an address of this process that may not be readable.
///
/// # Safety
/// The bytes at `to` must be writable.
pub unsafe fn read_memory(pid: u32, to: usize, from: usize, len: usize) -> Option<()> {
    let (local, remote) = ([to, len], [from, len]);
    let arguments = [pid as usize, local.as_ptr() as usize, 1, remote.as_ptr() as usize, 1];
    // SAFETY: both lists have one whole entry, and the kernel checks the source.
    (unsafe { system_call(call::PROCESS_VM_READV, arguments) } == Ok(len)).then_some(())
}

pub fn process_id() -> u32 {
    plain_call(call::GETPID, []).unwrap_or(0) as u32
}

pub fn thread_id() -> u32 {
    plain_call(call::GETTID, []).unwrap_or(0) as u32
}

pub fn process_exists(pid: u32) -> bool {
    plain_call(call::KILL, [pid as usize, 0]) != Err(NO_SUCH_PROCESS)
}

pub fn thread_exists(pid: u32, tid: u32) -> bool {
    plain_call(call::TGKILL, [pid as usize, tid as usize, 0]) != Err(NO_SUCH_PROCESS)
}

/// Whether a thread still has its robust list. The C library gives each thread a list of robust futexes. The kernel
/// drops it before it wakes `pthread_join`, whereas the thread itself lingers a little longer.
pub fn has_robust_list(tid: u32) -> bool {
    robust_list(tid)[0] != 0
}

/// Gives the address and the size of the head of a thread's robust list, or zeros.
pub fn robust_list(tid: u32) -> [usize; 2] {
    let (mut head, mut len) = (0_usize, 0_usize);
    // SAFETY: the kernel writes one word to each.
    let _ =
        unsafe { system_call(call::GET_ROBUST_LIST, [tid as usize, &raw mut head as usize, &raw mut len as usize]) };
    [head, len]
}

/// Gives the inode that stands for this process's pid namespace.
pub fn pid_namespace() -> Option<u32> {
    Some(file_stamp(b"/proc/self/ns/pid\0")?.inode as u32)
}

/// Makes one of [`spectrace_abi::request`]. Gives the descriptor that comes back, or the error's number.
pub fn ask_watcher(request: u64, address: usize, offset: u64) -> Result<RawFile, usize> {
    const WORKING_DIRECTORY: usize = -100_isize as usize;
    let (path, request, offset) = (c"".as_ptr() as usize, request as usize, offset as usize);
    // SAFETY: the kernel reads only the empty path.
    unsafe { system_call(call::OPENAT, [WORKING_DIRECTORY, path, CLOSE_ON_EXEC, request, address, offset]) }
        .map(RawFile)
}

/// Reads the soft `RLIMIT_LOCKS`, which carries the arena's handle.
pub fn file_lock_limit() -> u64 {
    const RLIMIT_LOCKS: usize = 10;
    let mut limits = [0_u64; 2];
    // SAFETY: the kernel writes two words.
    let _ = unsafe { system_call(call::GETRLIMIT, [RLIMIT_LOCKS, limits.as_mut_ptr() as usize]) };
    limits[0]
}

pub fn sleep_micros(micros: usize) {
    let time = [0, micros * 1000];
    // SAFETY: the kernel reads one `timespec`.
    let _ = unsafe { system_call(call::NANOSLEEP, [time.as_ptr() as usize, 0]) };
}

/// Blocks the signals of the mask and no others, and gives the mask that held before.
pub fn swap_signal_mask(mask: u64) -> u64 {
    const SIG_SETMASK: usize = 2;
    let mut old = 0_u64;
    // SAFETY: the kernel reads one mask and writes another.
    let _ =
        unsafe { system_call(call::SIGPROCMASK, [SIG_SETMASK, &raw const mask as usize, &raw mut old as usize, 8]) };
    old
}

/// Runs `work` with no signal handler able to interrupt it.
pub fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    let old = swap_signal_mask(u64::MAX);
    let result = work();
    swap_signal_mask(old);
    result
}

/// Allocates zero-filled memory that is never freed.
///
/// # Safety
/// All zeros must be a valid `T`.
pub unsafe fn allocate<T>() -> Option<&'static T> {
    // SAFETY: the mapping is new, aligned to a page and large enough.
    Some(unsafe { &*(map_zeros(size_of::<T>())? as *const T) })
}

pub fn map_zeros(len: usize) -> Option<usize> {
    const PRIVATE_ANONYMOUS: usize = 0x22;
    plain_call(call::MMAP, [0, len, READ_WRITE, PRIVATE_ANONYMOUS, usize::MAX, 0]).ok()
}

/// # Safety
/// Nothing may use the range afterwards.
pub unsafe fn unmap(address: usize, len: usize) {
    // SAFETY: as the caller vouches.
    let _ = unsafe { system_call(call::MUNMAP, [address, len]) };
}

/// Maps another part of the file whose start is mapped at `start`, with no need of a descriptor.
///
/// # Safety
/// `start` must be a shared mapping. If `over` is given, the new mapping replaces what is there.
pub unsafe fn map_more(start: usize, offset: usize, len: usize, over: Option<usize>) -> Option<usize> {
    const MAY_MOVE: usize = 1;
    const FIXED: usize = 2;
    // SAFETY: an old size of 0 makes a second mapping of the same file, which only this function knows of.
    unsafe {
        let copy = system_call(call::MREMAP, [start, 0, offset.checked_add(len)?, MAY_MOVE]).ok()?;
        unmap(copy, offset);
        match over {
            Some(target) => system_call(call::MREMAP, [copy + offset, len, len, MAY_MOVE | FIXED, target]).ok(),
            None => Some(copy + offset),
        }
    }
}

/// Reads the stamp of a file, whose `path` must end with a zero.
pub fn file_stamp(path: &[u8]) -> Option<FileStamp> {
    let mut status = MaybeUninit::<[u64; stat::WORDS]>::uninit();
    // SAFETY: the kernel stops reading at the zero, and fills in all of `status` if it succeeds.
    let status = unsafe {
        system_call(call::STAT, [path.as_ptr() as usize, status.as_mut_ptr() as usize, 0, OWN_CALL as usize]).ok()?;
        status.assume_init_ref()
    };
    let modified_nanos =
        status[stat::MODIFIED_SECONDS].wrapping_mul(1_000_000_000).wrapping_add(status[stat::MODIFIED_NANOS]);
    Some(FileStamp { inode: status[stat::INODE], size: status[stat::SIZE], modified_nanos })
}

/// Reads where a link leads, if that fits. `path` must end with a zero, and `target` gets none.
pub fn read_link(path: &[u8], target: &mut [u8]) -> Option<()> {
    let arguments = [path.as_ptr() as usize, target.as_mut_ptr() as usize, target.len(), OWN_CALL as usize];
    // SAFETY: the kernel stops reading at the zero, and writes only to `target`.
    unsafe { system_call(call::READLINK, arguments) }.is_ok_and(|len| len < target.len()).then_some(())
}

/// Writes a word of this process's memory, even if its page is read-only.
///
/// # Safety
/// The program must be able to go on with the new word.
pub unsafe fn overwrite(address: usize, word: usize) -> Option<()> {
    let memory = RawFile::open(b"/proc/self/mem\0", true)?;
    // SAFETY: the kernel reads one word, and the caller vouches for its place.
    let written =
        unsafe { system_call(call::PWRITE, [memory.0, &raw const word as usize, size_of::<usize>(), address]) };
    (written == Ok(size_of::<usize>())).then_some(())
}

/// A descriptor, which is closed when it is dropped.
pub struct RawFile(usize);

impl RawFile {
    /// Opens a file, whose `path` must end with a zero.
    pub fn open(path: &[u8], is_writable: bool) -> Option<Self> {
        // The file may turn out to be a terminal or a pipe.
        const NO_TERMINAL_NO_WAIT: usize = 0o400 | 0o4000;
        let flags = CLOSE_ON_EXEC | NO_TERMINAL_NO_WAIT | if is_writable { 2 } else { 0 };
        // SAFETY: the kernel stops reading at the zero.
        unsafe { system_call(call::OPEN, [path.as_ptr() as usize, flags, 0, OWN_CALL as usize]) }.ok().map(Self)
    }

    /// # Safety
    /// If `over` is given, the new mapping replaces what is there.
    pub unsafe fn map_shared(&self, offset: usize, len: usize, over: Option<usize>) -> Option<usize> {
        const SHARED: usize = 1;
        const FIXED: usize = 0x10;
        let (address, flags) = over.map_or((0, SHARED), |address| (address, SHARED | FIXED));
        // SAFETY: as the caller vouches.
        unsafe { system_call(call::MMAP, [address, len, READ_WRITE, flags, self.0, offset]) }.ok()
    }

    pub fn read_start<const N: usize>(&self) -> Option<[u32; N]> {
        let mut words = MaybeUninit::<[u32; N]>::uninit();
        // SAFETY: the kernel fills in as many bytes as it says.
        unsafe {
            let len = system_call(call::PREAD, [self.0, words.as_mut_ptr() as usize, 4 * N, 0]);
            (len == Ok(4 * N)).then(|| words.assume_init())
        }
    }

    /// Gives each byte to `visit` until it has a result.
    pub fn scan<T>(&self, mut visit: impl FnMut(u8) -> Option<T>) -> Option<T> {
        let mut buffer = MaybeUninit::<[u8; 512]>::uninit();
        loop {
            // SAFETY: the kernel fills in the first `len` bytes.
            let bytes = unsafe {
                let len = system_call(call::READ, [self.0, buffer.as_mut_ptr() as usize, size_of_val(&buffer)]).ok()?;
                core::slice::from_raw_parts(buffer.as_ptr().cast::<u8>(), len)
            };
            bytes.first()?;
            if let Some(result) = bytes.iter().find_map(|&byte| visit(byte)) {
                return Some(result);
            }
        }
    }
}

impl Drop for RawFile {
    fn drop(&mut self) {
        let _ = plain_call(call::CLOSE, [self.0]);
    }
}
