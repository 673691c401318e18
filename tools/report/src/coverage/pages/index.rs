//! The report's first page.

use maud::{Markup, html};
use spectrace_analyzer::coverage::{CoveredCount, FileCoverage};
use spectrace_analyzer::ranking::Formula;
use spectrace_analyzer::selection::{Reason, Selection};
use spectrace_engine::coverage::TestCounts;
use spectrace_engine::{Test, TestList};

use super::data::{CurrentSelection, PAGES, PageData, percent};
use crate::page::{self, figures, page};

const MAX_SUSPECTS: usize = 100;
const MAX_LISTED: usize = 1000;

pub fn render(data: &PageData, formula: Formula, current: &CurrentSelection) -> String {
    let total = |share: fn(&FileCoverage) -> CoveredCount| percent(data.files.values().map(share).sum());
    let TestCounts { counted, stale, unsound, .. } = data.summary.tests;
    let headline = [
        ((counted + unsound).to_string(), "tests"),
        ((data.verdicts.failed as usize + data.failing_unsound.len()).to_string(), "failing"),
        (total(FileCoverage::line_share), "of lines"),
        (total(FileCoverage::branch_share), "of branches"),
        (total(FileCoverage::function_share), "of functions"),
    ];
    let body = html! {
        (figures(&headline))
        @if unsound > 0 { p {
            "Tests that add no coverage, with no probes or a lost recording: " (unsound) "."
            @for name in data.failing_unsound.iter().take(MAX_SUSPECTS) { " " code { (name) } " fails." }
        } }
        @if let Some(binary) = data.summary.gone.first() { p { code { (binary) } " is gone, so its lines may have moved." } }
        @if stale > 0 { p { "Tests that ran code which has changed since: " (stale) ". " code { "spectrace test" } " runs them again." } }
        h2 { "Selection" }
        @match current {
            Ok((tests, selection)) => (chosen(data, tests, selection)),
            Err(why) => p { "There is none: " (why) },
        }
        @if !data.ranking.is_empty() { h2 { "Suspects" } (suspects(data, formula)) }
        h2 { "Files" }
        (files(data))
        h2 { "Hot paths" }
        (hot_paths(data))
    };
    page(&format!("Coverage of {}", data.root.file_name().unwrap_or_default().to_string_lossy()), body)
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
    let rows = data.ranking.iter().flat_map(|tie| tie.suspects.iter().map(move |suspect| (tie, suspect)));
    let rows = html! { @for (tie, suspect) in rows.take(MAX_SUSPECTS) { tr {
        td.number { (tie.first) @if tie.last() > tie.first { "–" (tie.last()) } }
        td.number { (format!("{:.3}", tie.score)) }
        td.number { (suspect.counts.failed) }
        td.number { (suspect.counts.passed) }
        td { (data.link(&suspect.place.location)) @if suspect.is_guessed { " (may have run before a crash)" } }
        td { code { (suspect.place.function) } }
    } } };
    table(&["#rank", &format!("#{}", <&str>::from(formula)), "#failed", "#passed", "line", "function"], rows)
}

fn files(data: &PageData) -> Markup {
    let rows = html! { @for (path, file) in &data.files { tr {
        td { a href={ (PAGES) "/" (data.page_of(path, 1).unwrap_or_default()) } { (path) } }
        td { progress value=(file.line_share().rate()) {} }
        @for share in [file.line_share(), file.branch_share(), file.function_share()] {
            td.number { (percent(share)) " " small { (share.covered) "/" (share.all) } }
        }
    } } };
    table(&["file", "", "#lines", "#branches", "#functions"], rows)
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
    table(&["#instructions", "#runs", "#tests", "from", "function", "way at each line"], rows)
}
