//! The formats that say which test ran which line.

use std::io::Write;
use std::path::Path;

use spectrace_analyzer::source_map::{LineId, SourceLine};
use spectrace_engine::coverage::{CoverageSummary, CoverageView};
use spectrace_model::{IdVec, Result};

use super::output::{create, make_parent, one_line};
use crate::{Column, ColumnType, Table, cells, spreadsheet_text};

/// Writes the three files of GZoltar's text report. It has no place for a test without a verdict.
pub fn gzoltar(view: &CoverageView, folder: &Path) -> Result<CoverageSummary> {
    // Its readers split at commas, and know no quotes.
    let field = |text: &str| spreadsheet_text(&one_line(text).replace(',', ";").replace('"', "'")).into_owned();
    let lines = &view.merged.source_map.lines;
    let mut kept: Vec<LineId> = view.kept_lines().collect();
    kept.sort_unstable_by_key(|&line| &lines[line].location);
    let (mut spectra, mut columns) = (create(&folder.join("spectra.csv"))?, IdVec::from(vec![0; lines.len()]));
    writeln!(spectra, "name")?;
    for (column, &line) in kept.iter().enumerate() {
        let SourceLine { location, function, .. } = &lines[line];
        writeln!(spectra, "{}", field(&format!("{}#{function}:{}", location.file, location.line)))?;
        columns[line] = column;
    }
    let (mut matrix, mut tests) = (create(&folder.join("matrix.txt"))?, create(&folder.join("tests.csv"))?);
    writeln!(tests, "name,outcome,runtime,stacktrace")?;
    let (.., summary) = view.sum(|test| {
        let Some(has_failed) = test.has_failed else { return Ok(()) };
        let (word, sign) = if has_failed { ("FAIL", "-") } else { ("PASS", "+") };
        writeln!(tests, "{},{word},{},", field(test.counted.name), test.counted.run.micros.saturating_mul(1000))?;
        let mut row = b"0 ".repeat(kept.len());
        test.lines.iter().for_each(|&(line, _)| row[2 * columns[line]] = b'1');
        matrix.write_all(&row)?;
        Ok(writeln!(matrix, "{sign}")?)
    })?;
    [spectra, matrix, tests].iter_mut().try_for_each(Write::flush)?;
    Ok(summary)
}

const COLUMNS: &[Column] = &[
    ("test", ColumnType::Text),
    ("verdict", ColumnType::Text),
    ("file", ColumnType::Text),
    ("line", ColumnType::Integer),
    ("function", ColumnType::Text),
    ("count", ColumnType::Integer),
];

/// Writes a row for each line that a test ran, and one without a test for each line that none did.
pub fn parquet(view: &CoverageView, path: &Path) -> Result<CoverageSummary> {
    make_parent(path)?;
    let mut table = Table::parquet(path, COLUMNS, &[])?;
    let mut row = |test: Option<&str>, verdict: Option<&str>, (line, count): (LineId, i64)| {
        let SourceLine { location, function, .. } = &view.merged.source_map.lines[line];
        table.row(cells![test, verdict, &location.file, location.line, &**function, count])
    };
    let (_, files, summary) = view.sum(|test| {
        let verdict = test.has_failed.map(|has_failed| if has_failed { "failed" } else { "passed" });
        Ok(test.lines.iter().try_for_each(|&line| row(Some(test.counted.name), verdict, line))?)
    })?;
    let lines = files.values().flat_map(|file| file.lines.values());
    lines.filter(|(_, count)| *count == 0).try_for_each(|&line| row(None, None, line))?;
    table.finish()?;
    Ok(summary)
}
