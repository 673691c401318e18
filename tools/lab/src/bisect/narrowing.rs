//! Finds the pieces of a delta that matter: those that make the test correct again when they are undone.

use std::collections::BTreeMap;
use std::ops::Range;

use spectrace_analyzer::Location;
use spectrace_analyzer::reduction::reduce;
use spectrace_model::Result;

use crate::bisect::delta::Delta;

/// The lines with code of the correct version and of the wrong one, and whether the test reached each.
pub type HunkCoverage = [BTreeMap<Location, bool>; 2];

/// How likely a piece is to matter, from the most to the least.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Likelihood {
    Ran,
    /// Data, macros and build files have no lines that run.
    NoCode,
    DidNotRun,
}

/// Finds the pieces whose undoing fixes the test, or `None` if nothing could be ruled out by trying. `fixes_test` gives
/// `None` once it may try no more versions.
pub fn narrow(
    delta: &Delta,
    coverage: &HunkCoverage,
    mut fixes_test: impl FnMut(&[usize]) -> Result<Option<bool>>,
) -> Result<Option<Vec<usize>>> {
    let likelihoods: Vec<Likelihood> =
        (0..delta.pieces.len()).map(|piece| likelihood(delta, piece, coverage)).collect();
    for least_likely in [Likelihood::Ran, Likelihood::NoCode, Likelihood::DidNotRun] {
        let mut candidates: Vec<usize> =
            (0..likelihoods.len()).filter(|&piece| likelihoods[piece] <= least_likely).collect();
        let mut culprits = Vec::new();
        // A fault may need several pieces together, and then undoing any one of them cures it.
        while !candidates.is_empty() && fixes_test(&candidates)? == Some(true) {
            culprits.extend(reduce(candidates.clone(), &mut fixes_test)?);
            candidates.retain(|piece| !culprits.contains(piece));
        }
        if !culprits.is_empty() {
            culprits.sort_unstable();
            return Ok(Some(culprits));
        }
    }
    Ok(None)
}

fn likelihood(delta: &Delta, piece: usize, coverage: &HunkCoverage) -> Likelihood {
    const ALL: Range<usize> = 0..u32::MAX as usize - 1;
    let ranges = delta.pieces[piece].undoing.as_ref().map_or([ALL, ALL], |hunk| [hunk.new.clone(), hunk.old.clone()]);
    let mut reached = Vec::new();
    for ((entry, range), lines) in delta.file(piece).iter().zip(ranges).zip(coverage) {
        let Some(entry) = entry else { continue };
        let at = |line: usize| Location { file: entry.path.clone(), line: line as u32 + 1 };
        reached.extend(lines.range(at(range.start)..at(range.end)).map(|(_, &is_reached)| is_reached));
    }
    match reached.into_iter().max() {
        Some(true) => Likelihood::Ran,
        None => Likelihood::NoCode,
        Some(false) => Likelihood::DidNotRun,
    }
}
