//! Tests how the supervisor starts.

use std::alloc::{GlobalAlloc, Layout, System};
use std::process::Command;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, process};

use rustix::process::{
    Resource, Rlimit, WaitId, WaitIdOptions, geteuid, getpid, set_child_subreaper, setrlimit, waitid,
};
use spectrace_exec::inputs::watch::SeccompSupervisor;

/// Ends a forked child that allocates, where another thread's lock could have stopped it for ever.
struct NotAfterFork(AtomicU32);

// SAFETY: all memory comes from the system's allocator.
unsafe impl GlobalAlloc for NotAfterFork {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // Relaxed is enough, since the first allocation comes before any thread or fork.
        let is_child = self.0.compare_exchange(0, process::id(), Relaxed, Relaxed).is_err_and(|id| id != process::id());
        // SAFETY: the caller vouches for the layout.
        unsafe { if is_child { libc::_exit(1) } else { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: the caller vouches that `alloc` gave the address.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: NotAfterFork = NotAfterFork(AtomicU32::new(0));

/// Says whether this process is the test's own. If not, it runs the test in one that is.
fn is_alone(test: &str) -> bool {
    if env::var_os("ALONE").is_some() {
        return true;
    }
    let output = Command::new(env::current_exe().unwrap()).arg(test).env("ALONE", "1").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "{report}");
    false
}

#[test]
fn it_never_allocates() {
    if is_alone("it_never_allocates") {
        set_child_subreaper(Some(getpid())).unwrap();
        drop(SeccompSupervisor::start().unwrap());
        let supervisor = waitid(WaitId::All, WaitIdOptions::EXITED).unwrap().unwrap();
        assert_eq!(supervisor.exit_status(), Some(0));
    }
}

#[test]
fn a_failed_second_fork_is_an_error() {
    if !geteuid().is_root() {
        return eprintln!("skipped: only root can become a user whose processes can be counted");
    }
    if !is_alone("a_failed_second_fork") {
        return;
    }
    // The limit counts this process's threads, and leaves room for one fork.
    let tasks = Some(std::fs::read_dir("/proc/self/task").unwrap().count() as u64 + 1);
    // SAFETY: the call involves no memory. No other process has this user's id.
    assert_eq!(unsafe { libc::setuid(3_000_000 + process::id()) }, 0);
    setrlimit(Resource::Nproc, Rlimit { current: tasks, maximum: tasks }).unwrap();
    assert_eq!(SeccompSupervisor::start().err().and_then(|error| error.raw_os_error()), Some(libc::EAGAIN));
}
