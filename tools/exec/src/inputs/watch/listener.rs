//! Answers the calls that a test's filter intercepts.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use libc::{ioctl, seccomp_notif};

use super::{SeccompFilter, SeccompSupervisor, dispatch, notification};
use crate::inputs::InputTracker;

/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`, from Linux 6.6: the two sides alternate on one core.
const SYNC_WAKE_UP: u64 = 1;

/// Owns the recorder's end of a filter. Once this is dropped, the supervisor answers for the processes that are left.
pub struct SeccompListener<'a> {
    descriptor: OwnedFd,
    filter: &'a SeccompFilter,
    supervisor: &'a SeccompSupervisor,
    /// Where the supervisor can find the id of the call that is being answered.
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
        notification::answer(self.as_fd(), |notification| {
            // Relaxed is enough: the supervisor looks only after a message from this process, or after its end.
            self.current_call.store(notification.id, Relaxed);
            if !serve(self.as_fd(), notification) {
                dispatch::note(notification, &self.filter.streams, tracker);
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
