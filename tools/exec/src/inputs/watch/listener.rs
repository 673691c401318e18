//! The recorder's end of a filter.

use std::mem;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use libc::{ioctl, seccomp_notif, seccomp_notif_resp};

use super::{SeccompFilter, SeccompSupervisor, call};
use crate::inputs::InputTracker;

/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`, from Linux 6.6: the two sides take turns on one core.
const SYNC_WAKE_UP: u64 = 1;

/// Once this is dropped, the keeper answers for the processes that are left.
pub struct SeccompListener<'a> {
    descriptor: OwnedFd,
    filter: &'a SeccompFilter,
    supervisor: &'a SeccompSupervisor,
    /// Where the keeper can find the id of the call that is being answered.
    current_call: &'a AtomicU64,
}

impl<'a> SeccompListener<'a> {
    pub fn new(descriptor: OwnedFd, filter: &'a SeccompFilter, supervisor: &'a SeccompSupervisor) -> Self {
        // SAFETY: the argument is a number. An older kernel refuses it, and is only slower.
        unsafe { ioctl(descriptor.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
        supervisor.hold(descriptor.as_fd());
        Self { current_call: supervisor.current_call(descriptor.as_raw_fd()), descriptor, filter, supervisor }
    }

    /// Notes one call and lets it go on, unless `serve` says that it has answered the call itself. It blocks unless
    /// `poll` has found the listener readable.
    pub fn answer(&self, tracker: &mut InputTracker, serve: impl FnOnce(BorrowedFd, &seccomp_notif) -> bool) {
        answer(self.as_fd(), |held| {
            // Relaxed is enough: the keeper looks only after a message from this process, or after its end.
            self.current_call.store(held.id, Relaxed);
            if !serve(self.as_fd(), held) {
                call::note(held, &self.filter.streams, tracker);
            }
        });
    }
}

impl AsFd for SeccompListener<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }
}

impl Drop for SeccompListener<'_> {
    fn drop(&mut self) {
        self.supervisor.hand_over(self.descriptor.as_fd());
    }
}

/// Either step fails only if a signal has taken the caller out of its call, which then has no effect.
pub fn answer(listener: BorrowedFd, look: impl FnOnce(&seccomp_notif)) {
    // SAFETY: the structure is all numbers, and the kernel wants them zero.
    let mut call: seccomp_notif = unsafe { mem::zeroed() };
    // SAFETY: the request writes one such structure.
    if unsafe { ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) } == 0 {
        look(&call);
        release(listener, call.id);
    }
}

/// Lets a call that was taken up go on.
pub fn release(listener: BorrowedFd, id: u64) {
    let response = seccomp_notif_resp { id, val: 0, error: 0, flags: libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 };
    // SAFETY: the request reads one such structure.
    let send = || unsafe { ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const response) };
    while send() < 0 && std::io::Error::last_os_error().kind() == std::io::ErrorKind::Interrupted {}
}
