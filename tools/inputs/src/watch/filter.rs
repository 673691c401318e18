//! The program that tells the kernel which calls to hold.

use std::collections::BTreeSet;
use std::ffi::c_long;
use std::mem::offset_of;
use std::os::fd::RawFd;

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W, seccomp_data, sock_filter, syscall};
use spectrace_abi::OWN_CALL;

use super::x86_64::{ARCHITECTURE, FIRST_FOREIGN_CALL, OPAQUE_CALLS, OPERANDS};

/// Before it, a listener is not told when its last process has ended.
const OLDEST_LINUX: [u32; 2] = [5, 8];

/// These have no fourth argument, so [`OWN_CALL`] can stand there. The probes' runtime uses it to save time. A child
/// that borrows its parent's memory needs it, because the parent sleeps until `execve` is over.
const PASSABLE: [c_long; 3] = [libc::SYS_execve, libc::SYS_open, libc::SYS_stat];

pub struct Filter(Vec<sock_filter>);

impl Filter {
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
    let load = |offset: usize| step(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0);
    let calls: BTreeSet<u32> =
        OPERANDS.iter().map(|operand| operand.call).chain(OPAQUE_CALLS).map(|call| call as u32).collect();
    let successors: BTreeSet<u32> = calls.iter().map(|call| call + 1).collect();
    let bounds: Vec<u32> = calls.symmetric_difference(&successors).copied().chain([FIRST_FOREIGN_CALL]).collect();
    let start = [
        load(offset_of!(seccomp_data, arch)),
        step(BPF_JMP | BPF_JEQ, ARCHITECTURE, 0, 6),
        load(offset_of!(seccomp_data, nr)),
        step(BPF_JMP | BPF_JEQ, PASSABLE[0] as u32, 2, 0),
        step(BPF_JMP | BPF_JEQ, PASSABLE[1] as u32, 1, 0),
        step(BPF_JMP | BPF_JEQ, PASSABLE[2] as u32, 0, 4),
        load(offset_of!(seccomp_data, args) + 3 * size_of::<u64>()),
        step(BPF_JMP | BPF_JEQ, OWN_CALL, 1, 0),
        decide(true),
        decide(false),
    ];
    [&start[..], &search(&bounds, false)].concat()
}

/// The decision flips at each of `bounds`. To install a filter the kernel runs it for every call's number, so a binary
/// search starts each test sooner than a list would.
fn search(bounds: &[u32], holds_lowest: bool) -> Vec<sock_filter> {
    let (lower, rest) = bounds.split_at(bounds.len() / 2);
    let Some((&middle, higher)) = rest.split_first() else { return vec![decide(holds_lowest)] };
    let below = search(lower, holds_lowest);
    let above = search(higher, holds_lowest ^ lower.len().is_multiple_of(2));
    let skipped = below.len().try_into().expect("the calls are few enough for short jumps");
    [vec![step(BPF_JMP | BPF_JGE, middle, skipped, 0)], below, above].concat()
}

fn decide(holds: bool) -> sock_filter {
    step(BPF_RET, if holds { libc::SECCOMP_RET_USER_NOTIF } else { libc::SECCOMP_RET_ALLOW }, 0, 0)
}

/// A jump skips `jt` steps if its test is true, and `jf` if not.
fn step(code: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: code as u16, jt, jf, k }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(program: &[sock_filter], architecture: u32, call: u32, fourth: u32) -> bool {
        let words = [call, architecture, 0, 0, 0, 0, 0, 0, 0, 0, fourth];
        let (mut next, mut value) = (0, 0);
        loop {
            let sock_filter { code, jt, jf, k } = program[next];
            next += 1;
            match u32::from(code) {
                BPF_RET => return k == libc::SECCOMP_RET_USER_NOTIF,
                code if code == BPF_JMP | BPF_JEQ => next += usize::from(if value == k { jt } else { jf }),
                code if code == BPF_JMP | BPF_JGE => next += usize::from(if value >= k { jt } else { jf }),
                _ => value = words[k as usize / 4],
            }
        }
    }

    #[test]
    fn just_the_listed_and_foreign_calls_are_held() {
        let program = program();
        for call in 0..1000 {
            let is_listed =
                OPERANDS.iter().map(|operand| operand.call).chain(OPAQUE_CALLS).any(|it| it == c_long::from(call));
            let is_passable = PASSABLE.contains(&call.into());
            assert_eq!(holds(&program, ARCHITECTURE, call, 0), is_listed, "{call}");
            assert_eq!(holds(&program, ARCHITECTURE, call, OWN_CALL), is_listed && !is_passable, "{call}");
            assert!(holds(&program, ARCHITECTURE, FIRST_FOREIGN_CALL + call, 0) && holds(&program, 3, call, 0));
        }
    }
}
