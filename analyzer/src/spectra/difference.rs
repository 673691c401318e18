//! Compares a test's runs on two versions, through the alignment of their graphs.

use rustc_hash::FxHashMap;
use spectrace_model::run::Run;
use spectrace_model::{Fingerprint, Mode};

use super::divergence::{Divergence, first_divergence};
use super::sequences::{HashCache, TraceHasher};
use super::{SpectrumKind, naming, result_digest};
use crate::changes::{Change, Comparison, OutsideChange};
use crate::selection::TargetEdges;
use crate::{Execution, ReachedEdges, RunError};

/// An image of the old run, and the one of the new run that it became.
pub struct PairedImages<'a> {
    pub old_image: usize,
    pub new_image: usize,
    pub comparison: &'a Comparison,
    /// The edges that DejaVu finds dangerous.
    pub targets: &'a TargetEdges,
    /// The edges that the old run reached, if they are at hand.
    pub old_reach: Option<&'a ReachedEdges>,
}

/// Whether each spectrum differs, where the probes can tell.
pub type SpectrumVerdicts = [Option<bool>; SpectrumKind::ALL.len()];

/// How two runs of one test differ.
#[derive(Clone, Debug, Default)]
pub struct RunDifference {
    verdicts: SpectrumVerdicts,
    /// Where the traces first take different edges.
    pub divergence: Option<Divergence>,
    /// A change that the old run reached.
    pub change: Option<Change>,
}

type Spectrum = FxHashMap<Fingerprint, i64>;

impl RunDifference {
    /// Says whether the runs differ in a spectrum, or gives `None` where the probes cannot tell.
    pub fn differs(&self, kind: SpectrumKind) -> Option<bool> {
        self.verdicts[kind as usize]
    }

    /// Gives a verdict for each of [`SpectrumKind::ALL`].
    pub fn verdicts(&self) -> SpectrumVerdicts {
        self.verdicts
    }

    /// Compares only the results, which is all that can be done without trusting the probes.
    pub fn of_results(old: &Execution, new: &Execution) -> Self {
        let mut difference = Self::default();
        difference.verdicts[SpectrumKind::Frs as usize] = Some(result_digest(old.run) != result_digest(new.run));
        difference
    }

    /// Compares two runs in every spectrum that their probes give. The caches must be for these builds and pairings
    /// alone.
    pub fn new(
        old: &Execution,
        new: &Execution,
        pairings: &[PairedImages],
        [old_memo, new_memo]: &mut [HashCache; 2],
    ) -> Result<Self, RunError> {
        let mut difference = Self::of_results(old, new);
        if has_same_marks(old.run, new.run) {
            let mode = new.mode_without_decoding()?;
            let known = SpectrumKind::ALL.into_iter().filter(|kind| kind.needs().is_some() && kind.needs() <= mode);
            known.for_each(|kind| difference.verdicts[kind as usize] = Some(false));
            return Ok(difference);
        }
        for pairing in pairings {
            let reached = match pairing.old_reach {
                Some(edges) => pairing.targets.reached_in(edges),
                None => pairing.targets.reached_by(old, pairing.old_image)?,
            };
            difference.change = difference.change.or(reached.first().map(|&id| pairing.targets.changes[id].clone()));
        }
        // A new image's index is the scope of its names.
        let old_naming = |image, body| match pairings.iter().find(|pairing| pairing.old_image == image) {
            Some(pairing) => naming::of_old(pairing.comparison, body, pairing.new_image as u64),
            None => naming::own(&old.programs[image], body, (new.programs.len() + image) as u64),
        };
        let new_naming = |image, body| match pairings.iter().find(|pairing| pairing.new_image == image) {
            Some(pairing) => naming::of_new(pairing.comparison, body, image as u64),
            None => naming::own(&new.programs[image], body, image as u64),
        };
        difference.compare(
            &mut TraceHasher::new(old, &old_naming, old_memo),
            &mut TraceHasher::new(new, &new_naming, new_memo),
        )?;
        // Two formats of the model hash the same code differently.
        if pairings.iter().any(|pairing| pairing.comparison.outside == Some(OutsideChange::OlderRecording)) {
            difference.change = None;
            difference.verdicts[SpectrumKind::Ets as usize] = difference.divergence.as_ref().map(|_| true);
        }
        Ok(difference)
    }

    fn compare(&mut self, old: &mut TraceHasher, new: &mut TraceHasher) -> Result<(), RunError> {
        let mode = [old.execution.mode_without_decoding()?, new.execution.mode_without_decoding()?];
        let mode = mode.into_iter().flatten().min();
        if mode == Some(Mode::Trace) {
            self.divergence = first_divergence(old, new)?;
        }
        // Runs that take the same edges in the same order have the same counts, which need not be read then.
        let ((old_branches, old_paths), (new_branches, new_paths)) = match (mode, &self.divergence) {
            (Some(Mode::Trace), None) => Default::default(),
            _ => (old.spectra()?, new.spectra()?),
        };
        let verdicts = [
            (SpectrumKind::Bhs, !has_same_elements(&old_branches, &new_branches)),
            (SpectrumKind::Bcs, old_branches != new_branches),
            (SpectrumKind::Phs, !has_same_elements(&old_paths, &new_paths)),
            (SpectrumKind::Pcs, old_paths != new_paths),
            (SpectrumKind::Cps, self.divergence.is_some()),
            (SpectrumKind::Ets, self.divergence.is_some() || self.change.is_some()),
        ];
        for (kind, differs) in verdicts.into_iter().filter(|(kind, _)| kind.needs() <= mode) {
            self.verdicts[kind as usize] = Some(differs);
        }
        Ok(())
    }
}

impl TraceHasher<'_> {
    /// The counts of the branches, and of the paths when they are split at the cuts of either version.
    fn spectra(&mut self) -> Result<(Spectrum, Spectrum), RunError> {
        let (mut branches, mut paths) = (Spectrum::default(), Spectrum::default());
        let add = |spectrum: &mut Spectrum, name, count: i64| {
            let total = spectrum.entry(name).or_default();
            *total = total.wrapping_add(count);
        };
        for (image, body, counts) in self.execution.counts()? {
            let (program, names) = (&self.execution.programs[image], self.names(image, body));
            for (edge, &count) in counts
                .edges
                .iter_enumerated()
                .filter(|&(edge, &count)| count != 0 && program.label(body, edge).is_branch())
            {
                add(&mut branches, names[edge].name, count);
            }
            for path in &counts.paths {
                for part in path.edges.split_inclusive(|&edge| names[edge].is_cut) {
                    add(&mut paths, Fingerprint::of_all(part.iter().map(|&edge| names[edge].name)), path.count);
                }
            }
        }
        branches.retain(|_, count| *count != 0);
        paths.retain(|_, count| *count != 0);
        Ok((branches, paths))
    }
}

/// Whether two runs are of one build and marked the same. Frames are named by their digests, so equal traces of one
/// build need no decoding.
fn has_same_marks(old: &Run, new: &Run) -> bool {
    let [before, after] = [old, new].map(|run| run.images.iter().map(|image| (image.model, &image.words)));
    old.sequences == new.sequences && before.eq(after)
}

fn has_same_elements(one: &Spectrum, other: &Spectrum) -> bool {
    let is_within = |part: &Spectrum, whole: &Spectrum| {
        part.iter().all(|(name, &count)| count < 0 || whole.get(name).is_some_and(|&count| count > 0))
    };
    is_within(one, other) && is_within(other, one)
}
