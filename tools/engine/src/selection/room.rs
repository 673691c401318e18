//! Decides how many old builds are held at once.
//!
//! A runner comes to its tests in its own order, which mixes the builds on which they last ran. With too little room,
//! nearly every test would have its build compared again. So the room doubles whenever a forgotten build comes back.

use std::hash::Hash;

use rustc_hash::FxHashSet;

/// The most room, as a multiple of the least.
const MAX_FACTOR: usize = 8;

/// Remembers the builds that were forgotten for lack of room.
pub struct Room<Build> {
    forgotten: FxHashSet<Build>,
    factor: usize,
}

impl<Build: Eq + Hash> Room<Build> {
    pub fn new() -> Self {
        Self { forgotten: FxHashSet::default(), factor: 1 }
    }

    /// Says whether there is room for a build. `load` is what is held now, as a multiple of the least room.
    pub fn admits(&mut self, build: &Build, load: usize) -> bool {
        if load >= self.factor && self.forgotten.contains(build) {
            self.factor = MAX_FACTOR.min(self.factor * 2);
        }
        load < self.factor
    }

    pub fn forget(&mut self, builds: impl IntoIterator<Item = Build>) {
        self.forgotten.extend(builds);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Counts the comparisons and the most builds held at once, if each build fills the least room.
    fn visit(builds: impl Iterator<Item = usize>) -> (usize, usize) {
        let (mut room, mut held, mut comparisons, mut most) = (Room::new(), Vec::new(), 0, 0);
        for build in builds {
            if !held.contains(&build) {
                if !room.admits(&build, held.len()) {
                    room.forget(held.drain(..));
                }
                held.push(build);
                (comparisons, most) = (comparisons + 1, most.max(held.len()));
            }
        }
        (comparisons, most)
    }

    #[test]
    fn mixed_builds_are_not_compared_again_for_each_test() {
        assert_eq!(visit((0..1000).map(|test| test % 6)), (11, 6));
    }

    #[test]
    fn room_grows_only_for_builds_that_come_back_and_only_so_far() {
        assert_eq!(visit((0..1000).map(|test| test / 10)), (100, 1));
        assert_eq!(visit((0..1000).map(|test| test % 50)).1, MAX_FACTOR);
    }
}
