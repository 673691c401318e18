//! The program that tells the kernel which calls to hold.

use std::collections::BTreeSet;
use std::ffi::c_long;
use std::mem::offset_of;
use std::os::fd::RawFd;

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W, seccomp_data, sock_filter, syscall};

use super::x86_64::{ARCHITECTURE, FIRST_FOREIGN_CALL, OPAQUE_CALLS, OPERANDS};

/// Before it, a listener is not told when its last process has ended.
const OLDEST_LINUX: [u32; 2] = [5, 8];

pub struct Filter(Vec<sock_filter>);

impl Filter {
    /// An `execve` with this as its fourth argument is not held. A child that borrows its parent's memory needs that,
    /// because the parent sleeps until the call is over.
    pub const PASS: u32 = u32::from_be_bytes(*b"SPTR");

    /// Gives `None` if the kernel is too old.
    pub fn new() -> Option<Self> {
        let system = rustix::system::uname();
        let release = system.release().to_string_lossy();
        let version: Vec<u32> = release.split(['.', '-']).map_while(|number| number.parse().ok()).collect();
        (version[..] >= OLDEST_LINUX[..]).then(|| Self(program()))
    }

    /// Puts the calling thread under the filter for good, and gives the listener's descriptor. It makes only raw
    /// system calls, so it may run between `vfork` and `execve`.
    pub fn install(&self) -> Option<RawFd> {
        let program = libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        let install = |flags: u64| {
            // Without `SPEC_ALLOW`, some kernels turn on mitigations that slow the whole test.
            let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
            let mode = c_long::from(libc::SECCOMP_SET_MODE_FILTER);
            // SAFETY: the kernel only reads the program.
            Some(unsafe { syscall(libc::SYS_seccomp, mode, flags, &raw const program) } as RawFd).filter(|&fd| fd >= 0)
        };
        // Since Linux 5.19, a signal need not interrupt a call that the listener has taken up.
        let install = || install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|| install(0));
        install().or_else(|| {
            // SAFETY: no memory is involved. A process without `CAP_SYS_ADMIN` must give up setuid programs first.
            unsafe { syscall(libc::SYS_prctl, c_long::from(libc::PR_SET_NO_NEW_PRIVS), 1_i64, 0_i64, 0_i64, 0_i64) };
            install()
        })
    }
}

fn program() -> Vec<sock_filter> {
    let step =
        |code: u32, k: u32, jt: usize, jf: usize| sock_filter { code: code as u16, jt: jt as u8, jf: jf as u8, k };
    let load = |offset: usize| step(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0);
    let mut calls: BTreeSet<c_long> = OPERANDS.iter().map(|operand| operand.call).chain(OPAQUE_CALLS).collect();
    calls.remove(&libc::SYS_execve);

    // A jump counts the steps that it skips. The last two steps allow a call and hold it.
    let count = calls.len();
    let mut steps = vec![
        load(offset_of!(seccomp_data, arch)),
        step(BPF_JMP | BPF_JEQ, ARCHITECTURE, 0, count + 6),
        load(offset_of!(seccomp_data, nr)),
        step(BPF_JMP | BPF_JGE, FIRST_FOREIGN_CALL, count + 4, 0),
    ];
    let hold = |(index, &call): (usize, &c_long)| step(BPF_JMP | BPF_JEQ, call as u32, count - index + 3, 0);
    steps.extend(calls.iter().enumerate().map(hold));
    steps.extend([
        step(BPF_JMP | BPF_JEQ, libc::SYS_execve as u32, 0, 2),
        load(offset_of!(seccomp_data, args) + 3 * size_of::<u64>()),
        step(BPF_JMP | BPF_JEQ, Filter::PASS, 0, 1),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
        step(BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0, 0),
    ]);
    steps
}
