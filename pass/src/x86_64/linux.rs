//! The numbers and instructions by which Linux on x86-64 takes system calls.

/// The mnemonic of the instruction that makes one.
pub const SYSCALL_INSTRUCTION: &str = "syscall";
pub const CLONE: u64 = 56;
/// The numbers of `clone`, `fork` and `clone3`.
pub const FORKS: [u64; 3] = [CLONE, 57, 435];
pub const ARCH_PRCTL: u64 = 158;
/// The requests of `arch_prctl` that are about `%gs`: `ARCH_SET_GS` and `ARCH_GET_GS`.
pub const GS_REQUESTS: [u64; 2] = [0x1001, 0x1004];
/// The first bytes of `mov $15, %rax; syscall`, to which the kernel makes a signal handler return.
pub const SIGRETURN_CODE: i64 = i64::from_le_bytes([0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f]);
