//! Starts a test's first process, and sets it up before it calls `execve`.
//!
//! `std::process::Command` can set a limit only after a `fork`, whose cost grows with the recorder's memory. Here the
//! child borrows that memory until it calls `execve`, so it makes only raw system calls, on data prepared beforehand.

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_void};
use std::mem::MaybeUninit;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::{io, ptr};

use libc::syscall;
use rustix::process::Pid;
use serde::{Deserialize, Serialize};
use spectrace_abi::OWN_CALL;

/// The shell that runs a line which cannot be executed as it is.
pub const SHELL: &CStr = c"/bin/sh";
const STACK_SIZE: usize = 32 << 10;
const LAST_SIGNAL: c_long = 64;
const SIGNAL_SET_SIZE: usize = size_of::<u64>();

/// Says how to start a process.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SpawnRequest {
    /// Where a plain command's program may be, in order.
    pub candidates: Vec<CString>,
    pub arguments: Vec<CString>,
    /// What the shell runs if no candidate can be executed.
    pub line: CString,
    pub environment: Vec<CString>,
    pub directory: Option<CString>,
    /// Each resource with its soft and its hard limit.
    pub limits: Vec<(c_long, [u64; 2])>,
    /// A seccomp program, with one `sock_filter` in each word. An empty one is not installed.
    pub filter: Vec<u64>,
}

/// Holds a process that leads a group of its own. It must be reaped even if its report has an error.
pub struct StartedProcess {
    pub pid: Pid,
    pub pidfd: OwnedFd,
    /// The seccomp listener, if a filter was asked for and the system took it.
    pub listener: Option<OwnedFd>,
    pub report: ExecReport,
}

/// Says which programs the child tried to execute, and the `errno` if it could not start any.
#[derive(Default, Serialize, Deserialize)]
pub struct ExecReport {
    pub tried_candidates: usize,
    pub tried_shell: bool,
    pub error: c_int,
}

/// All that the child reads, and what it writes.
struct ChildState<'a> {
    request: &'a SpawnRequest,
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    streams: [RawFd; 3],
    listener: Option<RawFd>,
    report: ExecReport,
}

/// Starts a process with these three standard streams, and returns once it has called `execve` or ended.
pub fn start(request: &SpawnRequest, streams: [RawFd; 3]) -> io::Result<StartedProcess> {
    let pointers = |strings: &[CString]| strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect();
    let (arguments, environment) = (pointers(&request.arguments), pointers(&request.environment));
    let mut state =
        ChildState { request, arguments, environment, streams, listener: None, report: ExecReport::default() };
    let mut stack = [MaybeUninit::<u128>::uninit(); STACK_SIZE / size_of::<u128>()];
    let mut pidfd: c_int = -1;
    let descriptors = if request.filter.is_empty() { 0 } else { libc::CLONE_FILES };
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | descriptors | libc::CLONE_PIDFD | libc::SIGCHLD;
    // One of the recorder's handlers must not run in the child.
    let mask = swap_signal_mask(u64::MAX);
    // SAFETY: this thread sleeps until the child has called `execve` or ended, so `stack` and `state` outlive its use.
    let pid = unsafe {
        libc::clone(child, stack.as_mut_ptr_range().end.cast(), flags, (&raw mut state).cast(), &raw mut pidfd)
    };
    let pid = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error);
    swap_signal_mask(mask);
    let pid = pid?;
    if pidfd < 0 {
        return Err(io::Error::other("spectrace needs Linux 5.3 or later"));
    }
    // SAFETY: `clone` and the child made the descriptors in this process's table, and nothing else owns them.
    let own = |descriptor| unsafe { OwnedFd::from_raw_fd(descriptor) };
    Ok(StartedProcess { pid, pidfd: own(pidfd), listener: state.listener.map(own), report: state.report })
}

extern "C" fn child(state: *mut c_void) -> c_int {
    // SAFETY: `start` passes a `ChildState` with valid pointers, and sleeps while this runs.
    unsafe {
        let state = &mut *state.cast::<ChildState>();
        if prepare(state) {
            execute(state);
        }
        state.report.error = errno();
    }
    127
}

