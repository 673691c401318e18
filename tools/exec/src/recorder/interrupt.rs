//! Lets a recording end in order on Ctrl-C. Tests have their own process groups, so the terminal does not reach them.

use std::ffi::c_int;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

static CAUGHT: AtomicI32 = AtomicI32::new(0);

/// From now on, a signal that asks this process to end stops [`crate::recorder::record`] instead. Follow with [`exit_if_caught`].
pub fn catch() {
    extern "C" fn note(signal: c_int) {
        CAUGHT.store(signal, Relaxed);
    }

    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
        // SAFETY: the handler only stores to an atomic.
        unsafe {
            // What `nohup` or a shell's `&` ignores stays ignored.
            if libc::signal(signal, note as *const () as libc::sighandler_t) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}

pub fn was_caught() -> bool {
    CAUGHT.load(Relaxed) != 0
}

/// Dies of the signal that was caught, if any, so that a calling shell stops too.
pub fn exit_if_caught() {
    let signal = CAUGHT.load(Relaxed);
    if signal != 0 {
        // SAFETY: no handler is installed or run.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
        // The first process of a container cannot die of its own signal.
        std::process::exit(128 + signal);
    }
}
