//! Stands in for each test under a runner. It asks the recorder what to do, and ends as the test would have.
//!
//! It runs once for every test, chosen or not. So it is linked statically, and skips Rust's own start-up, which would
//! also change how `SIGPIPE` is handled.
#![no_main]

use std::ffi::{CStr, CString, OsStr, c_char, c_int};
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, ptr};

use rustix::fs::{Mode, OFlags};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, set_parent_process_death_signal, waitpid};
use spectrace_launcher::{
    Channel, Handshake, LauncherRequest, Reaped, SOCKET_NAME, SpawnRequest, StartReply, Termination, start,
};

/// The signals with which a runner may ask a test to end.
const STOPPING: [c_int; 7] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM];

/// The process group of the test that is running, or 0.
static GROUP: AtomicI32 = AtomicI32::new(0);
/// The signal that was passed on to that group, or 0.
static STOPPED_BY: AtomicI32 = AtomicI32::new(0);

#[unsafe(no_mangle)]
extern "C" fn main(_: c_int, arguments: *const *const c_char, environment: *const *const c_char) -> c_int {
    // SAFETY: the C library gives `main` two lists of strings that end with a null pointer.
    let (arguments, environment) = unsafe { (strings(arguments), strings(environment)) };
    let termination = shake_hands(arguments, environment).and_then(serve).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "spectrace: the test's launcher failed: {error}");
        // A runner could take any status for a failure that it expects.
        Termination::Signal(libc::SIGKILL)
    });
    match termination {
        Termination::Exit(status) => status,
        Termination::Signal(signal) => die_of(signal),
    }
}

/// # Safety
/// The list must hold valid strings, and end with a null pointer.
unsafe fn strings(list: *const *const c_char) -> Vec<CString> {
    // SAFETY: as this function requires.
    unsafe {
        (0..).map(|at| *list.add(at)).take_while(|it| !it.is_null()).map(|it| CStr::from_ptr(it).into()).collect()
    }
}

fn shake_hands(arguments: Vec<CString>, environment: Vec<CString>) -> io::Result<Channel> {
    let own = Path::new(OsStr::from_bytes(arguments.first().map_or(b"", |own| own.as_bytes())));
    // A socket's address holds only 107 bytes, and the folder's path may be longer.
    let folder = rustix::fs::open(own.parent().unwrap_or(own), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    let channel = Channel(UnixStream::connect(format!("/proc/self/fd/{}/{SOCKET_NAME}", folder.as_raw_fd()))?);
    let directory = CString::new(env::current_dir()?.into_os_string().into_vec())?;
    let handshake = Handshake { arguments, environment, directory, pid: std::process::id() };
    channel.send(&handshake, &[io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()])?;
    Ok(channel)
}

fn serve(mut channel: Channel) -> io::Result<Termination> {
    let mut is_copy = false;
    loop {
        let (request, mut descriptors) = match channel.receive() {
            Err(_) if is_copy => return Ok(Termination::Exit(0)),
            received => received?,
        };
        match request {
            LauncherRequest::Start(request) => start_test(&channel, &request, &descriptors)?,
            LauncherRequest::Reap => {
                let (termination, stopped_by) = (reap()?, STOPPED_BY.load(Relaxed));
                channel.send(&Reaped { termination, was_stopped: stopped_by != 0 }, &[])?;
                if stopped_by != 0 {
                    return Ok(Termination::Signal(stopped_by));
                }
            }
            // SAFETY: this process has one thread.
            LauncherRequest::Fork => match (unsafe { libc::fork() }, descriptors.pop()) {
                (-1, _) => return Err(io::Error::last_os_error()),
                (0, Some(socket)) => {
                    set_parent_process_death_signal(Some(Signal::KILL))?;
                    (channel, is_copy) = (Channel(socket.into()), true);
                }
                _ => {}
            },
            LauncherRequest::Exec { arguments, environment } => return Err(exec(&arguments, &environment)),
            LauncherRequest::End(termination) => return Ok(termination),
        }
    }
}

fn start_test(channel: &Channel, request: &SpawnRequest, streams: &[OwnedFd]) -> io::Result<()> {
    pass_on_signals();
    let stream = |at: usize| streams.get(at).map_or(0, AsRawFd::as_raw_fd);
    match start(request, [stream(2), stream(0), stream(1)]) {
        Ok(started) => {
            let pid = started.pid.as_raw_nonzero().get();
            GROUP.store(pid, Relaxed);
            let descriptors: Vec<BorrowedFd> =
                [&started.pidfd].into_iter().chain(&started.listener).map(AsFd::as_fd).collect();
            channel.send(&StartReply::Ok((pid, started.report)), &descriptors)
        }
        Err(error) => channel.send(&StartReply::Err(error.raw_os_error().unwrap_or(libc::EIO)), &[]),
    }
}

fn reap() -> io::Result<Termination> {
    let pid = Pid::from_raw(GROUP.load(Relaxed));
    let (_, status) = retry_on_intr(|| waitpid(pid, WaitOptions::empty()))?.expect("a blocking wait gives a status");
    GROUP.store(0, Relaxed);
    Ok(status.into())
}

/// A test has a process group of its own, which a runner's signal would not reach.
fn pass_on_signals() {
    extern "C" fn pass_on(signal: c_int) {
        match GROUP.load(Relaxed) {
            0 => die_of(signal),
            group => {
                STOPPED_BY.store(signal, Relaxed);
                // SAFETY: no memory is involved.
                unsafe { libc::kill(-group, signal) };
            }
        }
    }

    for signal in STOPPING {
        // SAFETY: the handler makes only system calls that a handler may.
        unsafe {
            // The test is to inherit what the runner ignores.
            if libc::signal(signal, pass_on as *const () as libc::sighandler_t) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}

fn exec(arguments: &[CString], environment: &[CString]) -> io::Error {
    let pointers = |strings: &[CString]| Vec::from_iter(strings.iter().map(|it| it.as_ptr()).chain([ptr::null()]));
    let (arguments, environment) = (pointers(arguments), pointers(environment));
    // SAFETY: both lists hold valid strings, and end with a null pointer.
    unsafe { libc::execvpe(arguments[0], arguments.as_ptr(), environment.as_ptr()) };
    io::Error::last_os_error()
}

fn die_of(signal: c_int) -> ! {
    // SAFETY: these change only this process, and all zeros is an empty set.
    unsafe {
        // The test has left its own core dump, which this one would replace.
        libc::prctl(libc::PR_SET_DUMPABLE, 0_u64);
        libc::signal(signal, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), ptr::null_mut());
        libc::raise(signal);
        libc::_exit(128 + signal)
    }
}
