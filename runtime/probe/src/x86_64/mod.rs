//! All that is particular to the processor.

pub mod segments;
mod trampolines;

use core::arch::asm;

use spectrace_abi::RUNTIME_CALL_MARK;

/// The numbers of system calls.
pub mod call {
    pub const READ: usize = 0;
    pub const WRITE: usize = 1;
    pub const OPEN: usize = 2;
    pub const CLOSE: usize = 3;
    pub const STAT: usize = 4;
    pub const MMAP: usize = 9;
    pub const MUNMAP: usize = 11;
    pub const BRK: usize = 12;
    pub const SIGACTION: usize = 13;
    pub const SIGPROCMASK: usize = 14;
    pub const PREAD: usize = 17;
    pub const PWRITE: usize = 18;
    pub const MREMAP: usize = 25;
    pub const MADVISE: usize = 28;
    pub const NANOSLEEP: usize = 35;
    pub const GETPID: usize = 39;
    pub const RECVMSG: usize = 47;
    pub const CLONE: usize = 56;
    pub const WAIT4: usize = 61;
    pub const KILL: usize = 62;
    pub const READLINK: usize = 89;
    pub const GETRLIMIT: usize = 97;
    pub const SETPGID: usize = 109;
    pub const SIGPENDING: usize = 127;
    pub const SIGTIMEDWAIT: usize = 128;
    pub const PRCTL: usize = 157;
    pub const ARCH_PRCTL: usize = 158;
    pub const GETTID: usize = 186;
    pub const FUTEX: usize = 202;
    pub const EXIT_GROUP: usize = 231;
    pub const TGKILL: usize = 234;
    pub const OPENAT: usize = 257;
    pub const SET_ROBUST_LIST: usize = 273;
    pub const GET_ROBUST_LIST: usize = 274;
    pub const DUP3: usize = 292;
    pub const PROCESS_VM_READV: usize = 310;
}

/// `struct stat`, as words.
pub mod stat {
    pub const WORDS: usize = 18;
    pub const INODE: usize = 1;
    pub const SIZE: usize = 6;
    pub const MODIFIED_SECONDS: usize = 11;
    pub const MODIFIED_NANOS: usize = 12;
}

/// Makes a system call, and gives its result or the error's number.
///
/// # Safety
/// The arguments must be valid for the call.
pub unsafe fn system_call<const N: usize>(number: usize, arguments: [usize; N]) -> Result<usize, usize> {
    let argument = |index: usize| arguments.get(index).copied().unwrap_or(0);
    let result: isize;
    // SAFETY: the kernel changes only these registers, and the caller vouches for the memory.
    unsafe {
        asm!("syscall", ".quad {}", const u64::from_le_bytes(RUNTIME_CALL_MARK),
            inlateout("rax") number => result, in("rdi") argument(0), in("rsi") argument(1),
            in("rdx") argument(2), in("r10") argument(3), in("r8") argument(4), in("r9") argument(5),
            out("rcx") _, out("r11") _, options(nostack));
    }
    if (-4095..0).contains(&result) { Err(result.unsigned_abs()) } else { Ok(result as usize) }
}

/// Fills bytes with zeros, without calling `memset`.
///
/// # Safety
/// The bytes must be writable.
pub unsafe fn clear(start: *mut u8, len: usize) {
    // SAFETY: as the caller vouches.
    unsafe { asm!("rep stosb", inout("rdi") start => _, inout("rcx") len => _, in("al") 0_u8, options(nostack)) };
}

pub fn trap() -> ! {
    // SAFETY: raises SIGILL and nothing else.
    unsafe { asm!("ud2", options(noreturn)) }
}

/// The address of a symbol of this image or, with `global`, of any. It is 0 if nothing defines the symbol. Stable Rust
/// has no weak references.
macro_rules! weak_address {
    ($symbol:literal) => {
        // gold leaves an undefined name to the loader, which takes it for the start of the image.
        Some(weak_address!($symbol, ".hidden ")).filter(|&it| it != weak_address!("__ehdr_start", ".hidden ")).unwrap_or(0)
    };
    (global $symbol:literal) => {
        weak_address!($symbol, ".weak ")
    };
    ($symbol:literal, $directive:literal) => {{
        let address: usize;
        // SAFETY: reads one entry of the global offset table.
        #[allow(unused_unsafe, reason = "some callers are in an unsafe block")]
        unsafe {
            core::arch::asm!(concat!(".weak ", $symbol), concat!($directive, $symbol),
                concat!("mov {}, [rip + ", $symbol, "@GOTPCREL]"), out(reg) address,
                options(nostack, pure, readonly, preserves_flags));
        }
        address
    }};
}
pub(crate) use weak_address;
