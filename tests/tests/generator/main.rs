//! Edits generated projects at random. Each test whose result changes under the plain compiler must be chosen.
//!
//! tests/README.md says how to run more seeds, and how to add a part.

mod cargo;
mod clang;
mod edits;
mod make;
mod parts;
mod statements;
mod subject;
mod tally;
mod trial;

use std::sync::Mutex;
use std::thread;

use spectrace_tests::seeds;

use crate::tally::Tally;

#[test]
fn every_test_whose_result_changes_is_chosen() {
    let (seeds, tally) = (Mutex::new(seeds(1..=3)), Mutex::new(Tally::default()));
    let next_seed = || seeds.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(seed) = next_seed() {
                    trial::run(seed, &tally);
                }
            });
        }
    });
    let tally = tally.into_inner().unwrap();
    println!("{tally}");
    let faults = tally.faults();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
