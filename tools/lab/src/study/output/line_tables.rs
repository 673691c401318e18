//! The tables from which anyone can rank a version's lines again, which are streamed.

use std::collections::BTreeSet;
use std::io;

use spectrace_analyzer::ranking::Formula;
use spectrace_report::ColumnType::{Integer, Real, Text};
use spectrace_report::{Column, Table, TableFolder, cells};
use strum::{VariantArray, VariantNames};

use crate::study::results::{FaultyLine, LineMatrix, RankedLine, VersionResults};

const SCORES: &[Column] = &[
    ("version", Text),
    ("id", Integer),
    ("file", Text),
    ("line", Integer),
    ("function", Text),
    ("faulty", Integer),
    ("failed", Integer),
    ("passed", Integer),
];
const MATRIX: &[Column] = &[("version", Text), ("test", Text), ("failed", Integer), ("ids", Text)];
const FAULTY_LINES: &[Column] = &[("version", Text), ("file", Text), ("line", Integer), ("evidence", Text)];

/// The open files of the tables `scores`, `matrix` and `faulty_lines`.
pub struct Tables {
    scores: Table,
    matrix: Table,
    faulty_lines: Table,
}

impl Tables {
    pub fn new(out: TableFolder) -> io::Result<Self> {
        let formulas = <Formula as VariantNames>::VARIANTS.iter().map(|&name| (name, Real));
        Ok(Self {
            scores: out.start("scores", &Vec::from_iter(SCORES.iter().copied().chain(formulas)))?,
            matrix: out.start("matrix", MATRIX)?,
            faulty_lines: out.start("faulty_lines", FAULTY_LINES)?,
        })
    }

    pub fn add(&mut self, results: &VersionResults) -> io::Result<()> {
        let (version, LineMatrix { lines, tests, sets, rows }) = (&results.name, &results.lines);
        let faulty = BTreeSet::from_iter(results.faulty_lines.iter().map(|it| (&it.file, it.line)));
        for (RankedLine { file, line, function, counts }, id) in lines.iter().zip(1_usize..) {
            let start = cells![
                version,
                id,
                file,
                *line,
                function,
                faulty.contains(&(file, *line)),
                counts.failed,
                counts.passed
            ];
            let score = |formula: &Formula| (tests.failed > 0).then(|| formula.score(*counts, *tests)).into();
            self.scores.row(start.into_iter().chain(<Formula as VariantArray>::VARIANTS.iter().map(score)))?;
        }
        let ids = |set: &Vec<u32>| Vec::from_iter(set.iter().map(|index| (index + 1).to_string())).join(" ");
        let sets = Vec::from_iter(sets.iter().map(ids));
        for &(run, set) in rows {
            let run = &results.runs[run as usize];
            self.matrix.row(cells![version, &run.test, run.fails(), &sets[set as usize]])?;
        }
        results.faulty_lines.iter().try_for_each(|FaultyLine { file, line, evidence }| {
            self.faulty_lines.row(cells![version, file, *line, <&str>::from(*evidence)])
        })
    }

    pub fn finish(self) -> io::Result<()> {
        [self.scores, self.matrix, self.faulty_lines].into_iter().try_for_each(Table::finish)
    }
}
