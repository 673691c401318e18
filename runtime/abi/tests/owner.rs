//! Runs the hand-over of a thread state under every interleaving.

use std::sync::atomic::Ordering;

use loom::sync::Arc;
use loom::thread;
use spectrace_abi::owner::{AtomicWord, Owner};

const FINISHED: u64 = 1;
/// That of the finished thread, which the C library gives to a later one.
const OLD_POINTER: u64 = 100;
const NEW_POINTER: u64 = 200;

#[derive(Default)]
struct Modelled(loom::sync::atomic::AtomicU64);

impl AtomicWord for Modelled {
    fn load(&self, order: Ordering) -> u64 {
        self.0.load(order)
    }

    fn store(&self, value: u64, order: Ordering) {
        self.0.store(value, order)
    }

    fn replace(&self, old: u64, new: u64, order: Ordering) -> bool {
        self.0.compare_exchange(old, new, order, Ordering::Relaxed).is_ok()
    }
}

fn is_alive(thread: u64) -> bool {
    thread != FINISHED
}

fn of_finished_thread() -> Arc<Owner<Modelled>> {
    let owner = Arc::new(Owner::default());
    owner.set(FINISHED, OLD_POINTER);
    owner
}

#[test]
fn one_of_two_threads_takes_over_and_keeps_its_pointer() {
    loom::model(|| {
        let owner = of_finished_thread();
        let shared = owner.clone();
        let other = thread::spawn(move || shared.take_over(2, OLD_POINTER, is_alive));
        let has_won = owner.take_over(3, NEW_POINTER, is_alive);
        assert_ne!(has_won, other.join().unwrap());
        assert_eq!(owner.get(), Some(if has_won { (3, NEW_POINTER) } else { (2, OLD_POINTER) }));
    });
}

#[test]
fn a_thread_with_the_old_pointer_never_takes_the_new_owner_for_itself() {
    loom::model(|| {
        let owner = of_finished_thread();
        let shared = owner.clone();
        let other = thread::spawn(move || shared.take_over(3, NEW_POINTER, is_alive));
        assert!(!owner.get().is_some_and(|(thread, pointer)| pointer == OLD_POINTER && is_alive(thread)));
        assert!(other.join().unwrap());
    });
}
