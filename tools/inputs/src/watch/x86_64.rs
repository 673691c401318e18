//! The system calls that take a path, and where their arguments are.

use std::ffi::c_long;

use libc::*;

use crate::Access::{self, Alias, Execute, LinkStatus, List, Make, Read, Status};
use Use::{Fixed, Open, OpenHow, StatusBy};

/// `AUDIT_ARCH_X86_64`.
pub const ARCHITECTURE: u32 = 0xc000_003e;
/// The numbers from here on are those of the x32 interface.
pub const FIRST_FOREIGN_CALL: u32 = 0x4000_0000;

/// After one of these, a path may be used unseen or may mean something else than it does to the recorder.
pub const OPAQUE_CALLS: [c_long; 7] =
    [SYS_io_uring_setup, SYS_open_by_handle_at, SYS_chroot, SYS_pivot_root, SYS_mount, SYS_move_mount, SYS_setns];

/// One path of a call. The numbers are positions among the call's arguments.
#[derive(Clone, Copy)]
pub struct Operand {
    pub call: c_long,
    /// The descriptor from which a relative path starts, if not from the working directory.
    pub folder: Option<usize>,
    /// Without one, the call is about `folder` itself.
    pub path: Option<usize>,
    pub usage: Use,
}

#[derive(Clone, Copy)]
pub enum Use {
    Fixed(Access),
    /// The argument holds the flags of `open`.
    Open(usize),
    /// The argument points at those flags.
    OpenHow(usize),
    /// The argument may hold `AT_SYMLINK_NOFOLLOW`.
    StatusBy(usize),
}

const fn plain(call: c_long, path: usize, usage: Use) -> Operand {
    Operand { call, folder: None, path: Some(path), usage }
}

const fn at(call: c_long, folder: usize, usage: Use) -> Operand {
    Operand { call, folder: Some(folder), path: Some(folder + 1), usage }
}

const fn descriptor(call: c_long, usage: Use) -> Operand {
    Operand { call, folder: Some(0), path: None, usage }
}

pub const OPERANDS: &[Operand] = &[
    at(SYS_openat, 0, Open(2)),
    at(SYS_openat2, 0, OpenHow(2)),
    plain(SYS_open, 0, Open(1)),
    plain(SYS_creat, 0, Fixed(Access::Write { creates: true, truncates: true })),
    plain(SYS_truncate, 0, Fixed(Read)),
    plain(SYS_execve, 0, Fixed(Execute)),
    at(SYS_execveat, 0, Fixed(Execute)),
    descriptor(SYS_getdents, Fixed(List)),
    descriptor(SYS_getdents64, Fixed(List)),
    at(SYS_newfstatat, 0, StatusBy(3)),
    at(SYS_statx, 0, StatusBy(2)),
    plain(SYS_stat, 0, Fixed(Status)),
    plain(SYS_lstat, 0, Fixed(LinkStatus)),
    plain(SYS_statfs, 0, Fixed(Status)),
    plain(SYS_access, 0, Fixed(Status)),
    at(SYS_faccessat, 0, Fixed(Status)),
    at(SYS_faccessat2, 0, StatusBy(3)),
    plain(SYS_readlink, 0, Fixed(LinkStatus)),
    at(SYS_readlinkat, 0, Fixed(LinkStatus)),
    plain(SYS_chdir, 0, Fixed(Status)),
    plain(SYS_chmod, 0, Fixed(Status)),
    at(SYS_fchmodat, 0, Fixed(Status)),
    at(SYS_fchmodat2, 0, StatusBy(3)),
    plain(SYS_chown, 0, Fixed(Status)),
    plain(SYS_lchown, 0, Fixed(LinkStatus)),
    at(SYS_fchownat, 0, StatusBy(4)),
    plain(SYS_utime, 0, Fixed(Status)),
    plain(SYS_utimes, 0, Fixed(Status)),
    at(SYS_utimensat, 0, StatusBy(3)),
    plain(SYS_getxattr, 0, Fixed(Status)),
    plain(SYS_lgetxattr, 0, Fixed(LinkStatus)),
    plain(SYS_inotify_add_watch, 1, Fixed(Status)),
    plain(SYS_unlink, 0, Fixed(LinkStatus)),
    at(SYS_unlinkat, 0, Fixed(LinkStatus)),
    // Only an empty folder can be removed.
    at(SYS_unlinkat, 0, Fixed(List)),
    plain(SYS_rmdir, 0, Fixed(List)),
    plain(SYS_mkdir, 0, Fixed(Make)),
    at(SYS_mkdirat, 0, Fixed(Make)),
    plain(SYS_mknod, 0, Fixed(Make)),
    at(SYS_mknodat, 0, Fixed(Make)),
    plain(SYS_symlink, 1, Fixed(Make)),
    at(SYS_symlinkat, 1, Fixed(Make)),
    plain(SYS_link, 0, Fixed(Alias)),
    plain(SYS_link, 1, Fixed(Make)),
    at(SYS_linkat, 0, Fixed(Alias)),
    at(SYS_linkat, 2, Fixed(Make)),
    plain(SYS_rename, 0, Fixed(Alias)),
    plain(SYS_rename, 1, Fixed(Make)),
    at(SYS_renameat, 0, Fixed(Alias)),
    at(SYS_renameat, 2, Fixed(Make)),
    at(SYS_renameat2, 0, Fixed(Alias)),
    at(SYS_renameat2, 2, Fixed(Make)),
];
