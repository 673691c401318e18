//! The segment registers: `%fs` holds the thread pointer, and `%gs` leads probes to their thread's slots.

use core::arch::asm;

use spectrace_abi::PAGE;
use spectrace_abi::names::OWN_SEGMENT_MARK;

use super::{call, system_call, trap};
use crate::linux;

/// Reads the thread pointer. It differs between any two live threads, and is the same in a `vfork` child as in its
/// parent.
pub fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: the ABI keeps the thread pointer at `%fs:0`.
    unsafe { asm!("mov {}, fs:0", out(reg) pointer, options(nostack, readonly, preserves_flags)) };
    pointer
}

/// Asks the kernel for the thread pointer. Gives 0 where the thread has none yet and [`thread_pointer`] would crash.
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
