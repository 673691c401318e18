//! Lists the system calls that are followed, and where their arguments are. The numbers are positions of arguments.

use std::ffi::c_long;

use libc::*;

use crate::inputs::FileAccess::{self, Alias, Attributes, Execute, List, Make, Presence, Remove, Status};
use PathUse::{AtFlags, Follows, Open, OpenHow, Stays, When};

/// `AUDIT_ARCH_X86_64`.
pub const ARCHITECTURE: u32 = 0xc000_003e;

// The `libc` crate lacks these numbers of `arch/x86/entry/syscalls/syscall_64.tbl`.
const SETXATTRAT: c_long = 463;
const GETXATTRAT: c_long = 464;
const LISTXATTRAT: c_long = 465;
const REMOVEXATTRAT: c_long = 466;

/// Describes one path argument of a call.
#[derive(Clone, Copy)]
pub struct Operand {
    pub call: c_long,
    /// The descriptor from which a relative path starts, if not from the working directory.
    pub folder: Option<usize>,
    /// Without one, the call is about `folder` itself.
    pub path: Option<usize>,
    pub usage: PathUse,
}

/// Says what a call does with a path.
#[derive(Clone, Copy)]
pub enum PathUse {
    /// The call follows a symbolic link at the end of the path.
    Follows(FileAccess),
    /// It does not.
    Stays(FileAccess),
    /// It does unless the argument holds `AT_SYMLINK_NOFOLLOW`.
    AtFlags(usize, FileAccess),
    /// The path is used so only if the argument holds the flag.
    When(usize, u64, FileAccess),
    /// The argument holds the flags of `open`.
    Open(usize),
    /// The argument points at an `open_how`.
    OpenHow(usize),
}

const fn plain(call: c_long, path: usize, usage: PathUse) -> Operand {
    Operand { call, folder: None, path: Some(path), usage }
}

const fn at(call: c_long, folder: usize, usage: PathUse) -> Operand {
    Operand { call, folder: Some(folder), path: Some(folder + 1), usage }
}

const fn descriptor(call: c_long, usage: PathUse) -> Operand {
    Operand { call, folder: Some(0), path: None, usage }
}

/// The path arguments of all calls that are followed.
pub const OPERANDS: &[Operand] = &[
    at(SYS_openat, 0, Open(2)),
    at(SYS_openat2, 0, OpenHow(2)),
    plain(SYS_open, 0, Open(1)),
    plain(SYS_creat, 0, Follows(FileAccess::Write { creates: true, truncates: true })),
    plain(SYS_truncate, 0, Follows(FileAccess::Update { creates: false })),
    plain(SYS_execve, 0, Follows(Execute)),
    at(SYS_execveat, 0, Follows(Execute)),
    descriptor(SYS_getdents, Follows(List)),
    descriptor(SYS_getdents64, Follows(List)),
    at(SYS_newfstatat, 0, AtFlags(3, Status)),
    at(SYS_statx, 0, AtFlags(2, Status)),
    plain(SYS_stat, 0, Follows(Status)),
    plain(SYS_lstat, 0, Stays(Status)),
    plain(SYS_statfs, 0, Follows(Presence)),
    plain(SYS_access, 0, Follows(Presence)),
    at(SYS_faccessat, 0, Follows(Presence)),
    at(SYS_faccessat2, 0, AtFlags(3, Presence)),
    plain(SYS_readlink, 0, Stays(Presence)),
    at(SYS_readlinkat, 0, Stays(Presence)),
    plain(SYS_chdir, 0, Follows(Presence)),
    plain(SYS_chmod, 0, Follows(Presence)),
    at(SYS_fchmodat, 0, Follows(Presence)),
    at(SYS_fchmodat2, 0, AtFlags(3, Presence)),
    plain(SYS_chown, 0, Follows(Presence)),
    plain(SYS_lchown, 0, Stays(Presence)),
    at(SYS_fchownat, 0, AtFlags(4, Presence)),
    plain(SYS_utime, 0, Follows(Presence)),
    plain(SYS_utimes, 0, Follows(Presence)),
    at(SYS_futimesat, 0, Follows(Presence)),
    at(SYS_utimensat, 0, AtFlags(3, Presence)),
    at(SYS_name_to_handle_at, 0, Follows(Presence)),
    plain(SYS_inotify_add_watch, 1, Follows(Presence)),
    plain(SYS_getxattr, 0, Follows(Attributes)),
    plain(SYS_listxattr, 0, Follows(Attributes)),
    plain(SYS_setxattr, 0, Follows(Attributes)),
    plain(SYS_removexattr, 0, Follows(Attributes)),
    plain(SYS_lgetxattr, 0, Stays(Attributes)),
    plain(SYS_llistxattr, 0, Stays(Attributes)),
    plain(SYS_lsetxattr, 0, Stays(Attributes)),
    plain(SYS_lremovexattr, 0, Stays(Attributes)),
    descriptor(SYS_fgetxattr, Follows(Attributes)),
    descriptor(SYS_flistxattr, Follows(Attributes)),
    at(GETXATTRAT, 0, AtFlags(2, Attributes)),
    at(LISTXATTRAT, 0, AtFlags(2, Attributes)),
    at(SETXATTRAT, 0, AtFlags(2, Attributes)),
    at(REMOVEXATTRAT, 0, AtFlags(2, Attributes)),
    plain(SYS_unlink, 0, Stays(Remove)),
    at(SYS_unlinkat, 0, Stays(Remove)),
    plain(SYS_rmdir, 0, Stays(Remove)),
    // Only an empty folder can be removed.
    at(SYS_unlinkat, 0, When(2, AT_REMOVEDIR as u64, List)),
    plain(SYS_rmdir, 0, Stays(List)),
    plain(SYS_mkdir, 0, Stays(Make)),
    at(SYS_mkdirat, 0, Stays(Make)),
    plain(SYS_mknod, 0, Stays(Make)),
    at(SYS_mknodat, 0, Stays(Make)),
    plain(SYS_symlink, 1, Stays(Make)),
    at(SYS_symlinkat, 1, Stays(Make)),
    plain(SYS_link, 0, Stays(Alias)),
    plain(SYS_link, 1, Stays(Make)),
    at(SYS_linkat, 0, Stays(Alias)),
    at(SYS_linkat, 2, Stays(Make)),
    // Only an empty folder can be replaced.
    plain(SYS_rename, 1, Stays(List)),
    at(SYS_renameat, 2, Stays(List)),
    at(SYS_renameat2, 2, Stays(List)),
    plain(SYS_rename, 0, Stays(Alias)),
    plain(SYS_rename, 1, Stays(Make)),
    at(SYS_renameat, 0, Stays(Alias)),
    at(SYS_renameat, 2, Stays(Make)),
    at(SYS_renameat2, 0, Stays(Alias)),
    at(SYS_renameat2, 2, When(4, RENAME_EXCHANGE as u64, Alias)),
    at(SYS_renameat2, 2, Stays(Make)),
];

