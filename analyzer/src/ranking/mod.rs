//! Ranks lines, branches, paths or functions by how closely running them goes with failing.

mod departure;
mod evidence;
mod formula;

use std::collections::BTreeSet;

use crate::Location;

pub use departure::distances;
pub use evidence::{Granularity, Suspect, SuspectCounts};
pub use formula::{Formula, VerdictCounts};

/// Suspects that nothing tells apart.
pub struct Tie<'a> {
    /// From 1. The tie takes all the places from here to [`Tie::last`].
    pub first: usize,
    pub score: f64,
    /// In the order of the source.
    pub suspects: Vec<&'a Suspect>,
}

impl Tie<'_> {
    pub fn last(&self) -> usize {
        self.first + self.suspects.len() - 1
    }
}

/// The place of the first faulty suspect, when those that tie are read in the best, a random or the worst order.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct InspectionEffort {
    pub best: usize,
    pub expected: f64,
    pub worst: usize,
    pub suspects: usize,
}

/// Orders the suspects into ties, the most suspicious first. `all` counts the tests.
///
/// Changed suspects come first, and of those with one score the nearer to a departure. Where neither is known, as in a
/// study, that leaves the formula alone.
pub fn rank(suspects: &[Suspect], all: VerdictCounts, formula: Formula) -> Vec<Tie<'_>> {
    let mut order: Vec<&Suspect> = suspects.iter().collect();
    let compare = |one: &Suspect, other: &Suspect| {
        let by_score = || formula.compare(one.counts, other.counts, all);
        one.is_changed.cmp(&other.is_changed).then_with(by_score).then(other.distance.cmp(&one.distance))
    };
    order.sort_by(|one, other| {
        compare(other, one)
            .then_with(|| (&one.place.location, &one.place.label).cmp(&(&other.place.location, &other.place.label)))
    });
    let mut ties: Vec<Tie> = Vec::new();
    for suspects in order.chunk_by(|one, other| compare(one, other).is_eq()) {
        let first = ties.last().map_or(0, Tie::last) + 1;
        ties.push(Tie { first, score: formula.score(suspects[0].counts, all), suspects: suspects.to_vec() });
    }
    ties
}

impl InspectionEffort {
    /// Measures the effort to reach a faulty line by reading down the ranking. Gives `None` if no suspect runs a faulty
    /// line.
    pub fn to_find(faulty_lines: &BTreeSet<Location>, ranking: &[Tie]) -> Option<Self> {
        let is_faulty = |suspect: &&&Suspect| suspect.lines.iter().any(|line| faulty_lines.contains(&**line));
        let counted = |tie: &Tie| (tie.first, tie.suspects.len(), tie.suspects.iter().filter(is_faulty).count());
        let (first, tied, faulty) = ranking.iter().map(counted).find(|&(.., faulty)| faulty > 0)?;
        let expected = (first - 1) as f64 + (tied + 1) as f64 / (faulty + 1) as f64;
        Some(Self { best: first, expected, worst: first + tied - faulty, suspects: ranking.last()?.last() })
    }

    /// Gives the EXAM score: the share of the suspects that one can expect to read.
    pub fn exam(&self) -> f64 {
        self.expected / self.suspects as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Place;

    fn line(line: u32) -> Location {
        Location { file: "a.c".into(), line }
    }

    fn suspects(counts: &[(u32, u32)]) -> Vec<Suspect> {
        let suspect = |(&(failed, passed), number)| Suspect {
            place: Place { location: line(number), function: "f".into(), label: String::new() },
            counts: VerdictCounts { failed, passed },
            is_guessed: false,
            lines: vec![line(number).into()],
            is_changed: false,
            distance: u32::MAX,
        };
        counts.iter().zip(1..).map(suspect).collect()
    }

    #[test]
    fn changed_lines_come_first_and_the_departure_breaks_ties() {
        let mut suspects = suspects(&[(1, 0), (1, 5), (1, 2), (1, 2), (1, 0)]);
        suspects[1..4].iter_mut().for_each(|suspect| suspect.is_changed = true);
        (suspects[3].distance, suspects[4].distance) = (2, 7);
        let ranking = rank(&suspects, VerdictCounts { failed: 1, passed: 9 }, Formula::Ochiai);
        assert_eq!(Vec::from_iter(ranking.iter().map(|tie| tie.suspects[0].place.location.line)), [4, 3, 2, 5, 1]);
    }

    #[test]
    fn scores_that_are_equal_as_fractions_tie() {
        // Ochiai gives lines 1, 3 and 4 the root of 1/6, which three floating-point divisions would not.
        let suspects = suspects(&[(1, 1), (3, 0), (3, 15), (2, 6), (0, 4)]);
        let ranking = rank(&suspects, VerdictCounts { failed: 3, passed: 20 }, Formula::Ochiai);
        let lines = |tie: &Tie| tie.suspects.iter().map(|suspect| suspect.place.location.line).collect::<Vec<_>>();
        let found: Vec<_> = ranking.iter().map(|tie| (tie.first, tie.last(), lines(tie))).collect();
        assert_eq!(found, [(1, 1, vec![2]), (2, 4, vec![1, 3, 4]), (5, 5, vec![5])]);

        let effort = |faulty: &[u32]| InspectionEffort::to_find(&faulty.iter().copied().map(line).collect(), &ranking);
        assert_eq!(effort(&[3]), Some(InspectionEffort { best: 2, expected: 3.0, worst: 4, suspects: 5 }));
        // Of the three places that the innocent line can take in the tie, one delays the find.
        assert_eq!(
            effort(&[1, 4, 5]),
            Some(InspectionEffort { best: 2, expected: 1.0 + 4.0 / 3.0, worst: 3, suspects: 5 })
        );
        assert_eq!(effort(&[9]), None);
    }
}
