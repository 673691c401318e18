//! Works on several tests or versions at once.

use std::io;

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use spectrace_model::Result;

/// Calls `work` for each item on up to `jobs` threads. Items start in their order, and
/// none starts after an error. Gives the results in that order.
pub fn in_parallel<T: Sync, R: Send>(
    jobs: usize,
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let threads = jobs.min(items.len());
    if threads <= 1 {
        return items.iter().map(work).collect();
    }
    // Unlike a split of the slice, a bridge hands out one item at a time, so a long one holds up no other.
    let numbered = |(index, item)| Ok((index, work(item)?));
    let all = || items.iter().enumerate().par_bridge().map(numbered).collect::<Result<Vec<_>>>();
    let pool = ThreadPoolBuilder::new().num_threads(threads);
    let mut results = pool
        .build_scoped(|thread| thread.run(), |pool| pool.install(all))
        .map_err(|cause| io::Error::other(format!("cannot start {threads} threads: {cause}\nUse fewer --jobs.")))??;
    results.sort_by_key(|&(index, _)| index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use spectrace_model::Error;

    use super::*;

    #[test]
    fn every_thread_takes_an_item_and_the_results_keep_their_order() {
        for jobs in [1, 2, 3, 17] {
            // No round can end unless all threads are at work at once.
            let (barrier, items) = (Barrier::new(jobs), Vec::from_iter(0..3 * jobs));
            let results = in_parallel(jobs, &items, |&item| Ok((barrier.wait(), item))).unwrap();
            assert!(results.iter().map(|result| result.1).eq(items));
        }
    }

    #[test]
    fn an_error_is_not_lost() {
        let fail_at_3 = |&item: &u8| if item == 3 { Err(Error::input("three")) } else { Ok(()) };
        assert_eq!(in_parallel(2, &[1, 2, 3, 4], fail_at_3).unwrap_err().to_string(), "three");
    }
}
