//! Tells a generator of inputs what a run covered, and how near it came to the changes towards another build.

use rustc_hash::FxHashMap;
use spectrace_analyzer::RunError;
use spectrace_analyzer::changes::Comparison;
use spectrace_analyzer::selection::{TargetEdges, Technique};
use spectrace_model::run::{Digest, ImageRun, Run};
use spectrace_model::{Error, Fingerprint, Result};

use crate::{ModelCache, paired_images};

/// How near a run came to the code that differs in the other build.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ChangeDistance {
    #[default]
    Away,
    InFunction,
    /// Only such a run can have another result on the other build.
    AtChange,
}

/// What a coverage-guided generator learns from one run.
#[derive(Default)]
pub struct RunFeedback {
    /// One for each edge that ran, with the magnitude of its count.
    pub features: Vec<Fingerprint>,
    pub distance: ChangeDistance,
}

/// Measures the runs of one build against the changes towards another.
pub struct CoverageGuide<'a> {
    models: &'a ModelCache<'a>,
    other: Vec<ImageRun>,
    /// The target edges of DejaVu and of TestTube, unless something has changed that no edge can place.
    targets: FxHashMap<(Digest, Digest), Option<[TargetEdges; 2]>>,
}

impl<'a> CoverageGuide<'a> {
    /// Makes a guide towards the build of which `other` is any run.
    pub fn new(models: &'a ModelCache<'a>, other: &Run) -> Self {
        Self { models, other: other.images.clone(), targets: FxHashMap::default() }
    }

    /// Measures a run. One whose probes cannot be trusted counts as having reached a change.
    pub fn feedback(&mut self, run: &Run) -> Result<RunFeedback> {
        let feedback = run.doubt.is_none().then(|| self.sound_feedback(run));
        let is_damaged = |error: &Error| matches!(error.cause(), Some(RunError::NoSuchProbe));
        let unknown = || Ok(RunFeedback { features: Vec::new(), distance: ChangeDistance::AtChange });
        feedback.filter(|feedback| !feedback.as_ref().is_err_and(is_damaged)).unwrap_or_else(unknown)
    }

    fn sound_feedback(&mut self, run: &Run) -> Result<RunFeedback> {
        let (execution, mut feedback) = (self.models.execution(run)?, RunFeedback::default());
        for (image, body, counts) in execution.counts()? {
            for (edge, &count) in counts.edges.iter_enumerated().filter(|(_, count)| **count > 0) {
                let magnitude = if count < 4 { count as u64 } else { 2 + u64::from(count.ilog2()) };
                let parts = [image as u64, body.0.into(), edge.0.into(), magnitude];
                feedback.features.push(Fingerprint::of_all(parts.map(Fingerprint)));
            }
        }
        let pairs = paired_images(&run.images, &self.other);
        if pairs.len() < run.images.len() {
            feedback.distance = ChangeDistance::AtChange;
        }
        for (own, other) in pairs {
            let other_program = self.models.stored(self.other[other].model)?;
            let targets = self.targets.entry((run.images[own].model, self.other[other].model)).or_insert_with(|| {
                let comparison = Comparison::new(execution.programs[own].clone(), other_program);
                let techniques = [Technique::Dejavu, Technique::Testtube];
                (comparison.outside.is_none() && comparison.exported_data.is_empty())
                    .then(|| techniques.map(|technique| TargetEdges::new(&comparison, technique)))
            });
            let reach = execution.reach(own)?;
            let distance = match targets {
                Some([_, functions]) if functions.reached_in(&reach).is_empty() => ChangeDistance::Away,
                Some([edges, _]) if edges.reached_in(&reach).is_empty() => ChangeDistance::InFunction,
                _ => ChangeDistance::AtChange,
            };
            feedback.distance = feedback.distance.max(distance);
        }
        Ok(feedback)
    }
}
