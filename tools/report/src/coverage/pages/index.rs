//! The report's first page.

use std::path::Path;
use std::{fs, io};

use maud::{Markup, html};
use serde_json::{Value, json};
use spectrace_analyzer::Location;
use spectrace_analyzer::coverage::{CoveredCount, FileCoverage};
use spectrace_analyzer::ranking::Formula;
use spectrace_analyzer::selection::{Reason, Selection};
use spectrace_engine::coverage::{ExplainedFailure, TestCounts};
use spectrace_engine::{Test, TestList};
use spectrace_model::counted;

use super::data::{CurrentSelection, PAGES, PageData, scripts};
use super::tree;
use crate::page::{self, figures, page, sortable_table};
use crate::ranking::rows;

const MAX_SUSPECTS: usize = 100;
const MAX_LISTED: usize = 1000;
/// A failure lists so many of its changed lines here, and all in its own view.
const MAX_CAUSES: usize = 5;

pub fn write(data: &PageData, (formula, current): (Formula, &CurrentSelection), folder: &Path) -> io::Result<()> {
    let total =
        |share: &dyn Fn(&FileCoverage) -> CoveredCount| data.files.values().map(share).sum::<CoveredCount>().percent();
    let TestCounts { stale, unsound, .. } = data.summary.tests;
    let headline = [
        (data.tests.len().to_string(), "tests"),
        (data.failures.len().to_string(), "failing"),
        (total(&|file| file.line_share()), "of lines"),
        (total(&|file| file.branch_share()), "of branches"),
        (total(&|file| file.function_share()), "of functions"),
        (total(&|file| file.regions), "of regions"),
    ];
    let body = html! {
        (figures(&headline))
        @if let Some(binary) = data.summary.gone.first() { p { code { (binary) } " is gone, so its lines may have moved." } }
        @if stale > 0 { p { "Tests that ran code which has changed since: " (stale) ". " code { "spectrace test" } " runs them again." } }
        @if !data.failures.is_empty() { h2 { "Failures" } (failures(data)) }
        (untested(data))
        @if !data.ranking.is_empty() { h2 { "Suspects" } (suspects(data, formula)) }
        h2 { "Files" }
        (tree::render(data))
        h2 { "Functions" }
        input #function-search type="search" placeholder="Search the functions" aria-label="Search the functions";
        (sortable_table("functions", &["function", "place", if data.has_counts() { "#calls" } else { "#tests" }, "#lines", "#not run"], html! {}))
        button #more-functions hidden {}
        h2 { "Tests" }
        p { a href="test.html" { "All " (counted(data.tests.len(), "test")) } ", each with what it ran." }
        @if unsound > 0 { p { "Tests that add no coverage, with no probes or a lost recording: " (unsound) "." } }
        @match current {
            Ok((tests, selection)) => (chosen(data, tests, selection)),
            Err(why) => p { "There is no selection: " (why) },
        }
        h2 { "Hot paths" }
        (hot_paths(data))
        (scripts("", &[&format!("{PAGES}/functions.js"), &format!("{PAGES}/index.js")]))
    };
    fs::write(folder.join(PAGES).join("functions.js"), format!("var FUNCTIONS = {};\n", functions(data)))?;
    let title = format!("Coverage of {}", data.root.file_name().unwrap_or_default().to_string_lossy());
    fs::write(folder.join("index.html"), page(&title, body))
}

fn failures(data: &PageData) -> Markup {
    html! { ul { @for ExplainedFailure { index, changed_lines, .. } in data.failures.iter().take(MAX_LISTED) { li {
        a href={ "test.html#" (index) } { code { (data.tests[*index].name) } } " (" (data.tests[*index].outcome) ") "
        @match changed_lines.as_deref() {
            None => "has not passed yet.",
            Some([]) => "ran no line that has changed since it last passed.",
            Some(lines) => {
                "ran these lines, which have changed since it last passed:"
                ul {
                    @for line in lines.iter().take(MAX_CAUSES) { li { (data.link(&line.location)) " in " code { (line.function) } } }
                    @if lines.len() > MAX_CAUSES { li { "and " (lines.len() - MAX_CAUSES) " more" } }
                }
            },
        }
    } } } }
}

