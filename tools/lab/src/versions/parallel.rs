//! Works on several versions at once.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

/// Gives the results in order. No item is started after an error.
pub fn in_parallel<T: Sync, R: Send, E: Send>(
    jobs: usize,
    items: &[T],
    work: impl Fn(&T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let take_turns = || {
        while let index = next.fetch_add(1, Relaxed)
            && index < items.len()
        {
            let result = work(&items[index]);
            next.fetch_max(if result.is_ok() { 0 } else { items.len() }, Relaxed);
            results.lock().expect("a push does not panic").push((index, result));
        }
    };
    thread::scope(|scope| (0..jobs.min(items.len())).for_each(|_| _ = scope.spawn(take_turns)));
    let mut results = results.into_inner().expect("a push does not panic");
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
