//! Receives and answers seccomp notifications. It makes only system calls, so that the supervisor can use it too.

use std::mem;
use std::os::fd::{AsRawFd, BorrowedFd};

use libc::{ioctl, seccomp_notif, seccomp_notif_resp};

/// Receives one call, shows it to `look`, and lets it go on.
pub fn answer(listener: BorrowedFd, look: impl FnOnce(&seccomp_notif)) {
    if let Some(call) = receive(listener) {
        look(&call);
        release(listener, call.id);
    }
}

/// Takes up one call. This and [`release`] fail only if a signal has taken the caller out of its call, which then has
/// no effect.
pub fn receive(listener: BorrowedFd) -> Option<seccomp_notif> {
    // SAFETY: the structure is all numbers, and the kernel wants them zero.
    let mut call: seccomp_notif = unsafe { mem::zeroed() };
    // SAFETY: the request writes one such structure.
    (unsafe { ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) } == 0).then_some(call)
}

/// Lets a call that was taken up go on.
pub fn release(listener: BorrowedFd, id: u64) {
    let response = seccomp_notif_resp { id, val: 0, error: 0, flags: libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 };
    // SAFETY: the request reads one such structure.
    let send = || unsafe { ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const response) };
    while send() < 0 && std::io::Error::last_os_error().kind() == std::io::ErrorKind::Interrupted {}
}
