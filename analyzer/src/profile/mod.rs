//! Where a run spent its instructions, and how that differs from another run.

mod callers;
mod tally;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use spectrace_model::{Fingerprint, Mode};

use crate::changes::Comparison;
use crate::spectra::naming::{self, Naming};
use crate::{Execution, Location, RunError};
use tally::Tally;

pub struct Profile {
    /// Hottest first or, in a comparison, most changed first.
    pub spots: Vec<Spot>,
    pub instructions: u64,
    /// Of the run that this one is compared with.
    pub instructions_before: Option<u64>,
    /// How many functions ran with `hit` probes, which cannot count.
    pub uncounted: usize,
}

/// A function, a path, a block or a branch that ran.
#[derive(Clone, Debug, Serialize)]
pub struct Spot {
    pub function: String,
    #[serde(flatten)]
    pub location: Location,
    #[serde(flatten)]
    pub weight: Weight,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Weight>,
    #[serde(flatten)]
    pub detail: Detail,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Weight {
    pub count: u64,
    /// Of the IR before optimization, over all `count` times. Those of callees are not included.
    pub instructions: u64,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Detail {
    Function {
        callers: Vec<Caller>,
    },
    Path {
        lines: Vec<Line>,
    },
    /// In place of paths, in a function with `branch` probes.
    Block {
        lines: Vec<Line>,
    },
    Branch {
        ways: Vec<Way>,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct Caller {
    pub function: String,
    #[serde(flatten)]
    pub location: Location,
    pub count: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Line {
    #[serde(flatten)]
    pub location: Location,
    /// The ways that the path takes at the line's branches.
    pub ways: Vec<Way>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Way {
    pub label: String,
    /// On all paths.
    pub count: u64,
    /// The part of its branch's runs that went this way.
    pub bias: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Count,
    Instructions,
}

/// An image of the old run, the one of the new run that it became, and their comparison.
pub type ImagePair = (usize, usize, Comparison);

/// By kind, and by a name that means the same in both runs of a comparison.
type Spots = BTreeMap<(&'static str, Fingerprint), Spot>;

impl Detail {
    pub fn kind(&self) -> &'static str {
        match self {
            Detail::Function { .. } => "function",
            Detail::Path { .. } => "path",
            Detail::Block { .. } => "block",
            Detail::Branch { .. } => "branch",
        }
    }
}

impl Profile {
    pub fn new(execution: &Execution, order: Order) -> Result<Self, RunError> {
        let naming = |image: usize, body| naming::own(&execution.programs[image], body, image as u64);
        let (tallies, uncounted) = tallies(execution, &naming)?;
        let spots = spots(&tallies, true);
        Ok(Self {
            instructions: instructions(&spots),
            instructions_before: None,
            uncounted,
            spots: sorted(spots, order),
        })
    }

    /// Keeps the spots whose weights differ. One that only the old run had has its old location.
    pub fn compare(old: &Execution, new: &Execution, pairs: &[ImagePair], order: Order) -> Result<Self, RunError> {
        let old_naming = |image, body| match pairs.iter().find(|pair| pair.0 == image) {
            Some((_, new_image, comparison)) => naming::of_old(comparison, body, *new_image as u64),
            None => naming::own(&old.programs[image], body, (new.programs.len() + image) as u64),
        };
        let new_naming = |image, body| match pairs.iter().find(|pair| pair.1 == image) {
            Some((.., comparison)) => naming::of_new(comparison, body, image as u64),
            None => naming::own(&new.programs[image], body, image as u64),
        };
        let ((before, old_uncounted), (after, uncounted)) = (tallies(old, &old_naming)?, tallies(new, &new_naming)?);
        // Paths cannot be compared with blocks.
        let by_paths = before.iter().chain(&after).all(Tally::has_paths);
        let (before, mut after) = (spots(&before, by_paths), spots(&after, by_paths));
        let (instructions_before, instructions) = (Some(instructions(&before)), instructions(&after));

        after.values_mut().for_each(|spot| spot.before = Some(Weight::default()));
        for (name, spot) in before {
            let weight = spot.weight;
            after.entry(name).or_insert(Spot { weight: Weight::default(), ..spot }).before = Some(weight);
        }
        after.retain(|_, spot| spot.before != Some(spot.weight));
        Ok(Self {
            instructions,
            instructions_before,
            uncounted: uncounted.max(old_uncounted),
            spots: sorted(after, order),
        })
    }
}

/// One for each function with counts, and the number of those without. The copies of an inline function count as one.
fn tallies<'a>(execution: &'a Execution, naming: Naming) -> Result<(Vec<Tally<'a>>, usize), RunError> {
    let mut merged: BTreeMap<Fingerprint, Vec<Tally>> = BTreeMap::new();
    let mut uncounted = 0;
    for (image, body, counts) in execution.counts()? {
        let program = &*execution.programs[image];
        if program.mode(body) == Mode::Hit {
            uncounted += 1;
            continue;
        }
        let tally = Tally { program, body, names: naming(image, body), counts };
        let copies = merged.entry(tally.name()).or_default();
        match copies.iter_mut().find(|copy| copy.is_like(&tally)) {
            Some(copy) => copy.absorb(tally),
            None => copies.push(tally),
        }
    }
    Ok((merged.into_values().flatten().collect(), uncounted))
}

fn spots(tallies: &[Tally], by_paths: bool) -> Spots {
    let callers = callers::Callers::new(tallies);
    let mut spots = Spots::new();
    for tally in tallies {
        let stretches = if by_paths && tally.has_paths() { tally.paths() } else { tally.blocks() };
        for (name, spot) in [tally.function(callers.of(tally))].into_iter().chain(stretches).chain(tally.branches()) {
            let Weight { count, instructions } = spot.weight;
            let total = spots.entry((spot.detail.kind(), name)).or_insert(Spot { weight: Weight::default(), ..spot });
            total.weight.count = total.weight.count.saturating_add(count);
            total.weight.instructions = total.weight.instructions.saturating_add(instructions);
        }
    }
    spots
}

fn instructions(spots: &Spots) -> u64 {
    let functions = spots.values().filter(|spot| matches!(spot.detail, Detail::Function { .. }));
    functions.map(|spot| spot.weight.instructions).fold(0, u64::saturating_add)
}

fn sorted(spots: Spots, order: Order) -> Vec<Spot> {
    let heat = |spot: &Spot| {
        let before = spot.before.unwrap_or_default();
        let count = spot.weight.count.abs_diff(before.count);
        let instructions = spot.weight.instructions.abs_diff(before.instructions);
        Reverse(if order == Order::Count { (count, instructions) } else { (instructions, count) })
    };
    let mut spots: Vec<Spot> = spots.into_values().collect();
    spots.sort_by(|one, other| (heat(one), &one.location).cmp(&(heat(other), &other.location)));
    spots
}
