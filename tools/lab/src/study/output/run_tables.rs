//! The tables with a row for each run or count, which are streamed.

use std::io;

use rustc_hash::FxHashMap;
use spectrace_analyzer::experiments::SAFE_TECHNIQUES;
use spectrace_analyzer::spectra::SpectrumKind;
use spectrace_model::Fingerprint;
use spectrace_model::run::{Outcome, seconds};
use spectrace_report::ColumnType::{Integer, Real, Text};
use spectrace_report::{Cell, Column, Table, TableFolder, cells};

use crate::study::catalog::ElementRow;
use crate::study::results::{RunRow, VersionResults, VersionRole};

const RUNS: &[Column] = &[
    ("version", Text),
    ("test", Text),
    ("verdict", Text),
    ("outcome", Text),
    ("status", Integer),
    ("seconds", Real),
    ("reused", Integer),
    ("spectrum", Integer),
];
const ELEMENTS: &[Column] = &[
    ("element", Integer),
    ("kind", Text),
    ("version", Text),
    ("function", Text),
    ("file", Text),
    ("line", Integer),
    ("label", Text),
];
const COUNTS: &[Column] = &[("spectrum", Integer), ("element", Integer), ("count", Integer)];

/// The open files of the tables `differences`, `runs`, `elements` and `counts`.
pub struct Tables {
    differences: Table,
    runs: Table,
    elements: Table,
    counts: Table,
    element_ids: FxHashMap<Fingerprint, usize>,
    spectrum_ids: FxHashMap<Fingerprint, usize>,
}

impl Tables {
    pub fn new(out: TableFolder) -> io::Result<Self> {
        let flags = SpectrumKind::ALL
            .map(SpectrumKind::name)
            .into_iter()
            .chain(SAFE_TECHNIQUES.map(|technique| technique.name()));
        let differences: Vec<Column> =
            [("version", Text), ("test", Text)].into_iter().chain(flags.map(|name| (name, Integer))).collect();
        let table = |name, columns| out.start(name, columns);
        Ok(Self {
            differences: table("differences", &differences)?,
            runs: table("runs", RUNS)?,
            elements: table("elements", ELEMENTS)?,
            counts: table("counts", COUNTS)?,
            element_ids: FxHashMap::default(),
            spectrum_ids: FxHashMap::default(),
        })
    }

    pub fn add(&mut self, results: &VersionResults) -> io::Result<()> {
        let version = &results.name;
        for ElementRow { name, is_path, function, file, line, label } in &results.catalog.elements {
            if let Some(id) = number(&mut self.element_ids, *name) {
                self.elements.row(cells![
                    id,
                    if *is_path { "path" } else { "branch" },
                    version,
                    function,
                    file,
                    *line,
                    label
                ])?;
            }
        }
        for (name, counts) in &results.catalog.spectra {
            if let Some(id) = number(&mut self.spectrum_ids, *name) {
                counts.iter().try_for_each(|(element, count)| {
                    self.counts.row(cells![id, self.element_ids.get(element).copied(), *count])
                })?;
            }
        }
        for row in &results.runs {
            let (outcome, status) = match row.outcome {
                Outcome::Exit(status) => ("exit", Some(i64::from(status))),
                Outcome::Signal(signal) => ("crash", Some(signal.into())),
                Outcome::TimedOut => ("hang", None),
            };
            let spectrum = row.spectrum.and_then(|name| self.spectrum_ids.get(&name).copied());
            self.runs.row(cells![
                version,
                &row.test,
                verdict(row),
                outcome,
                status,
                seconds(row.micros),
                row.is_reused,
                spectrum
            ])?;
            if let Some(compared) = row.compared.filter(|_| results.role != VersionRole::Merged) {
                let flags = compared.verdicts.map(Cell::from).into_iter().chain(compared.is_chosen.map(Cell::from));
                self.differences.row(cells![version, &row.test].into_iter().chain(flags))?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<()> {
        [self.differences, self.runs, self.elements, self.counts].into_iter().try_for_each(Table::finish)
    }
}

fn verdict(row: &RunRow) -> &'static str {
    match row.compared {
        _ if row.is_unstable => "unstable",
        _ if row.is_excluded => "excluded",
        None => "expected",
        Some(_) if row.fails() => "failed",
        Some(_) => "passed",
    }
}

/// Gives a new name the next id, from 1.
fn number(ids: &mut FxHashMap<Fingerprint, usize>, name: Fingerprint) -> Option<usize> {
    let next = ids.len() + 1;
    Some(*ids.entry(name).or_insert(next)).filter(|&id| id == next)
}
