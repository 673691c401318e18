//! Compares the runs of one test in two recordings.

use std::path::Path;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use spectrace_analyzer::RunError;
use spectrace_analyzer::changes::Comparison;
use spectrace_analyzer::selection::{Targets, Technique};
use spectrace_analyzer::spectra::{Difference, Pairing};
use spectrace_model::run::{Digest, ImageRun, Run};

use crate::{Models, QueryError};

pub struct Differ<'a> {
    models: &'a Models<'a>,
    compared: FxHashMap<(Digest, Digest), Rc<(Comparison, Targets)>>,
}

impl<'a> Differ<'a> {
    pub fn new(models: &'a Models<'a>) -> Self {
        Self { models, compared: FxHashMap::default() }
    }

    pub fn difference(&mut self, old: &Run, new: &Run) -> Result<Difference, QueryError> {
        let (before, after) = (self.models.execution(old)?, self.models.execution(new)?);
        if old.doubt.is_some() || new.doubt.is_some() {
            return Ok(Difference::of_results(&before, &after));
        }
        let mut pairs = Vec::new();
        for (one, other) in paired_images(&old.images, &new.images) {
            let compare = || {
                let comparison = Comparison::new(before.programs[one].clone(), after.programs[other].clone());
                let targets = Targets::new(&comparison, Technique::Dejavu);
                Rc::new((comparison, targets))
            };
            let compared =
                self.compared.entry((old.images[one].model, new.images[other].model)).or_insert_with(compare);
            pairs.push((one, other, compared.clone()));
        }
        let pairings: Vec<Pairing> = (pairs.iter())
            .map(|&(old_image, new_image, ref both)| Pairing {
                old_image,
                new_image,
                comparison: &both.0,
                targets: &both.1,
            })
            .collect();
        match Difference::new(&before, &after, &pairings) {
            Err(RunError::NoSuchProbe) => Ok(Difference::of_results(&before, &after)),
            result => Ok(result?),
        }
    }
}

/// By path, then by file name, since each version may have its own build folder, and then in order.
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
