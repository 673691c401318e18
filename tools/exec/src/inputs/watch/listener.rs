//! Answers the calls that a test's filter intercepts.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use libc::{ioctl, seccomp_notif};

use super::{SeccompFilter, SeccompSupervisor, dispatch, notification};
use crate::inputs::InputTracker;

/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`, from Linux 6.6: the two sides alternate on one core.
const SYNC_WAKE_UP: u64 = 1;

/// Holds what the watching of all tests shares.
pub struct Watcher {
    pub filter: SeccompFilter,
    pub supervisor: SeccompSupervisor,
}

/// Owns the recorder's end of a filter. Once this is dropped, the supervisor answers for the processes that are left.
pub struct SeccompListener {
    descriptor: OwnedFd,
    watcher: Arc<Watcher>,
}

impl SeccompListener {
    pub fn new(descriptor: OwnedFd, watcher: &Arc<Watcher>) -> Self {
        // SAFETY: the argument is a number. An older kernel refuses it, and is only slower.
        unsafe { ioctl(descriptor.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
        watcher.supervisor.hold(descriptor.as_fd());
        Self { descriptor, watcher: watcher.clone() }
    }

    /// Notes one call and lets it go on, unless `serve` says that it has answered the call itself. It blocks unless
    /// `poll` has found the listener readable.
    pub fn answer(&self, tracker: &mut InputTracker, serve: impl FnOnce(BorrowedFd, &seccomp_notif) -> bool) {
        notification::answer(self.as_fd(), |notification| {
            // Relaxed is enough: the supervisor looks only after a message from this process, or after its end.
            self.watcher.supervisor.current_call(self.descriptor.as_raw_fd()).store(notification.id, Relaxed);
            if !serve(self.as_fd(), notification) {
                dispatch::note(notification, &self.watcher.filter, tracker);
            }
        });
    }
}

impl AsFd for SeccompListener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }
}

impl Drop for SeccompListener {
    fn drop(&mut self) {
        self.watcher.supervisor.hand_over(self.descriptor.as_fd());
    }
}