/// Sets up the child's signals, directory, filter, limits and streams. Says whether every step worked.
fn prepare(state: &mut ChildState) -> bool {
    let SpawnRequest { directory, limits, filter, .. } = state.request;
    reset_signals();
    // SAFETY: the path is a valid string. It comes before the filter, which would hold the call.
    if directory.as_ref().is_some_and(|path| unsafe { syscall(libc::SYS_chdir, path.as_ptr()) } != 0) {
        return false;
    }
    if !filter.is_empty() {
        // The table of descriptors is still the parent's, so the listener lands there.
        state.listener = install(filter);
        if !unshare_descriptors() {
            return false;
        }
    }
    let redirect = |(&from, to): (&RawFd, c_long)| {
        // SAFETY: the child has its own table of descriptors.
        c_long::from(from) == to || unsafe { own_call(libc::SYS_dup3, [from.into(), to, 0, 0]) }
    };
    // SAFETY: these change only the child, and read only `limits`.
    let is_set_up = unsafe {
        own_call(libc::SYS_setpgid, [0; 4])
            // A recorder that is killed outright can no longer enforce the timeout.
            && own_call(libc::SYS_prctl, [libc::PR_SET_PDEATHSIG.into(), libc::SIGKILL.into(), 0, 0])
            && limits.iter().all(|(resource, limit)| own_call(libc::SYS_setrlimit, [*resource, limit.as_ptr() as _, 0, 0]))
    };
    is_set_up && state.streams.iter().zip(0..).all(redirect)
}

/// Puts the calling thread under the filter for good, and gives the listener's descriptor.
fn install(filter: &[u64]) -> Option<RawFd> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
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

/// Containers often forbid `unshare`, and a `close_range` that closes nothing does the same since Linux 5.9.
fn unshare_descriptors() -> bool {
    let (none, unshare) = (c_long::from(u32::MAX), c_long::from(libc::CLOSE_RANGE_UNSHARE));
    // SAFETY: these change only the child.
    unsafe {
        own_call(libc::SYS_close_range, [none, none, unshare, 0])
            || own_call(libc::SYS_unshare, [libc::CLONE_FILES.into(), 0, 0, 0])
    }
}

/// Makes a call that a filter must not hold, since the thread that would answer sleeps. Says whether it worked.
///
/// # Safety
/// The arguments must be valid for the call.
unsafe fn own_call(number: c_long, [first, second, third, fourth]: [c_long; 4]) -> bool {
    // SAFETY: as the caller vouches.
    unsafe { syscall(number, first, second, third, fourth, 0_i64, c_long::from(OWN_CALL)) >= 0 }
}

/// Returns only if not even the shell can be executed.
///
/// # Safety
/// The lists in `state` must hold valid strings, and end with a null pointer.
unsafe fn execute(state: &mut ChildState) {
    let (environment, pass) = (state.environment.as_ptr() as c_long, c_long::from(OWN_CALL));
    let execve = |program: &CStr, arguments: &[*const c_char]| {
        // SAFETY: as this function requires.
        unsafe { own_call(libc::SYS_execve, [program.as_ptr() as _, arguments.as_ptr() as _, environment, pass]) };
    };
    for candidate in &state.request.candidates {
        state.report.tried_candidates += 1;
        execve(candidate, &state.arguments);
        if !matches!(errno(), libc::ENOENT | libc::ENOTDIR) {
            break;
        }
    }
    // The shell knows what to print, which status to give, and how to run a script without `#!`.
    state.report.tried_shell = true;
    execve(SHELL, &[c"sh".as_ptr(), c"-c".as_ptr(), state.request.line.as_ptr(), ptr::null()]);
}

/// Ignored signals stay so, as over any `execve`, except the one that Rust's own start-up ignores.
fn reset_signals() {
    /// The kernel's `sigaction`, which starts with the handler. All zeros is the default action.
    type Action = [usize; 4];
    let default = Action::default();
    for signal in 1..=LAST_SIGNAL {
        let mut old = Action::default();
        // SAFETY: the child has its own table of actions, and both pointers are to whole ones.
        unsafe {
            syscall(libc::SYS_rt_sigaction, signal, &raw const default, &raw mut old, SIGNAL_SET_SIZE);
            if old[0] == libc::SIG_IGN && signal != c_long::from(libc::SIGPIPE) {
                syscall(libc::SYS_rt_sigaction, signal, &raw const old, ptr::null_mut::<Action>(), SIGNAL_SET_SIZE);
            }
        }
    }
    swap_signal_mask(0);
}

fn swap_signal_mask(mask: u64) -> u64 {
    let mut old = 0;
    let how = c_long::from(libc::SIG_SETMASK);
    // SAFETY: both pointers are to whole sets.
    unsafe { syscall(libc::SYS_rt_sigprocmask, how, &raw const mask, &raw mut old, SIGNAL_SET_SIZE) };
    old
}

/// The child shares this with the sleeping thread that started it.
fn errno() -> c_int {
    // SAFETY: every thread has one.
    unsafe { *libc::__errno_location() }
}
