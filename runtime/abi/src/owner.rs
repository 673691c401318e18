//! Says which thread owns a thread state, and passes that from a finished thread to a new one.
//!
//! An owner is a thread and its thread pointer. Neither is enough by itself: the child of a `vfork` has another id
//! than the thread whose state it uses, and a finished thread's pointer is given to later ones.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU64, Ordering};

/// An atomic word. The tests put `loom`'s in its place.
pub trait AtomicWord {
    fn load(&self, order: Ordering) -> u64;
    fn store(&self, value: u64, order: Ordering);
    /// Says whether the word was `old`, and so is now `new`.
    fn replace(&self, old: u64, new: u64, order: Ordering) -> bool;
}

impl AtomicWord for AtomicU64 {
    fn load(&self, order: Ordering) -> u64 {
        AtomicU64::load(self, order)
    }

    fn store(&self, value: u64, order: Ordering) {
        AtomicU64::store(self, value, order)
    }

    fn replace(&self, old: u64, new: u64, order: Ordering) -> bool {
        self.compare_exchange(old, new, order, Relaxed).is_ok()
    }
}

/// Stands in for the thread during a hand-over, while the pointer may still be the last owner's.
const CHANGING: u64 = u64::MAX;

/// The thread that owns a thread state, and its thread pointer.
#[derive(Default)]
pub struct Owner<W> {
    thread: W,
    pointer: W,
}

impl<W: AtomicWord> Owner<W> {
    /// Sets the owner. Only a caller that no other thread can compete with may do so.
    pub fn set(&self, thread: u64, pointer: u64) {
        self.pointer.store(pointer, Relaxed);
        // Release pairs with the Acquire in `get`: whoever sees the thread sees its pointer.
        self.thread.store(thread, Release);
    }

    /// Gives the thread and its pointer, or `None` during a hand-over. The two are read one after the other,
    /// so they are a pair only if the caller then finds the thread alive.
    pub fn get(&self) -> Option<(u64, u64)> {
        // Acquire pairs with the Release in `set`.
        let thread = self.thread.load(Acquire);
        (thread != CHANGING).then(|| (thread, self.pointer.load(Relaxed)))
    }

    /// Makes the caller the owner if the last one has finished. Of several callers only one succeeds, and the others
    /// write nothing.
    pub fn take_over(&self, thread: u64, pointer: u64, is_alive: impl FnOnce(u64) -> bool) -> bool {
        // Acquire pairs with the Release in `set`: the last owner's pointer is not stored after the new one.
        let is_won =
            self.get().is_some_and(|(last, _)| !is_alive(last) && self.thread.replace(last, CHANGING, Acquire));
        if is_won {
            self.set(thread, pointer);
        }
        is_won
    }
}
