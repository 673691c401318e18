//! Finds the old builds that cost more to keep than their tests do to run.
//!
//! A skipped test keeps its old build, and every later `test` compares that build again. So without a bound, the cost
//! of a run would grow with the project's history.

use std::cmp::Reverse;
use std::time::UNIX_EPOCH;

use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_exec::inputs::without_cargo_hash;
use spectrace_exec::runners::is_doctest_image;
use spectrace_model::Result;
use spectrace_model::run::Digest;
use spectrace_store::Recording;

/// About how long it takes to load and compare one symbol of a model.
const MICROS_PER_SYMBOL: u64 = 10;
/// A comparison that takes less is not worth a thought.
const NEGLIGIBLE_MICROS: u64 = 200_000;
/// A build is compared in many later runs, so its tests may take this many times as long as one comparison.
const PAYBACK_RUNS: u64 = 3;
/// So many builds of each binary are always kept: those whose tests take the longest.
const KEPT_BUILDS: usize = 2;

/// Says which builds are to be given up, by running their tests again.
pub struct OldBuilds<'a> {
    recording: Recording<'a>,
    /// When this `test` began, in microseconds since 1970. Under a runner it stores runs while it is still choosing.
    started: i64,
    /// It takes a pass over all runs, so it is made only when a large program has changed.
    times: Option<BuildTimes>,
}

/// Holds how long the tests of each build in a recording took.
#[derive(Default)]
struct BuildTimes {
    micros: FxHashMap<Digest, u64>,
    kept: FxHashSet<Digest>,
}

impl<'a> OldBuilds<'a> {
    pub fn new(recording: Recording<'a>) -> Self {
        Self { recording, started: UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64, times: None }
    }

    /// Says whether to give up the build `old`, which has so many symbols, for the build `new`.
    pub fn is_retired(&mut self, (old, symbols): (Digest, usize), new: Digest) -> Result<bool> {
        let comparing = symbols as u64 * MICROS_PER_SYMBOL;
        if comparing < NEGLIGIBLE_MICROS || old == new {
            return Ok(false);
        }
        let times = match &mut self.times {
            Some(known) => known,
            empty => {
                let mut builds = Vec::new();
                for test in self.recording.tests()?.iter().filter(|test| test.recorded < self.started) {
                    let Some(run) = self.recording.run(&test.name)? else { continue };
                    builds.extend(run.images.into_iter().map(|image| (image.path, image.model, run.micros)));
                }
                empty.insert(BuildTimes::new(builds))
            }
        };
        Ok(times.is_retired(old, new, comparing))
    }
}

impl BuildTimes {
    /// Takes the path, the build and the time of each image of each run.
    fn new(images: Vec<(String, Digest, u64)>) -> Self {
        let (mut times, mut by_binary) = (Self::default(), FxHashMap::<&str, FxHashSet<Digest>>::default());
        for (path, build, micros) in images.iter().filter(|(path, ..)| !is_doctest_image(path)) {
            *times.micros.entry(*build).or_default() += micros;
            by_binary.entry(without_cargo_hash(path).unwrap_or(path)).or_default().insert(*build);
        }
        for mut builds in by_binary.into_values().map(Vec::from_iter) {
            builds.sort_unstable_by_key(|build| (Reverse(times.micros[build]), *build));
            times.kept.extend(builds.into_iter().take(KEPT_BUILDS));
        }
        times
    }

    /// Once an earlier `test` has met the new build nothing more is given up, so that a second `test` finds nothing to run.
    fn is_retired(&self, old: Digest, new: Digest, comparing: u64) -> bool {
        let is_quick = self.micros.get(&old).is_some_and(|&micros| micros < PAYBACK_RUNS * comparing);
        is_quick && !self.kept.contains(&old) && !self.micros.contains_key(&new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_quick_builds_beyond_the_slowest_two_of_a_binary_are_given_up_and_only_for_a_new_one() {
        let build = |number: u8| Digest::of(&[number]);
        let runs = [
            ("deps/a-0123456789abcdef", 1, 900),
            ("deps/a-0123456789abcdef", 2, 800),
            ("deps/a-fedcba9876543210", 3, 200),
            ("deps/a-fedcba9876543210", 3, 200),
            ("deps/a-fedcba9876543210", 4, 200),
            ("b", 5, 1),
        ];
        let times = BuildTimes::new(runs.map(|(path, number, micros)| (path.into(), build(number), micros)).into());
        let retired =
            |new, comparing| Vec::from_iter((1..=5).filter(|&old| times.is_retired(build(old), build(new), comparing)));
        assert_eq!(retired(9, 100), [4]);
        assert_eq!(retired(9, 1000), [3, 4]);
        assert!(retired(2, 1000).is_empty());
    }
}
