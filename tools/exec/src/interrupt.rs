//! Lets work end in order on Ctrl-C. Tests have their own process groups, so the terminal does not reach them.

use std::ffi::c_int;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::{mem, process, ptr};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use spectrace_model::{Error, Result};

/// The number of the last signal, or 0.
static CAUGHT: OnceLock<Arc<AtomicUsize>> = OnceLock::new();

/// From now on, a signal that asks this process to end only stops its work. Follow with [`exit_if_caught`].
pub fn catch() {
    CAUGHT.get_or_init(|| {
        let caught = Arc::default();
        // What `nohup` or a shell's `&` ignores stays ignored.
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal)) {
            signal_hook::flag::register_usize(signal, Arc::clone(&caught), signal as usize)
                .expect("these signals can be caught");
        }
        caught
    });
}

pub fn was_caught() -> bool {
    caught().is_some()
}

/// Fails once a signal has been caught, so that `?` ends the work in hand.
pub fn check() -> Result<()> {
    if was_caught() { Err(Error::interrupted()) } else { Ok(()) }
}

/// Dies of the signal that was caught, if any, so that a calling shell stops too.
pub fn exit_if_caught() {
    let Some(signal) = caught() else { return };
    // The first process of a container cannot die of its own signal.
    if process::id() != 1 {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    process::exit(128 + signal);
}

fn caught() -> Option<c_int> {
    Some(CAUGHT.get()?.load(Relaxed) as c_int).filter(|&signal| signal != 0)
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only reads the present one.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
