//! The timeline of versions, and the marked source.

use maud::{Markup, html};
use spectrace_report::page::{figures, page};

use crate::bisect::{BisectReport, Culprit, CulpritHunk, ResultClass};

const CONTEXT: u32 = 6;
const MAX_HUNKS: usize = 50;
const MAX_LINES: usize = 200;
const CLASSES: [ResultClass; 4] =
    [ResultClass::Correct, ResultClass::WrongSameWay, ResultClass::WrongOtherWay, ResultClass::NoOutput];

/// Renders the report as one HTML page.
pub fn render(report: &BisectReport) -> String {
    let costs = &report.costs;
    let headline = [
        (costs.builds, "builds"),
        (costs.cached_builds, "from the cache"),
        (costs.runs, "test runs"),
        (costs.skipped_runs, "runs not needed"),
    ];
    let body = html! {
        (figures(&headline.map(|(count, label)| (count.to_string(), label))))
        @for culprit in &report.culprits { (section(culprit)) }
        @for aside in &report.set_aside { p { "Not searched: " (aside.reason) } }
    };
    page("The change that broke it", body)
}

/// A sign as well as a colour, for those who cannot tell the colours apart.
fn sign(class: ResultClass, title: &str, is_marked: bool) -> Markup {
    let (colour, sign) = [("good", "○"), ("bad", "×"), ("warm", "–"), ("dull", "△")][class as usize];
    html! { span.sign.(colour).marked[is_marked] title=(title) { (sign) } }
}

fn section(culprit: &Culprit) -> Markup {
    let Culprit { test, commit, inconclusive, culprit_hunks, versions, .. } = culprit;
    html! {
        h2 { code { (test) } }
        p {
            "First wrong at " code { (commit.short_id()) } " " strong { (commit.subject) } ", by " (commit.author) " on " (commit.date) "."
            @if !inconclusive.is_empty() { " The " (inconclusive.len()) " before it showed neither result, and may hold the fault." }
        }
        .timeline { @for step in versions {
            (sign(step.class, &format!("{} {}", step.commit.short_id(), step.commit.subject), step.commit == *commit))
        } }
        p { "From the oldest. " @for class in CLASSES { (sign(class, "", false)) " " (class) ". " } }
        details { summary { "The versions" } .sheet { table { @for step in versions { tr {
            td { (sign(step.class, &step.class.to_string(), step.commit == *commit)) }
            td { code { (step.commit.short_id()) } }
            td { (step.commit.date) }
            td { (step.commit.subject) }
            td { (step.note.as_deref().unwrap_or_default()) @if step.is_mended { ", mended" } }
        } } } } }
        .outputs {
            @for (word, commit, result) in [("Expected", &culprit.last_good, &culprit.expected), ("Actual", commit, &culprit.actual)] {
                @if let Some(result) = result { div {
                    h3 { (word) ", on " code { (commit.short_id()) } ": " (result.outcome) }
                    @if result.output.is_empty() { p { "It printed nothing." } } @else { pre tabindex="0" { (result.output) } }
                } }
            }
        }
        @if let Some(divergence) = &culprit.divergence { p { "The runs first part " (divergence) "." } }
        p { (culprit_hunks.len()) " of " (culprit.hunks) " hunks, in the latest source." @if culprit.is_confirmed { " Undoing them makes the test correct." } }
        @for hunk in culprit_hunks.iter().take(MAX_HUNKS) { (excerpt(hunk)) }
    }
}

fn excerpt(hunk: &CulpritHunk) -> Markup {
    html! {
        h3 { (hunk) }
        .source { table { @for (number, text) in hunk.lines(CONTEXT).take(MAX_LINES) {
            @if number == hunk.location.line {
                @for text in hunk.removed.iter().take(MAX_LINES) { tr.dull { td { "was" } td { (text) } } }
            }
            tr.bad[hunk.has(number)] { td { (number) } td { (text) } }
        } } }
    }
}
