//! Finds the changes in code that no recorded test reaches.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::RangeInclusive;

use spectrace_analyzer::changes::{Change, ChangeId, ChangeKind};
use spectrace_analyzer::selection::BinaryDiff;
use spectrace_exec::runners::is_doctest_image;
use spectrace_model::Result;
use spectrace_model::run::{Digest, Run};

use crate::ModelCache;

/// Numbers the changes of all images and builds, and notes which of them some test has reached.
#[derive(Default)]
pub struct ChangeTracker {
    changes: BTreeMap<Change, usize>,
    is_reached: Vec<bool>,
    /// The file and the lines of each changed function that a doctest reached.
    pub reached_by_doctests: HashSet<(String, RangeInclusive<u32>)>,
    /// Each build on which a test last ran, with the numbers of the changes since.
    builds: BTreeMap<Digest, BTreeSet<usize>>,
}

impl ChangeTracker {
    /// Notes a run, and gives the numbers of the changes that it has `reached`.
    pub fn add(&mut self, run: &Run, diff: &BinaryDiff, reached: &[(usize, ChangeId)]) -> Vec<usize> {
        if diff.images.is_empty() {
            let lasting = run.images.iter().filter(|image| !is_doctest_image(&image.path));
            lasting.for_each(|image| _ = self.builds.entry(image.model).or_default());
        }
        let mut numbers = Vec::new();
        for (image, compared) in run.images.iter().zip(&diff.images) {
            let all = compared
                .change_numbers
                .get_or_init(|| compared.targets.changes.iter().map(|it| self.number(it)).collect());
            self.builds.entry(image.model).or_insert_with(|| all.iter().copied().collect());
            numbers.push(all);
        }
        let reached = Vec::from_iter(reached.iter().map(|&(image, change)| numbers[image][change]));
        reached.iter().for_each(|&number| self.is_reached[number] = true);
        reached
    }

    /// Gives the changes that no test has reached.
    ///
    /// A skipped test keeps its old build, against which a change stays a change after its own tests have run again.
    pub fn unreached(mut self, models: &ModelCache) -> Result<Vec<Change>> {
        self.changes.retain(|_, number| !self.is_reached[*number]);
        let is_in = |change: &Change, (file, lines): &(String, RangeInclusive<u32>)| {
            change.location.file == *file && lines.contains(&change.location.line)
        };
        self.changes.retain(|change, _| !self.reached_by_doctests.iter().any(|function| is_in(change, function)));
        for (&build, since) in &self.builds {
            if self.changes.values().any(|number| !since.contains(number)) {
                let program = models.stored(build)?;
                let functions = program.functions_in(self.changes.keys().map(|change| change.location.file.as_str()));
                self.changes.retain(|change, number| {
                    let is_gone = change.kind == ChangeKind::Removed;
                    since.contains(number) || functions.contains(change.function.as_str()) == is_gone
                });
                models.forget_stored();
            }
        }
        Ok(self.changes.into_keys().collect())
    }

    fn number(&mut self, change: &Change) -> usize {
        *self.changes.entry(change.clone()).or_insert_with(|| {
            self.is_reached.push(false);
            self.is_reached.len() - 1
        })
    }
}
