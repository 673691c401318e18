//! What has changed in the binaries that a test ran, since it ran them.

use std::cell::OnceCell;
use std::rc::Rc;

use spectrace_model::IdVec;

use super::lines::MovedLines;
use super::{Reason, TargetEdges, Technique};
use crate::changes::{ChangeId, Comparison, NameChanges, OutsideChange, changed_lookup, used_without_probes};
use crate::{Execution, ReachedEdges, RunError};

/// The differences in one set of binaries, which hold for every test that ran that set. The default has none.
#[derive(Default)]
pub struct BinaryDiff {
    /// Chooses all of those tests.
    pub reason: Option<Reason>,
    /// Chooses those that failed.
    pub(crate) reason_for_failures: Option<Reason>,
    /// A framework may print an assertion's line without running any probe.
    pub(crate) may_print_lines_unseen: bool,
    /// One for each of a run's images, unless no binary has changed or one is gone.
    pub images: Vec<Rc<ImageDiff>>,
}

/// The differences between two builds of one executable or shared library.
pub struct ImageDiff {
    pub path: String,
    pub comparison: Comparison,
    pub targets: TargetEdges,
    pub names: NameChanges,
    /// A framework's list of cases has changed.
    pub(crate) has_other_case_list: bool,
    /// The changes for a run that shows the lines of failures, unless there are none.
    pub(crate) moved_lines: Option<MovedLines>,
    /// Each change's number among those of all images, once the caller has given it one.
    pub change_numbers: OnceCell<IdVec<ChangeId, usize>>,
}

/// The changes in code that a run reached, each with the index of its image.
pub type ReachedChanges = Vec<(usize, ChangeId)>;

impl ImageDiff {
    pub fn new(path: String, comparison: Comparison, technique: Technique) -> Self {
        Self {
            path,
            targets: TargetEdges::new(&comparison, technique),
            names: NameChanges::new(&comparison),
            has_other_case_list: comparison.has_other_case_list(),
            moved_lines: MovedLines::new(&comparison),
            comparison,
            change_numbers: OnceCell::new(),
        }
    }

    /// Gives the reason to run a test because of a change in this image that cannot be attributed to an edge.
    pub(crate) fn outside(&self, change: OutsideChange) -> Reason {
        Reason::Outside { binary: self.path.clone(), change }
    }
}

impl BinaryDiff {
    pub fn new(images: Vec<Rc<ImageDiff>>) -> Self {
        let comparisons: Vec<&Comparison> = images.iter().map(|image| &image.comparison).collect();
        let first = |change_in: &dyn Fn(&Comparison) -> Option<OutsideChange>| {
            images.iter().find_map(|image| Some(image.outside(change_in(&image.comparison)?)))
        };
        Self {
            reason: first(&|image| image.outside.clone())
                .or_else(|| first(&|image| changed_lookup(image, &comparisons)))
                .or_else(|| first(&|image| used_without_probes(image, &comparisons))),
            reason_for_failures: first(&|image| image.has_moved_assertions().then_some(OutsideChange::AssertionLines)),
            may_print_lines_unseen: comparisons.iter().any(|image| image.old.may_print_lines_unseen()),
            images,
        }
    }

    /// Makes the difference for a set in which a binary is gone or has lost its probes, as `message` says.
    pub fn without_binary(message: String) -> Self {
        Self { reason: Some(Reason::NoBinary(message)), ..Self::default() }
    }

    /// Finds the changes that a run reached. `known` has its edges in each image, if those are at hand.
    pub fn reached_by(
        &self,
        execution: &Execution,
        known: Option<&[ReachedEdges]>,
    ) -> Result<ReachedChanges, RunError> {
        let mut reached = Vec::new();
        for (index, image) in self.images.iter().enumerate() {
            let changes = match known {
                Some(edges) => image.targets.reached_in(&edges[index]),
                None => image.targets.reached_by(execution, index)?,
            };
            reached.extend(changes.into_iter().map(|change| (index, change)));
        }
        Ok(reached)
    }
}
