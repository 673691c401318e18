//! Forks a fork server's tests, and waits for them.
//!
//! The C library's `fork` would run the program's `pthread_atfork` handlers, which a test that was executed never does.

use spectrace_abi::fork::ForkReply;

use crate::linux::{self, plain_call};
use crate::x86_64::{call, system_call};

const SIGKILL: usize = 9;
const SIGCHLD: usize = 17;
const SIGNAL_SET_SIZE: usize = size_of::<u64>();

/// The kernel's `sigaction`. All zeros is the default action.
type SignalAction = [usize; 4];

/// Holds what a child must be given to be like the process before it became a server.
pub struct Children {
    signal_mask: u64,
    child_action: SignalAction,
    /// Where glibc keeps the thread's id.
    id_address: usize,
    robust_list: [usize; 2],
}

impl Children {
    /// Gives `None` if the C library keeps the thread's id in a place that the kernel does not know, as musl does.
    pub fn prepare() -> Option<Self> {
        const PR_SET_CHILD_SUBREAPER: usize = 36;
        const PR_GET_TID_ADDRESS: usize = 40;
        let (signal_mask, child_action) = (linux::swap_signal_mask(u64::MAX), swap_child_action(&[0; 4]));
        // Orphans become the server's children, so it knows whether a test has left any.
        plain_call(call::PRCTL, [PR_SET_CHILD_SUBREAPER, 1]).ok()?;
        let mut id_address = 0_usize;
        // SAFETY: the kernel writes one word.
        unsafe { system_call(call::PRCTL, [PR_GET_TID_ADDRESS, &raw mut id_address as usize]) }.ok()?;
        let children = Self { signal_mask, child_action, id_address, robust_list: linux::robust_list(0) };
        linux::memory_holds(id_address, linux::thread_id()).then_some(children)
    }

    /// Gives the child's id in the server, and 0 in the child. The child leads a process group, as every test does.
    ///
    /// It gives `None` if a signal has come since the last test, as from a `killall`. That was not meant for this one.
    pub fn fork(&self) -> Option<usize> {
        const CHILD_SETTID_AND_CLEARTID: usize = 0x100_0000 | 0x20_0000;
        const PR_SET_PDEATHSIG: usize = 1;
        let mut pending = 0_u64;
        // SAFETY: the kernel writes one mask.
        unsafe { system_call(call::SIGPENDING, [&raw mut pending as usize, SIGNAL_SET_SIZE]) }.ok()?;
        (pending & !(1 << (SIGCHLD - 1)) == 0).then_some(())?;
        // SAFETY: the process has one thread, and the kernel writes the child's id over the parent's in the child.
        let pid =
            unsafe { system_call(call::CLONE, [CHILD_SETTID_AND_CLEARTID | SIGCHLD, 0, 0, self.id_address]) }.ok()?;
        // Both do this, so that the group exists before either goes on.
        let _ = plain_call(call::SETPGID, [pid, pid]);
        if pid == 0 {
            plain_call(call::PRCTL, [PR_SET_PDEATHSIG, SIGKILL]).ok()?;
            // SAFETY: it is the C library's own list, which a `fork` makes the kernel forget.
            unsafe { system_call(call::SET_ROBUST_LIST, self.robust_list) }.ok()?;
        }
        Some(pid)
    }

    pub fn restore_signals(&self) {
        swap_child_action(&self.child_action);
        linux::swap_signal_mask(self.signal_mask);
    }

    /// Waits until a test's first process has ended. A signal for the server, such as a runner's at its timeout, is
    /// passed on to the test.
    pub fn wait_for(&self, test: usize) -> ForkReply {
        let (all, mut was_signalled) = (u64::MAX, false);
        loop {
            // SAFETY: the kernel reads one mask.
            match unsafe { system_call(call::SIGTIMEDWAIT, [&raw const all as usize, 0, 0, SIGNAL_SET_SIZE]) } {
                Ok(SIGCHLD) => {
                    if let (Some(value), has_children) = reap(test) {
                        return ForkReply { value, is_last: (has_children || was_signalled).into() };
                    }
                }
                Ok(signal) => {
                    let _ = plain_call(call::KILL, [test.wrapping_neg(), signal]);
                    was_signalled = true;
                }
                Err(_) => {}
            }
        }
    }
}

/// Reaps every child that has ended. Gives the status of `test` if it is among them, and says whether any is left.
fn reap(test: usize) -> (Option<i32>, bool) {
    const ANY_CHILD: usize = usize::MAX;
    const ALL_KINDS_WITHOUT_WAITING: usize = 0x4000_0000 | 1;
    let (mut found, mut status) = (None, 0_i32);
    loop {
        // SAFETY: the kernel writes one status.
        match unsafe { system_call(call::WAIT4, [ANY_CHILD, &raw mut status as usize, ALL_KINDS_WITHOUT_WAITING]) } {
            Ok(0) => return (found, true),
            Ok(pid) => found = found.or((pid == test).then_some(status)),
            Err(_) => return (found, false),
        }
    }
}

fn swap_child_action(action: &SignalAction) -> SignalAction {
    let mut old: SignalAction = [0; 4];
    let arguments = [SIGCHLD, action.as_ptr() as usize, old.as_mut_ptr() as usize, SIGNAL_SET_SIZE];
    // SAFETY: the kernel reads one action and writes another. The action is the default or the program's own.
    let _ = unsafe { system_call(call::SIGACTION, arguments) };
    old
}
