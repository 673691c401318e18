//! Where a run spent its instructions, and how that differs from another run.

mod callers;
mod hotspot;
mod weights;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use spectrace_model::{Fingerprint, Mode};

use crate::changes::Comparison;
use crate::spectra::naming::{self, EdgeNamer};
use crate::{Execution, RunError};
use weights::FunctionWeights;

pub use hotspot::{BranchOutcome, Caller, Hotspot, HotspotDetail, ProfileLine, Weight};

/// The hotspots of one run, or their differences between two.
pub struct Profile {
    /// Hottest first or, in a comparison, most changed first.
    pub spots: Vec<Hotspot>,
    pub instructions: u64,
    /// The instructions of the run that this one is compared with.
    pub instructions_before: Option<u64>,
    /// How many functions ran with `hit` probes, which cannot count.
    pub uncounted: usize,
}

/// What a profile is ordered by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortKey {
    Count,
    Instructions,
}

/// An image of the old run, the one of the new run that it became, and their comparison.
pub type ImagePair = (usize, usize, Comparison);

/// Hotspots by their kind, and by a name that means the same in both runs of a comparison.
type Hotspots = BTreeMap<(&'static str, Fingerprint), Hotspot>;

impl Profile {
    pub fn new(execution: &Execution, order: SortKey) -> Result<Self, RunError> {
        let naming = |image: usize, body| naming::own(&execution.programs[image], body, image as u64);
        let (functions, uncounted) = function_weights(execution, &naming)?;
        let spots = hotspots(&functions, true);
        Ok(Self {
            instructions: instructions(&spots),
            instructions_before: None,
            uncounted,
            spots: sorted(spots, order),
        })
    }

    /// Profiles two runs, and keeps the hotspots whose weights differ. One that only the old run had has its old
    /// location.
    pub fn compare(old: &Execution, new: &Execution, pairs: &[ImagePair], order: SortKey) -> Result<Self, RunError> {
        let old_naming = |image, body| match pairs.iter().find(|pair| pair.0 == image) {
            Some((_, new_image, comparison)) => naming::of_old(comparison, body, *new_image as u64),
            None => naming::own(&old.programs[image], body, (new.programs.len() + image) as u64),
        };
        let new_naming = |image, body| match pairs.iter().find(|pair| pair.1 == image) {
            Some((.., comparison)) => naming::of_new(comparison, body, image as u64),
            None => naming::own(&new.programs[image], body, image as u64),
        };
        let ((before, old_uncounted), (after, uncounted)) =
            (function_weights(old, &old_naming)?, function_weights(new, &new_naming)?);
        // Paths cannot be compared with blocks.
        let by_paths = before.iter().chain(&after).all(FunctionWeights::has_paths);
        let (before, mut after) = (hotspots(&before, by_paths), hotspots(&after, by_paths));
        let (instructions_before, instructions) = (Some(instructions(&before)), instructions(&after));

        after.values_mut().for_each(|hotspot| hotspot.before = Some(Weight::default()));
        for (name, hotspot) in before {
            let weight = hotspot.weight;
            after.entry(name).or_insert(Hotspot { weight: Weight::default(), ..hotspot }).before = Some(weight);
        }
        after.retain(|_, hotspot| hotspot.before != Some(hotspot.weight));
        Ok(Self {
            instructions,
            instructions_before,
            uncounted: uncounted.max(old_uncounted),
            spots: sorted(after, order),
        })
    }
}

/// Weighs each function with counts, and gives the number of those without. The copies of an inline function count as
/// one.
fn function_weights<'a>(
    execution: &'a Execution,
    naming: EdgeNamer,
) -> Result<(Vec<FunctionWeights<'a>>, usize), RunError> {
    let mut merged: BTreeMap<Fingerprint, Vec<FunctionWeights>> = BTreeMap::new();
    let mut uncounted = 0;
    for (image, body, counts) in execution.counts()? {
        let program = &*execution.programs[image];
        if program.mode(body) == Mode::Hit {
            uncounted += 1;
            continue;
        }
        let branches = program.source_branches(body);
        let weights = FunctionWeights { program, body, names: naming(image, body), counts, branches };
        let copies = merged.entry(weights.name()).or_default();
        match copies.iter_mut().find(|copy| copy.is_like(&weights)) {
            Some(copy) => copy.absorb(weights),
            None => copies.push(weights),
        }
    }
    Ok((merged.into_values().flatten().collect(), uncounted))
}

fn hotspots(functions: &[FunctionWeights], by_paths: bool) -> Hotspots {
    let callers = callers::Callers::new(functions);
    let mut spots = Hotspots::new();
    for weights in functions {
        let parts = if by_paths && weights.has_paths() { weights.paths() } else { weights.blocks() };
        for (name, hotspot) in
            [weights.function(callers.of(weights))].into_iter().chain(parts).chain(weights.branches())
        {
            let Weight { count, instructions } = hotspot.weight;
            let total =
                spots.entry((hotspot.detail.kind(), name)).or_insert(Hotspot { weight: Weight::default(), ..hotspot });
            total.weight.count = total.weight.count.saturating_add(count);
            total.weight.instructions = total.weight.instructions.saturating_add(instructions);
        }
    }
    spots
}

fn instructions(spots: &Hotspots) -> u64 {
    let functions = spots.values().filter(|hotspot| matches!(hotspot.detail, HotspotDetail::Function { .. }));
    functions.map(|hotspot| hotspot.weight.instructions).fold(0, u64::saturating_add)
}

fn sorted(spots: Hotspots, order: SortKey) -> Vec<Hotspot> {
    let heat = |hotspot: &Hotspot| {
        let before = hotspot.before.unwrap_or_default();
        let count = hotspot.weight.count.abs_diff(before.count);
        let instructions = hotspot.weight.instructions.abs_diff(before.instructions);
        Reverse(if order == SortKey::Count { (count, instructions) } else { (instructions, count) })
    };
    let mut spots: Vec<Hotspot> = spots.into_values().collect();
    spots.sort_by(|one, other| (heat(one), &one.location).cmp(&(heat(other), &other.location)));
    spots
}
