//! A lock for the rare steps that two threads must not take at once.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Release};

use crate::linux;

const SLEEP_MICROS: usize = 20;

/// A spin lock that sleeps. It holds the id of the process that has it, so that the child of a `fork` is not kept
/// waiting by a thread that stayed in the parent.
pub struct Lock(AtomicU32);

impl Lock {
    pub const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    /// Runs `work` under the lock. Signals must be blocked, or a handler could wait for its own thread.
    pub fn hold<T>(&self, work: impl FnOnce() -> T) -> T {
        let pid = linux::process_id();
        // Acquire pairs with the Release below.
        while self.0.swap(pid, Acquire) == pid {
            linux::sleep_micros(SLEEP_MICROS);
        }
        let result = work();
        // Release pairs with the Acquire above.
        self.0.store(0, Release);
        result
    }
}
