//! A ranking as text, in which neighbouring lines share a row and a long tie is summed up.

use std::collections::BTreeSet;
use std::sync::Arc;

use spectrace_analyzer::Location;
use spectrace_analyzer::ranking::{Suspect, Tie};
use spectrace_model::counted;

use crate::aligned;

const COLUMNS: &[(&str, i16)] = &[("rank", 9), ("score", 8), ("failed", 6), ("passed", 6), ("", -1)];

/// Suspects that tie, and that are one stretch of a function's lines.
pub struct RankingRow<'a> {
    pub tie: &'a Tie<'a>,
    pub suspects: &'a [&'a Suspect],
}

/// Folds the ties into rows. `lines` has all that have code, or none if the suspects are no lines.
pub fn rows<'a>(ties: &'a [Tie<'a>], lines: &'a BTreeSet<Arc<Location>>) -> impl Iterator<Item = RankingRow<'a>> {
    let continues = move |one: &&Suspect, next: &&Suspect| {
        let following = lines.range::<Location, _>(&one.place.location..).nth(1);
        (&one.place.function, one.counts, one.is_guessed) == (&next.place.function, next.counts, next.is_guessed)
            && following.is_some_and(|line| **line == next.place.location && line.file == one.place.location.file)
    };
    ties.iter().flat_map(move |tie| tie.suspects.chunk_by(continues).map(move |suspects| RankingRow { tie, suspects }))
}

impl RankingRow<'_> {
    /// Spells the places of its tie, as in `2-4`.
    pub fn places(&self) -> String {
        let (first, last) = (self.tie.first, self.tie.last());
        if first == last { first.to_string() } else { format!("{first}-{last}") }
    }

    /// Spells its lines, as in `a.c:10-14`.
    pub fn lines(&self) -> String {
        match self.suspects {
            [first, .., last] => format!("{}-{}", first.place.location, last.place.location.line),
            _ => self.suspects[0].place.location.to_string(),
        }
    }

    /// Gives what else a reader should know of it, each in brackets.
    pub fn remarks(&self) -> impl Iterator<Item = &'static str> {
        let Suspect { is_changed, is_guessed, .. } = *self.suspects[0];
        is_changed.then_some("(changed)").into_iter().chain(is_guessed.then_some("(may have run before a crash)"))
    }
}

/// Renders the first `top` rows, and sums up the rest of the last one's tie.
pub fn text<'a>(rows: impl Iterator<Item = RankingRow<'a>>, top: usize) -> String {
    let mut rows = rows.peekable();
    let shown = Vec::from_iter(rows.by_ref().take(top));
    let cells = |row: &RankingRow| {
        let Suspect { place, counts, .. } = row.suspects[0];
        let lines = row.lines();
        let what = [&*lines, &*place.function, &*place.label].into_iter().chain(row.remarks().map(|it| it as &str));
        let what = Vec::from_iter(what.filter(|part| !part.is_empty())).join("  ");
        vec![row.places(), format!("{:.3}", row.tie.score), counts.failed.to_string(), counts.passed.to_string(), what]
    };
    let table = aligned(COLUMNS, 2, shown.iter().map(cells));
    let last = shown.last().map(|row| row.tie.first);
    let rest = Vec::from_iter(rows.take_while(|row| Some(row.tie.first) == last).flat_map(|row| row.suspects));
    let functions = BTreeSet::from_iter(rest.iter().map(|suspect| &suspect.place.function));
    match rest.len() {
        0 => table,
        more => format!("{table}\nand {more} more in the same tie, in {}", counted(functions.len(), "function")),
    }
}
