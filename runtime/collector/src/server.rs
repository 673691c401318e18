//! Serves the processes of a test that cannot reach the arena by themselves: those of another user or namespace, and
//! those that lost their handle. Only a process under the test's own seccomp filter can ask, so the arena stays closed
//! to everyone else.

use std::ffi::{OsStr, c_long};
use std::fs::{self, File};
use std::mem::offset_of;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;

use libc::{ioctl, seccomp_notif, seccomp_notif_addfd, seccomp_notif_resp};
use spectrace_abi::{ARENA_SIZE, ImageArea, PAGE, request};

use crate::arena::FIRST_AREA;

/// Answers the requests that a test's processes make through the watcher.
#[derive(Clone)]
pub struct ArenaServer {
    arena: Arc<File>,
}

impl ArenaServer {
    pub(crate) fn new(arena: Arc<File>) -> Self {
        Self { arena }
    }

    /// Answers the held call if it is a request of the probes' runtime, and says whether it was.
    pub fn answer(&self, listener: BorrowedFd, call: &seccomp_notif) -> bool {
        let [_, _, _, mode, address, offset] = call.data.args;
        let (val, error) = match (c_long::from(call.data.nr), mode) {
            (libc::SYS_openat, request::ARENA) => {
                self.hand_over(listener, call.id).map_or((0, libc::ENOENT), |descriptor| (descriptor, 0))
            }
            (libc::SYS_openat, request::IDENTIFY) => {
                (0, self.identify(call.pid, address, offset).map_or(libc::ENOENT, |()| request::DONE))
            }
            _ => return false,
        };
        let response = seccomp_notif_resp { id: call.id, val, error: -error, flags: 0 };
        // SAFETY: the request reads one such structure.
        retry(|| unsafe { ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const response) });
        true
    }

    /// Puts the arena in the caller's table of descriptors, which takes Linux 5.9.
    fn hand_over(&self, listener: BorrowedFd, id: u64) -> Option<i64> {
        let srcfd = self.arena.as_raw_fd() as u32;
        let addition = seccomp_notif_addfd { id, flags: 0, srcfd, newfd: 0, newfd_flags: libc::O_CLOEXEC as u32 };
        // SAFETY: the request reads one such structure.
        retry(|| unsafe { ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &raw const addition) })
    }

    /// Names the file that the process has mapped at `address`, as this process would find it.
    fn identify(&self, pid: u32, address: u64, offset: u64) -> Option<()> {
        let maps = fs::read(format!("/proc/{pid}/maps")).ok()?;
        let (inode, path) = maps.split(|&byte| byte == b'\n').find_map(|line| mapped_file(line, address))?;
        // In another mount namespace the path may lead to another file, whose stamp must not be taken.
        let in_its_root = [format!("/proc/{pid}/root").as_bytes(), path].concat();
        let status = |path: &[u8]| fs::metadata(OsStr::from_bytes(path)).ok();
        let file = status(path).filter(|file| file.ino() == inode).or_else(|| status(&in_its_root))?;
        let modified_nanos = (file.mtime() as u64).wrapping_mul(1_000_000_000).wrapping_add(file.mtime_nsec() as u64);
        let stamp = [file.ino(), file.size(), modified_nanos].map(u64::to_le_bytes);
        let (start, bytes) = (offset_of!(ImageArea, stamp), [stamp.as_flattened(), path].concat());
        let fits = (FIRST_AREA..=ARENA_SIZE - PAGE as u64).contains(&offset) && start + bytes.len() < PAGE;
        fits.then(|| self.arena.write_all_at(&bytes, offset + start as u64).ok())?
    }
}

/// Reads `START-END PERMISSIONS OFFSET DEVICE INODE   PATH`, and gives the last two if the range holds `address`.
fn mapped_file(line: &[u8], address: u64) -> Option<(u64, &[u8])> {
    let (head, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
    let mut fields = str::from_utf8(head).ok()?.split([' ', '-']);
    let mut bound = || u64::from_str_radix(fields.next()?, 16).ok();
    let range = bound()?..bound()?;
    let inode = fields.rfind(|field| !field.is_empty())?.parse().ok()?;
    range.contains(&address).then_some((inode, path))
}

/// Makes the call again while a signal interrupts it, and gives its result unless it fails.
fn retry(call: impl Fn() -> i32) -> Option<i64> {
    loop {
        match call() {
            result @ 0.. => return Some(result.into()),
            _ if std::io::Error::last_os_error().kind() == std::io::ErrorKind::Interrupted => {}
            _ => return None,
        }
    }
}