/// Lists the changed lines that no test ran, by stretches.
fn untested(data: &PageData) -> Markup {
    let count = |line: &Location| Some(data.files.get(line.file.as_str())?.lines.get(&line.line)?.1);
    let lines = Vec::from_iter(data.changed.iter().filter(|line| count(line) == Some(0)));
    let stretches = lines.chunk_by(|one, next| one.file == next.file && one.line + 1 == next.line);
    html! { @if !lines.is_empty() {
        h2 { "Changed lines without tests" }
        ul #untested { @for stretch in stretches.take(MAX_LISTED) { li { @match stretch {
            [first, .., last] => (data.link_as(first, &format!("{first}-{}", last.line))),
            _ => (data.link(stretch[0])),
        } } } }
    } }
}

/// Lists the functions for the script, those with the most lines that did not run first.
fn functions(data: &PageData) -> Value {
    let mut all =
        Vec::from_iter(data.files.iter().flat_map(|(path, file)| file.functions.iter().map(move |it| (path, it))));
    all.sort_by_key(|(_, function)| std::cmp::Reverse(function.lines.all - function.lines.covered));
    Value::from_iter(all.into_iter().map(|(path, it)| {
        let (place, address) = (format!("{path}:{}", it.first_line), data.address(path, it.first_line));
        json!([it.name, place, address, it.calls, it.lines.covered, it.lines.all])
    }))
}

/// Renders a table. The headings that start with `#` are those of numbers.
fn table(headings: &[&str], rows: Markup) -> Markup {
    page::table(headings.iter().map(|heading| (heading.trim_start_matches('#'), heading.starts_with('#'))), rows)
}

fn chosen(data: &PageData, tests: &TestList, selection: &Selection) -> Markup {
    let chosen: Vec<(&Test, &Reason)> =
        tests.iter().zip(&selection.choices).filter_map(|(test, choice)| Some((test, choice.reason()?))).collect();
    html! {
        p { (chosen.len()) " of " (tests.len()) " tests would run now." }
        @if !chosen.is_empty() {
            (table(&["#tests", "cause"], html! { @for (cause, count) in selection.causes().iter().take(MAX_LISTED) {
                tr { td.number { (count) } td { (cause) } }
            } }))
            details {
                summary { @if chosen.len() > MAX_LISTED { "The first " (MAX_LISTED) " of them" } @else { "Each of them" } }
                (table(&["test", "reason", "change"], html! { @for (test, reason) in chosen.iter().take(MAX_LISTED) { tr {
                    td { code { (test.name) } }
                    td { (reason) }
                    td { @if let Reason::Reaches { change, .. } = reason { (data.link(&change.location)) } }
                } } }))
            }
        }
        @if !selection.unreached.is_empty() {
            h3 { "Changes that no test reaches" }
            (table(&["line", "function"], html! { @for change in selection.unreached.iter().take(MAX_LISTED) {
                tr { td { (data.link(&change.location)) } td { code { (change.source_name.as_ref().unwrap_or(&change.function)) } } }
            } }))
        }
    }
}

fn suspects(data: &PageData, formula: Formula) -> Markup {
    let rows = html! { @for row in rows(&data.ranking, &data.lines).take(MAX_SUSPECTS) { tr {
        @let suspect = row.suspects[0];
        td.number { (row.places()) }
        td.number { (format!("{:.3}", row.tie.score)) }
        td.number { (suspect.counts.failed) }
        td.number { (suspect.counts.passed) }
        td { (data.link_as(&suspect.place.location, &row.lines())) @for remark in row.remarks() { " " (remark) } }
        td { code { (suspect.place.function) } }
    } } };
    table(&["#rank", &format!("#{}", <&str>::from(formula)), "#failed", "#passed", "line", "function"], rows)
}

fn hot_paths(data: &PageData) -> Markup {
    if data.hot_paths.is_empty() {
        return html! { p { "None were recorded. Build with " code { "SPECTRACE_PROBES=path" } " to see them." } };
    }
    let rows = html! { @for path in &data.hot_paths { tr {
        td.number { (format!("{:.1}%", 100.0 * path.share)) }
        td.number { (path.count) }
        td.number { (path.tests) }
        td { (data.link(&path.place.location)) }
        td { code { (path.place.function) } }
        td { (path.place.label) }
    } } };
    table(&["#instructions", "#runs", "#tests", "from", "function", "outcome at each line"], rows)
}
