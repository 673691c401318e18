//! Starts a test's first process.
//!
//! `std::process::Command` can set a limit only after a `fork`, whose cost grows with the recorder's memory. Here the
//! child borrows that memory until it calls `execve`, so it makes only raw system calls, on data prepared beforehand.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_long, c_void};
use std::fs::File;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{env, io, ptr};

use libc::syscall;
use rustix::process::{Pid, Resource, getrlimit};
use spectrace_abi::ARENA_SIZE;
use spectrace_collector::Ticket;
use spectrace_runners::Command;

use crate::RecorderError;
use crate::output::Output;
use crate::process::Group;

const SHELL: &CStr = c"/bin/sh";
const STACK_SIZE: usize = 32 << 10;
const LAST_SIGNAL: c_long = 64;
const SIGNAL_SET_SIZE: usize = size_of::<u64>();

/// What is the same for every test.
pub struct Spawner {
    null: File,
    environment: Vec<CString>,
    search_path: Vec<PathBuf>,
    hard_lock_limit: u64,
}

/// All that the child reads, and the one field that it writes.
struct Launch<'a> {
    /// Where a plain command's program may be, in order.
    candidates: &'a [CString],
    arguments: &'a [*const c_char],
    shell_arguments: [*const c_char; 4],
    environment: &'a [*const c_char],
    streams: [RawFd; 3],
    lock_limit: libc::rlimit64,
    error: c_int,
}

impl Spawner {
    pub fn new() -> Result<Self, RecorderError> {
        let hard_lock_limit = getrlimit(Resource::Locks).maximum.unwrap_or(u64::MAX);
        if hard_lock_limit
            < (Ticket { pid: std::process::id(), descriptor: u16::MAX, generation: Ticket::GENERATIONS - 1 }).to_limit()
        {
            return Err(RecorderError::LockLimit(hard_lock_limit));
        }
        // Creating an arena would end the recorder with SIGXFSZ.
        if let Some(limit) = getrlimit(Resource::Fsize).current.filter(|&limit| limit < ARENA_SIZE) {
            return Err(RecorderError::FileSizeLimit(limit));
        }
        // SAFETY: no handler is installed. If the signal were left ignored, Linux would discard the tests' statuses.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
        let variables = env::vars_os().map(|(name, value)| c_string([name, value].join(OsStr::new("="))));
        Ok(Self {
            null: File::open("/dev/null").map_err(RecorderError::Resources)?,
            environment: variables.collect::<io::Result<_>>().map_err(RecorderError::Resources)?,
            search_path: env::var_os("PATH").map(|path| env::split_paths(&path).collect()).unwrap_or_default(),
            hard_lock_limit,
        })
    }

    pub fn spawn(&self, command: &Command, ticket: Ticket) -> io::Result<(Group, Output)> {
        let words = command.words.as_deref().unwrap_or_default();
        let candidates = words.first().map_or(Ok(Vec::new()), |program| self.candidates(program))?;
        let arguments = words.iter().map(c_string).collect::<io::Result<Vec<_>>>()?;
        let line = c_string(&command.line)?;
        let ((stdout, stdout_end), (stderr, stderr_end)) = (io::pipe()?, io::pipe()?);
        let group = start(&mut Launch {
            candidates: &candidates,
            arguments: &pointers(&arguments),
            shell_arguments: [c"sh".as_ptr(), c"-c".as_ptr(), line.as_ptr(), ptr::null()],
            environment: &pointers(&self.environment),
            streams: [self.null.as_raw_fd(), stdout_end.as_raw_fd(), stderr_end.as_raw_fd()],
            lock_limit: libc::rlimit64 { rlim_cur: ticket.to_limit(), rlim_max: self.hard_lock_limit },
            error: 0,
        })?;
        Ok((group, Output::new(stdout, stderr)))
    }

    fn candidates(&self, program: &str) -> io::Result<Vec<CString>> {
        if program.contains('/') {
            return Ok(vec![c_string(program)?]);
        }
        self.search_path.iter().map(|folder| c_string(folder.join(program))).collect()
    }
}

fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    Ok(CString::new(text.as_ref().as_bytes())?)
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
}

fn start(launch: &mut Launch) -> io::Result<Group> {
    let mut stack = [MaybeUninit::<u128>::uninit(); STACK_SIZE / size_of::<u128>()];
    let mut pidfd: c_int = -1;
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_PIDFD | libc::SIGCHLD;
    // One of the recorder's handlers must not run in the child.
    let mask = swap_signal_mask(u64::MAX);
    // SAFETY: this thread sleeps until the child has called `execve` or ended, so `stack` and `launch` outlive its use.
    let pid = unsafe {
        libc::clone(child, stack.as_mut_ptr_range().end.cast(), flags, ptr::from_mut(launch).cast(), &raw mut pidfd)
    };
    let pid = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error);
    swap_signal_mask(mask);
    let pid = pid?;
    if pidfd < 0 {
        return Err(io::Error::other("spectrace needs Linux 5.3 or later"));
    }
    // SAFETY: `clone` made the descriptor, and nothing else owns it.
    let group = Group::new(pid, unsafe { OwnedFd::from_raw_fd(pidfd) });
    if launch.error == 0 { Ok(group) } else { Err(io::Error::from_raw_os_error(launch.error)) }
}

extern "C" fn child(launch: *mut c_void) -> c_int {
    // SAFETY: `start` passes a `Launch` with valid pointers, and sleeps while this runs.
    unsafe {
        let launch = &mut *launch.cast::<Launch>();
        if prepare(launch) {
            execute(launch);
        }
        launch.error = errno();
    }
    127
}

/// Says whether every step worked.
fn prepare(launch: &Launch) -> bool {
    reset_signals();
    let redirect = |(&from, to): (&RawFd, c_long)| {
        // SAFETY: the child has its own table of descriptors.
        unsafe { syscall(libc::SYS_dup3, c_long::from(from), to, 0_i64) >= 0 }
    };
    // SAFETY: these change only the child, and read only `lock_limit`.
    let is_set_up = unsafe {
        syscall(libc::SYS_setpgid, 0_i64, 0_i64) == 0
            // A recorder that is killed outright can no longer enforce the timeout.
            && syscall(libc::SYS_prctl, c_long::from(libc::PR_SET_PDEATHSIG), c_long::from(libc::SIGKILL)) == 0
            && syscall(libc::SYS_setrlimit, c_long::from(libc::RLIMIT_LOCKS), &raw const launch.lock_limit) == 0
    };
    is_set_up && launch.streams.iter().zip(0..).all(redirect)
}

/// Returns only if not even the shell can be executed.
///
/// # Safety
/// The lists in `launch` must hold valid strings, and end with a null pointer.
unsafe fn execute(launch: &Launch) {
    let execve = |program: &CStr, arguments: &[*const c_char]| {
        // SAFETY: as this function requires.
        unsafe { syscall(libc::SYS_execve, program.as_ptr(), arguments.as_ptr(), launch.environment.as_ptr()) };
    };
    for candidate in launch.candidates {
        execve(candidate, launch.arguments);
        if !matches!(errno(), libc::ENOENT | libc::ENOTDIR) {
            break;
        }
    }
    // The shell knows what to print, which status to give, and how to run a script without `#!`.
    execve(SHELL, &launch.shell_arguments);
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
