//! What `spectrace coverage` prints.

use std::io::{self, Write};

use serde_json::{Map, Value, json};
use spectrace_analyzer::Location;
use spectrace_analyzer::coverage::CoveredCount;
use spectrace_engine::workflows::coverage::{CoverageTotals, KINDS, Shares};
use spectrace_model::{counted, printable};
use strum::{EnumString, VariantNames};

use crate::{Cell, Format, Out, Table, aligned};

/// A comment on a pull request has a limit, which this many rows keep to.
const MAX_MARKDOWN_ROWS: usize = 200;
const COLUMNS: &[&str] = &[
    "file",
    "lines_covered",
    "lines_total",
    "branches_covered",
    "branches_total",
    "functions_covered",
    "functions_total",
    "regions_covered",
    "regions_total",
    "uncovered",
];

/// How `spectrace coverage` prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum TotalsFormat {
    Text,
    Json,
    Csv,
    Markdown,
}

/// Writes the totals of each file, and of all.
pub fn write_totals(totals: &CoverageTotals, format: TotalsFormat, mut out: Out) -> io::Result<()> {
    match format {
        TotalsFormat::Text => writeln!(out, "{}", text(totals))?,
        TotalsFormat::Markdown => write!(out, "{}", markdown(totals))?,
        TotalsFormat::Json => writeln!(out, "{:#}", json(totals))?,
        TotalsFormat::Csv => {
            let mut table =
                Table::new(out, Format::Csv, &COLUMNS[..COLUMNS.len() - usize::from(totals.uncovered.is_none())]);
            for (file, shares) in &totals.files {
                let counts = shares.iter().flat_map(|share| [share.covered, share.all]).map(Cell::from);
                table.row([Cell::from(file)].into_iter().chain(counts).chain([Cell::from(&untested(totals, file))]))?;
            }
            return table.finish();
        }
    }
    out.flush()
}

/// Spells the changed lines of a file that no test ran, as in `3, 7-9`.
fn untested(totals: &CoverageTotals, file: &str) -> String {
    let all = totals.uncovered.as_deref().unwrap_or_default();
    let lines = &all[all.partition_point(|it| &*it.file < file)..all.partition_point(|it| &*it.file <= file)];
    let range = |run: &[Location]| match run {
        [first, .., last] => format!("{}-{}", first.line, last.line),
        _ => run[0].line.to_string(),
    };
    Vec::from_iter(lines.chunk_by(|one, next| one.line + 1 == next.line).map(range)).join(", ")
}

fn cells(shares: &Shares) -> impl Iterator<Item = String> {
    shares.iter().map(|share| format!("{} ({}/{})", share.percent(), share.covered, share.all))
}

fn headline(totals: &CoverageTotals) -> String {
    let (lines, noun) = (totals.all[0], if totals.uncovered.is_some() { "changed line" } else { "line" });
    match lines.all {
        0 => format!("No {noun} has code."),
        all => format!("Tests ran {} of {} ({}).", lines.covered, counted(all, noun), lines.percent()),
    }
}

fn text(totals: &CoverageTotals) -> String {
    if totals.files.is_empty() {
        return headline(totals);
    }
    let rows =
        totals.files.iter().map(|(file, shares)| (printable(file), shares)).chain([("total".into(), &totals.all)]);
    let columns = Vec::from_iter([("file", -4)].into_iter().chain(KINDS.map(|kind| (kind, 0))));
    let mut text = aligned(&columns, 2, rows.map(|(name, shares)| [name].into_iter().chain(cells(shares)).collect()));
    if let Some(uncovered) = totals.uncovered.as_ref().filter(|lines| !lines.is_empty()) {
        text += &format!("\n\nno test ran {}:", counted(uncovered.len(), "changed line"));
        for (file, lines) in
            totals.files.iter().map(|(file, _)| (file, untested(totals, file))).filter(|it| !it.1.is_empty())
        {
            text += &format!("\n  {}:{lines}", printable(file));
        }
    }
    text
}

fn markdown(totals: &CoverageTotals) -> String {
    let mut text = format!("**{}**\n", headline(totals));
    if totals.files.is_empty() {
        return text;
    }
    let (heading, rule) =
        if totals.uncovered.is_some() { (" Changed lines that no test ran |", " --- |") } else { ("", "") };
    text += &format!(
        "\n| File | Lines | Branches | Functions | Regions |{heading}\n| --- | ---: | ---: | ---: | ---: |{rule}\n"
    );
    let mut files = Vec::from_iter(&totals.files);
    if files.len() > MAX_MARKDOWN_ROWS {
        files.sort_by_key(|(_, [lines, ..])| std::cmp::Reverse(lines.all - lines.covered));
    }
    let mut add = |name: String, shares, lines: String| {
        let cells =
            Vec::from_iter([name].into_iter().chain(cells(shares)).chain(totals.uncovered.as_ref().map(|_| lines)));
        text += &format!("| {} |\n", cells.join(" | "));
    };
    files
        .iter()
        .take(MAX_MARKDOWN_ROWS)
        .for_each(|(file, shares)| add(code_span(file), shares, untested(totals, file)));
    add("**Total**".into(), &totals.all, String::new());
    if let Some(more @ 1..) = files.len().checked_sub(MAX_MARKDOWN_ROWS) {
        text += &format!("\nThe table leaves out the {} with the fewest untested lines.\n", counted(more, "file"));
    }
    text
}

/// Quotes text for a table's cell, so that none of it is markup or a mention.
fn code_span(text: &str) -> String {
    let text = printable(text).replace('|', "\\|");
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn json(totals: &CoverageTotals) -> Value {
    let share = |share: &CoveredCount| json!({"covered": share.covered, "total": share.all, "percent": (share.all > 0).then(|| 100.0 * share.rate())});
    let object = |shares: &Shares| Map::from_iter(KINDS.map(String::from).into_iter().zip(shares.iter().map(share)));
    let file = |(file, shares): &(String, Shares)| {
        Value::from_iter(object(shares).into_iter().chain([("file".into(), json!(file))]))
    };
    let mut all = json!({"total": object(&totals.all), "files": Value::from_iter(totals.files.iter().map(file))});
    totals.uncovered.as_ref().inspect(|lines| all["uncovered"] = json!(lines));
    all
}
