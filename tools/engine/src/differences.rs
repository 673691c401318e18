//! Compares the runs of one test in two recordings.

use std::path::Path;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use spectrace_analyzer::changes::Comparison;
use spectrace_analyzer::selection::{TargetEdges, Technique};
use spectrace_analyzer::spectra::{HashCache, PairedImages, RunDifference};
use spectrace_analyzer::{ReachedEdges, RunError};
use spectrace_model::Result;
use spectrace_model::run::{Digest, ImageRun, Run};

use crate::{BaselineTest, ModelCache};

/// Compares pairs of runs, and compares each pair of their builds only once.
pub struct RunComparer<'a> {
    models: &'a ModelCache<'a>,
    compared: FxHashMap<(Digest, Digest), Rc<(Comparison, TargetEdges)>>,
    /// The builds that were compared last, which most tests share, and how they were paired.
    last: ([Vec<Digest>; 2], Vec<(usize, usize)>),
    hash_caches: [HashCache; 2],
}

impl<'a> RunComparer<'a> {
    pub fn new(models: &'a ModelCache<'a>) -> Self {
        Self { models, compared: FxHashMap::default(), last: Default::default(), hash_caches: Default::default() }
    }

    /// Gives the comparison of each pair of builds so far, with the old one's digest.
    pub fn comparisons(&self) -> impl Iterator<Item = (Digest, &Comparison)> {
        self.compared.iter().map(|(&(old, _), compared)| (old, &compared.0))
    }

    /// Compares two runs' spectra, or only their results if the probes of either cannot be trusted.
    pub fn difference(&mut self, old: &Run, new: &Run) -> Result<RunDifference> {
        self.compare((old, None), new)
    }

    /// Does the same for an old run whose edges need not be read again.
    pub fn difference_from(&mut self, old: &BaselineTest, new: &Run) -> Result<RunDifference> {
        self.compare((&old.run, old.reach.as_deref()), new)
    }

    fn compare(&mut self, (old, reach): (&Run, Option<&[ReachedEdges]>), new: &Run) -> Result<RunDifference> {
        let (before, after) = (self.models.execution(old)?, self.models.execution(new)?);
        if old.doubt.is_some() || new.doubt.is_some() {
            return Ok(RunDifference::of_results(&before, &after));
        }
        let builds = [old, new].map(|run| run.images.iter().map(|image| image.model).collect());
        let paired = paired_images(&old.images, &new.images);
        if (&builds, &paired) != (&self.last.0, &self.last.1) {
            (self.last, self.hash_caches) = ((builds, paired.clone()), Default::default());
        }
        let mut pairs = Vec::new();
        for (one, other) in paired {
            let compare = || {
                let comparison = Comparison::new(before.programs[one].clone(), after.programs[other].clone());
                let targets = TargetEdges::new(&comparison, Technique::Dejavu);
                Rc::new((comparison, targets))
            };
            let compared =
                self.compared.entry((old.images[one].model, new.images[other].model)).or_insert_with(compare);
            pairs.push((one, other, compared.clone()));
        }
        let pairings: Vec<PairedImages> = (pairs.iter())
            .map(|&(old_image, new_image, ref both)| PairedImages {
                old_image,
                new_image,
                comparison: &both.0,
                targets: &both.1,
                old_reach: reach.map(|edges| &edges[old_image]),
            })
            .collect();
        match RunDifference::new(&before, &after, &pairings, &mut self.hash_caches) {
            Err(RunError::NoSuchProbe) => Ok(RunDifference::of_results(&before, &after)),
            result => Ok(result?),
        }
    }
}

/// Pairs the images of two runs: by path, then by file name, since each version may have its own build folder, and then
/// in order.
pub fn paired_images(old: &[ImageRun], new: &[ImageRun]) -> Vec<(usize, usize)> {
    let rules: [fn(&Path, &Path) -> bool; 3] =
        [|one, other| one == other, |one, other| one.file_name() == other.file_name(), |_, _| true];
    let (mut lone_old, mut lone_new): (Vec<usize>, Vec<usize>) = ((0..old.len()).collect(), (0..new.len()).collect());
    let mut pairs = Vec::new();
    for is_alike in rules {
        lone_old.retain(|&one| {
            let found = lone_new.iter().position(|&other| is_alike(old[one].path.as_ref(), new[other].path.as_ref()));
            pairs.extend(found.map(|index| (one, lone_new.remove(index))));
            found.is_none()
        });
    }
    pairs
}
