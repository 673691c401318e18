//! The few services of Linux that the runtime uses.

use core::mem::MaybeUninit;

use spectrace_abi::{FileStamp, OWN_CALL};

use crate::x86_64::{call, stat, system_call};

unsafe extern "C" {
    safe fn getauxval(kind: usize) -> usize;
    safe fn pthread_atfork(before: usize, in_parent: usize, in_child: extern "C" fn()) -> i32;
}

const READ_WRITE: usize = 3;
const NO_SUCH_PROCESS: usize = 3;

/// For calls that take no pointer.
fn plain_call<const N: usize>(number: usize, arguments: [usize; N]) -> Result<usize, usize> {
    // SAFETY: the callers in this file pass only numbers.
    unsafe { system_call(number, arguments) }
}

pub fn auxiliary_value(kind: usize) -> usize {
    getauxval(kind)
}

pub fn on_fork(in_child: extern "C" fn()) -> Option<()> {
    (pthread_atfork(0, 0, in_child) == 0).then_some(())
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

/// The C library gives each thread a list of robust futexes. The kernel drops it before it wakes `pthread_join`,
/// whereas the thread itself lingers a little longer.
pub fn has_robust_list(tid: u32) -> bool {
    let (mut head, mut len) = (0_usize, 0_usize);
    // SAFETY: the kernel writes one word to each.
    let result =
        unsafe { system_call(call::GET_ROBUST_LIST, [tid as usize, &raw mut head as usize, &raw mut len as usize]) };
    result.is_ok() && head != 0
}

/// Random bytes that the kernel draws at each `exec`. The C library makes its guards from them, so they are mixed.
pub fn program_identity() -> u32 {
    const AT_RANDOM: usize = 25;
    // SAFETY: Linux always supplies these 16 bytes.
    let [low, high] = unsafe { (getauxval(AT_RANDOM) as *const [u64; 2]).read_unaligned() };
    (low.wrapping_mul(high | 1) >> 32) as u32
}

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

/// Runs `work` with no signal handler able to interrupt it.
pub fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    let set_mask = |mask: u64| {
        const SIG_SETMASK: usize = 2;
        let mut old = 0_u64;
        // SAFETY: the kernel reads one mask and writes another.
        let _ = unsafe {
            system_call(call::SIGPROCMASK, [SIG_SETMASK, &raw const mask as usize, &raw mut old as usize, 8])
        };
        old
    };
    let old = set_mask(u64::MAX);
    let result = work();
    set_mask(old);
    result
}

/// Zero-filled memory that is never freed.
///
/// # Safety
/// All zeros must be a valid `T`.
pub unsafe fn allocate<T>() -> Option<&'static T> {
    const PRIVATE_ANONYMOUS: usize = 0x22;
    let address = plain_call(call::MMAP, [0, size_of::<T>(), READ_WRITE, PRIVATE_ANONYMOUS, usize::MAX, 0]).ok()?;
    // SAFETY: the mapping is new, aligned to a page and large enough.
    Some(unsafe { &*(address as *const T) })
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

/// `path` must end with a zero.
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

pub struct File(usize);

impl File {
    /// `path` must end with a zero.
    pub fn open(path: &[u8], is_writable: bool) -> Option<Self> {
        const CLOSE_ON_EXEC: usize = 0o200_0000;
        let flags = CLOSE_ON_EXEC | if is_writable { 2 } else { 0 };
        // SAFETY: the kernel stops reading at the zero.
        unsafe { system_call(call::OPEN, [path.as_ptr() as usize, flags, 0, OWN_CALL as usize]) }.ok().map(Self)
    }

    pub fn map_shared(&self, len: usize) -> Option<usize> {
        const SHARED: usize = 1;
        plain_call(call::MMAP, [0, len, READ_WRITE, SHARED, self.0, 0]).ok()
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

impl Drop for File {
    fn drop(&mut self) {
        let _ = plain_call(call::CLOSE, [self.0]);
    }
}