/// Says how a call reaches another process without a file.
#[derive(Clone, Copy)]
pub enum IpcKind {
    Bind,
    Listen,
    /// The argument points at the peer's address, and the next is its length.
    Address(usize),
    /// The second argument points at a `msghdr`.
    Message,
    /// It points at as many `mmsghdr` as the third says.
    Messages,
    /// The first argument is the key of a System V object of this kind.
    Key(&'static str),
    /// It is the id of one.
    Object(&'static str),
    /// It points at the name of a POSIX message queue.
    Queue,
    Trace,
}

/// The calls that can reach another process.
pub const IPC_CALLS: [(c_long, IpcKind); 20] = [
    (SYS_bind, IpcKind::Bind),
    (SYS_listen, IpcKind::Listen),
    (SYS_connect, IpcKind::Address(1)),
    (SYS_sendto, IpcKind::Address(SENDTO_ADDRESS)),
    (SYS_sendmsg, IpcKind::Message),
    (SYS_sendmmsg, IpcKind::Messages),
    (SYS_shmget, IpcKind::Key("shm")),
    (SYS_shmat, IpcKind::Object("shm")),
    (SYS_shmctl, IpcKind::Object("shm")),
    (SYS_semget, IpcKind::Key("sem")),
    (SYS_semop, IpcKind::Object("sem")),
    (SYS_semtimedop, IpcKind::Object("sem")),
    (SYS_semctl, IpcKind::Object("sem")),
    (SYS_msgget, IpcKind::Key("msg")),
    (SYS_msgsnd, IpcKind::Object("msg")),
    (SYS_msgrcv, IpcKind::Object("msg")),
    (SYS_msgctl, IpcKind::Object("msg")),
    (SYS_mq_open, IpcKind::Queue),
    (SYS_mq_unlink, IpcKind::Queue),
    (SYS_ptrace, IpcKind::Trace),
];

/// The position of the address in `sendto`. A plain `send` has a null pointer there.
pub const SENDTO_ADDRESS: usize = 4;

/// These take data from the descriptor in their first argument, or copy that descriptor.
#[rustfmt::skip]
pub const READS: [c_long; 15] = [
    SYS_read, SYS_readv, SYS_preadv2, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_accept, SYS_accept4, SYS_splice,
    SYS_tee, SYS_vmsplice, SYS_dup, SYS_dup2, SYS_dup3, SYS_fcntl,
];

/// Names a call that is neither harmless nor followed, for a message.
pub fn name_of(call: c_long) -> String {
    macro_rules! named {
        ($($call:ident)*) => { [$(($call, stringify!($call))),*] };
    }
    let names = named![
        SYS_io_uring_setup SYS_io_uring_enter SYS_io_uring_register SYS_open_by_handle_at SYS_chroot SYS_pivot_root
        SYS_mount SYS_umount2 SYS_move_mount SYS_open_tree SYS_mount_setattr SYS_fsopen SYS_fsconfig SYS_fsmount
        SYS_fspick SYS_setns SYS_pidfd_getfd SYS_bpf SYS_perf_event_open SYS_fanotify_init SYS_fanotify_mark SYS_add_key
        SYS_request_key SYS_keyctl SYS_syslog SYS_quotactl SYS_quotactl_fd SYS_ustat SYS_sysfs SYS_uselib SYS_acct
        SYS_swapon SYS_swapoff SYS_reboot SYS_sethostname SYS_setdomainname SYS_settimeofday SYS_clock_settime SYS_iopl
        SYS_ioperm SYS_vhangup SYS_init_module SYS_finit_module SYS_delete_module SYS_kexec_load SYS_kexec_file_load
    ];
    let name = names.iter().find(|(number, _)| *number == call).and_then(|(_, name)| name.strip_prefix("SYS_"));
    name.map_or_else(|| format!("number {call}"), String::from)
}
