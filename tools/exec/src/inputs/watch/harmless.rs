//! Lists the system calls of x86-64 that bring a test nothing from outside, and so pass the filter.

use std::ffi::c_long;

use libc::*;

/// They work on a descriptor, and what that leads to was judged when it was opened, connected or inherited.
#[rustfmt::skip]
const DESCRIPTORS: &[c_long] = &[
    SYS_read, SYS_write, SYS_close, SYS_close_range, SYS_fstat, SYS_fstatfs, SYS_lseek, SYS_ioctl, SYS_pread64,
    SYS_pwrite64, SYS_readv, SYS_writev, SYS_preadv, SYS_pwritev, SYS_preadv2, SYS_pwritev2, SYS_dup, SYS_dup2,
    SYS_dup3, SYS_fcntl, SYS_flock, SYS_fsync, SYS_fdatasync, SYS_sync, SYS_syncfs, SYS_sync_file_range, SYS_ftruncate,
    SYS_fallocate, SYS_fadvise64, SYS_readahead, SYS_fchdir, SYS_fchmod, SYS_fchown, SYS_fsetxattr, SYS_fremovexattr,
    SYS_sendfile, SYS_splice, SYS_tee, SYS_vmsplice, SYS_copy_file_range, SYS_poll, SYS_ppoll, SYS_select, SYS_pselect6,
    SYS_epoll_ctl, SYS_epoll_wait, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_accept, SYS_accept4, SYS_recvfrom,
    SYS_recvmsg, SYS_recvmmsg, SYS_shutdown, SYS_getsockname, SYS_getpeername, SYS_setsockopt, SYS_getsockopt,
    SYS_io_setup, SYS_io_destroy, SYS_io_getevents, SYS_io_submit, SYS_io_cancel, IO_PGETEVENTS, SYS_mq_timedsend,
    SYS_mq_timedreceive, SYS_mq_notify, SYS_mq_getsetattr, SYS_inotify_rm_watch, CACHESTAT,
];

/// They make an object that is empty and has no name.
#[rustfmt::skip]
const NEW_OBJECTS: &[c_long] = &[
    SYS_pipe, SYS_pipe2, SYS_socket, SYS_socketpair, SYS_epoll_create, SYS_epoll_create1, SYS_eventfd, SYS_eventfd2,
    SYS_signalfd, SYS_signalfd4, SYS_inotify_init, SYS_inotify_init1, SYS_memfd_create, SYS_memfd_secret,
    SYS_userfaultfd,
];

/// They work on memory. To reach another process's, a test needs its id and an address there.
#[rustfmt::skip]
const MEMORY: &[c_long] = &[
    SYS_mmap, SYS_mprotect, SYS_munmap, SYS_brk, SYS_mremap, SYS_msync, SYS_mincore, SYS_madvise, SYS_mlock, SYS_mlock2,
    SYS_munlock, SYS_mlockall, SYS_munlockall, SYS_remap_file_pages, SYS_mbind, SYS_set_mempolicy, SYS_get_mempolicy,
    SYS_set_mempolicy_home_node, SYS_migrate_pages, SYS_move_pages, SYS_membarrier, SYS_pkey_mprotect, SYS_pkey_alloc,
    SYS_pkey_free, SYS_mseal, MAP_SHADOW_STACK, SYS_shmdt, SYS_process_vm_readv, SYS_process_vm_writev,
    SYS_process_madvise, SYS_process_mrelease, SYS_futex, SYS_futex_waitv, FUTEX_WAKE_CALL, FUTEX_WAIT_CALL,
    FUTEX_REQUEUE_CALL,
];

/// They start, signal, schedule and end processes. A new one stays under the filter, and a signal carries no answer.
#[rustfmt::skip]
const PROCESSES: &[c_long] = &[
    SYS_clone, SYS_clone3, SYS_fork, SYS_vfork, SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid, SYS_kill, SYS_tkill,
    SYS_tgkill, SYS_pidfd_open, SYS_pidfd_send_signal, SYS_kcmp, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn,
    SYS_rt_sigpending, SYS_rt_sigtimedwait, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_rt_sigsuspend,
    SYS_sigaltstack, SYS_pause, SYS_restart_syscall, SYS_getpid, SYS_gettid, SYS_getppid, SYS_getpgid, SYS_getpgrp,
    SYS_getsid, SYS_setpgid, SYS_setsid, SYS_sched_yield, SYS_sched_setparam, SYS_sched_getparam,
    SYS_sched_setscheduler, SYS_sched_getscheduler, SYS_sched_get_priority_max, SYS_sched_get_priority_min,
    SYS_sched_rr_get_interval, SYS_sched_setaffinity, SYS_sched_getaffinity, SYS_sched_setattr, SYS_sched_getattr,
    SYS_getpriority, SYS_setpriority, SYS_ioprio_set, SYS_ioprio_get, SYS_getcpu,
];

/// They read or set the process's own attributes, whose first values are inputs of every test. A new namespace shows
/// the same files until a `mount`, which is not harmless.
#[rustfmt::skip]
const ATTRIBUTES: &[c_long] = &[
    SYS_getuid, SYS_geteuid, SYS_getresuid, SYS_getgid, SYS_getegid, SYS_getresgid, SYS_getgroups, SYS_setuid,
    SYS_setreuid, SYS_setresuid, SYS_setfsuid, SYS_setgid, SYS_setregid, SYS_setresgid, SYS_setfsgid, SYS_setgroups,
    SYS_capget, SYS_capset, SYS_umask, SYS_getrlimit, SYS_setrlimit, SYS_prlimit64, SYS_uname, SYS_getcwd, SYS_prctl,
    SYS_arch_prctl, SYS_personality, SYS_modify_ldt, SYS_set_thread_area, SYS_get_thread_area, SYS_set_tid_address,
    SYS_set_robust_list, SYS_get_robust_list, SYS_rseq, SYS_unshare, SYS_seccomp, SYS_landlock_create_ruleset,
    SYS_landlock_add_rule, SYS_landlock_restrict_self,
];

/// They give the time, the load or chance, on which a deterministic test's result does not depend.
#[rustfmt::skip]
const CLOCKS: &[c_long] = &[
    SYS_time, SYS_times, SYS_gettimeofday, SYS_clock_gettime, SYS_clock_getres, SYS_adjtimex, SYS_clock_adjtime,
    SYS_nanosleep, SYS_clock_nanosleep, SYS_alarm, SYS_getitimer, SYS_setitimer, SYS_timer_create, SYS_timer_settime,
    SYS_timer_gettime, SYS_timer_getoverrun, SYS_timer_delete, SYS_timerfd_create, SYS_timerfd_settime,
    SYS_timerfd_gettime, SYS_getrusage, SYS_sysinfo, SYS_getrandom,
];

/// All calls that pass the filter, in groups.
pub const HARMLESS: [&[c_long]; 6] = [DESCRIPTORS, NEW_OBJECTS, MEMORY, PROCESSES, ATTRIBUTES, CLOCKS];

// The `libc` crate lacks these numbers of `arch/x86/entry/syscalls/syscall_64.tbl`.
const IO_PGETEVENTS: c_long = 333;
const CACHESTAT: c_long = 451;
const MAP_SHADOW_STACK: c_long = 453;
const FUTEX_WAKE_CALL: c_long = 454;
const FUTEX_WAIT_CALL: c_long = 455;
const FUTEX_REQUEUE_CALL: c_long = 456;
