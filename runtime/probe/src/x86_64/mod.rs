//! All that is particular to the processor.

use core::arch::{asm, global_asm};

use spectrace_abi::PAGE;
use spectrace_abi::names::OWN_SEGMENT_MARK;

use crate::{entry_points, linux};

pub mod call {
    pub const READ: usize = 0;
    pub const OPEN: usize = 2;
    pub const CLOSE: usize = 3;
    pub const STAT: usize = 4;
    pub const MMAP: usize = 9;
    pub const MUNMAP: usize = 11;
    pub const SIGPROCMASK: usize = 14;
    pub const PREAD: usize = 17;
    pub const MREMAP: usize = 25;
    pub const MADVISE: usize = 28;
    pub const NANOSLEEP: usize = 35;
    pub const GETPID: usize = 39;
    pub const KILL: usize = 62;
    pub const GETRLIMIT: usize = 97;
    pub const ARCH_PRCTL: usize = 158;
    pub const GETTID: usize = 186;
    pub const FUTEX: usize = 202;
    pub const TGKILL: usize = 234;
    pub const OPENAT: usize = 257;
    pub const GET_ROBUST_LIST: usize = 274;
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

/// Gives the result, or the error's number.
///
/// # Safety
/// The arguments must be valid for the call.
pub unsafe fn system_call<const N: usize>(number: usize, arguments: [usize; N]) -> Result<usize, usize> {
    let argument = |index: usize| arguments.get(index).copied().unwrap_or(0);
    let result: isize;
    // SAFETY: the kernel changes only these registers, and the caller vouches for the memory.
    unsafe {
        asm!("syscall", inlateout("rax") number => result, in("rdi") argument(0), in("rsi") argument(1),
            in("rdx") argument(2), in("r10") argument(3), in("r8") argument(4), in("r9") argument(5),
            out("rcx") _, out("r11") _, options(nostack));
    }
    if (-4095..0).contains(&result) { Err(result.unsigned_abs()) } else { Ok(result as usize) }
}

/// Differs between any two live threads, and is the same in a `vfork` child as in its parent.
pub fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: the ABI keeps the thread pointer at `%fs:0`.
    unsafe { asm!("mov {}, fs:0", out(reg) pointer, options(nostack, readonly, preserves_flags)) };
    pointer
}

/// The same, or 0 where the thread has none yet and [`thread_pointer`] would crash.
pub fn ask_for_thread_pointer() -> usize {
    const ARCH_GET_FS: usize = 0x1003;
    let mut pointer = 0_usize;
    // SAFETY: the kernel writes one word.
    let asked = unsafe { system_call(call::ARCH_PRCTL, [ARCH_GET_FS, &raw mut pointer as usize]) };
    // Only a sandbox refuses, and that is set up long after the pointer.
    if asked.is_ok() { pointer } else { thread_pointer() }
}

/// Gives the thread pointer. A static program runs its ifunc resolvers before it has one, and a program without a C
/// library may never get one. Such a thread gets `len` bytes of thread-local storage, until it sets up its own.
pub fn provide_thread_pointer(len: usize) -> usize {
    const ARCH_SET_FS: usize = 0x1002;
    let pointer = ask_for_thread_pointer();
    if pointer != 0 {
        return pointer;
    }
    let len = len.next_multiple_of(PAGE);
    // No probe can run without it.
    let pointer = linux::map_zeros(len + PAGE).unwrap_or_else(|| trap()) + len;
    // SAFETY: the storage lies below the pointer, which leads to itself as the ABI wants. Nothing used the register.
    unsafe {
        (pointer as *mut usize).write(pointer);
        let _ = system_call(call::ARCH_PRCTL, [ARCH_SET_FS, pointer]);
    }
    pointer
}

/// Makes `%gs` add `distance` to every address of this thread's probes. A link is refused if other code sets that
/// register, so neither way here may look like such code.
pub fn set_segment(distance: usize) -> Option<()> {
    const AT_HWCAP2: u64 = 26;
    const HAS_FSGSBASE: u64 = 2;
    static ARCH_SET_GS: usize = 0x1001;
    // SAFETY: the call takes no pointer. The kernel refuses a negative distance, which only the instruction can set.
    if unsafe { system_call(call::ARCH_PRCTL, [(&raw const ARCH_SET_GS).read_volatile(), distance]) }.is_ok() {
        return Some(());
    }
    linux::auxiliary_value(AT_HWCAP2).filter(|features| features & HAS_FSGSBASE != 0)?;
    // SAFETY: the kernel allows the instruction, and the difference of two user addresses is canonical.
    unsafe {
        asm!(".quad {}", "wrgsbase {}", const u64::from_le_bytes(OWN_SEGMENT_MARK), in(reg) distance,
            options(nostack, preserves_flags));
    }
    Some(())
}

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

// A probe calls these from anywhere in a function, so they keep every register but for a result. The runtime is
// compiled without AVX, which leaves the upper halves of the vector registers alone.
global_asm!(
    r#"
    .macro preserving name, target, has_result=0
    .section .text.\name, "ax", @progbits
    .globl \name
    .type \name, @function
\name:
    push rbp
    mov rbp, rsp
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push \register
    .endr
    sub rsp, 512
    and rsp, -16
    fxsave64 [rsp]
    mov rdi, rax
    call \target
    .if \has_result
    mov [rbp - 8], rax
    .endif
    fxrstor64 [rsp]
    lea rsp, [rbp - 72]
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop \register
    .endr
    pop rbp
    ret
    .size \name, . - \name
    .endm

    preserving __spectrace_attach, {attach}
    preserving __spectrace_attach_executable, {attach_executable}
    preserving __spectrace_find_thread, {find_thread}, 1
    preserving __spectrace_advance, {advance}

    .section .tbss.__spectrace_thread, "awT", @nobits
    .globl __spectrace_thread
    .type __spectrace_thread, @tls_object
    .balign 8
__spectrace_thread:
    .zero {thread_size}
    .size __spectrace_thread, {thread_size}

    .section spectrace_link, "aR", @progbits
    .zero {link_size}

    .section .init_array.00000, "aw", @init_array
    .balign 8
    .quad {load}
    .section .fini_array.00000, "aw", @fini_array
    .balign 8
    .quad {unload}
    .text
    "#,
    attach = sym entry_points::attach,
    attach_executable = sym entry_points::attach_executable,
    find_thread = sym entry_points::find_thread,
    advance = sym entry_points::advance,
    load = sym entry_points::load,
    unload = sym entry_points::unload,
    link_size = const spectrace_abi::names::LINK_SECTION_SIZE,
    thread_size = const size_of::<spectrace_abi::ThreadView>(),
);
