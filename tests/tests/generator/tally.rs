//! Counts what the edits did, and judges whether that shows anything.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use crate::edits::Kind;
use crate::subject::{Language, TESTS};

/// Fewer edits than this say too little about their kind.
const ENOUGH_EDITS: usize = 10;

/// What one edit did to each test.
pub struct Observation {
    pub changed: [bool; TESTS],
    pub chosen: [bool; TESTS],
}

impl Observation {
    pub fn misses(&self) -> impl Iterator<Item = usize> {
        (0..TESTS).filter(|&test| self.changed[test] && !self.chosen[test])
    }
}

#[derive(Default)]
pub struct Tally {
    rows: Vec<Row>,
    faults: Vec<String>,
    /// The number of edits that did not build.
    pub undone: usize,
}

/// One edit, with its numbers of tests.
struct Row {
    language: Language,
    kind: Kind,
    changed: usize,
    chosen: usize,
    missed: usize,
}

#[derive(Default)]
struct Sum {
    edits: usize,
    /// The edits that changed some test's result.
    effective: usize,
    changed: usize,
    chosen: usize,
    missed: usize,
}

impl Sum {
    fn add(&mut self, row: &Row) {
        self.edits += 1;
        self.effective += usize::from(row.changed > 0);
        self.changed += row.changed;
        self.chosen += row.chosen;
        self.missed += row.missed;
    }

    fn percent(&self, tests: usize) -> f64 {
        100.0 * tests as f64 / (self.edits * TESTS).max(1) as f64
    }
}

impl Tally {
    pub fn add(&mut self, language: Language, kind: Kind, seen: &Observation) {
        let [changed, chosen] = [seen.changed, seen.chosen].map(|tests| tests.iter().filter(|&&is| is).count());
        self.rows.push(Row { language, kind, changed, chosen, missed: seen.misses().count() });
    }

    pub fn add_fault(&mut self, fault: String) {
        self.faults.push(fault);
    }

    /// Gives the misses, and the ways in which the run was too easy to pass.
    pub fn faults(&self) -> Vec<String> {
        let mut faults = self.faults.clone();
        let all = self.total();
        if all.effective * 3 <= all.edits {
            faults.push(format!("only {} of {} edits changed a result", all.effective, all.edits));
        }
        if all.percent(all.chosen) > 80.0 {
            faults.push(format!("{:.0}% of the tests were chosen", all.percent(all.chosen)));
        }
        for (kind, sum) in self.sums(|row| row.kind).into_iter().filter(|(_, sum)| sum.edits >= ENOUGH_EDITS) {
            if sum.effective * 10 < sum.edits {
                faults.push(format!("only {} of {} edits of kind {kind} changed a result", sum.effective, sum.edits));
            }
            let needless = sum.percent(sum.chosen + sum.missed - sum.changed);
            if kind == Kind::Comment && needless > 20.0 {
                faults.push(format!("comments chose {needless:.0}% of the tests for nothing"));
            }
        }
        faults
    }

    fn sums<Key: Ord>(&self, key: impl Fn(&Row) -> Key) -> BTreeMap<Key, Sum> {
        let mut sums = BTreeMap::<Key, Sum>::new();
        self.rows.iter().for_each(|row| sums.entry(key(row)).or_default().add(row));
        sums
    }

    fn total(&self) -> Sum {
        self.sums(|_| ()).remove(&()).unwrap_or_default()
    }
}

impl Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "language kind        edits  changed a result  misses  tests changed  tests chosen")?;
        let mut line = |language: &str, kind: &str, sum: Sum| {
            let (changed, chosen) = (sum.percent(sum.changed), sum.percent(sum.chosen));
            let Sum { edits, effective, missed, .. } = sum;
            writeln!(out, "{language:8} {kind:10} {edits:6} {effective:17} {missed:7} {changed:13.1}% {chosen:12.1}%")
        };
        for ((language, kind), sum) in self.sums(|row| (row.language, row.kind)) {
            line(&format!("{language:?}"), &kind.to_string(), sum)?;
        }
        for (language, sum) in self.sums(|row| row.language) {
            line(&format!("{language:?}"), "all", sum)?;
        }
        line("all", "all", self.total())?;
        write!(out, "{} more edits did not build, and were undone", self.undone)
    }
}
