//! The pages of one file's marked source.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use base64::prelude::*;
use maud::{Markup, html};
use rustc_hash::FxHashMap;
use serde_json::json;
use spectrace_analyzer::Location;
use spectrace_analyzer::coverage::{CoveredCount, DecisionCoverage, FileCoverage};
use spectrace_engine::coverage::source_lines;
use spectrace_model::text_as_path;

use super::data::{LINES_IN_PAGE, PAGES, PageData, TESTS, scripts};
use super::syntax::highlight;
use crate::page::page;

/// The suspects that are sure of a place up to this one stand out.
const MARKED_PLACES: usize = 10;
/// A line names so many of the outcomes that it never took.
const MAX_NAMED_OUTCOMES: usize = 4;

/// The sets of tests that one page's lines have. Most lines share theirs with others.
#[derive(Default)]
struct TestSets<'a> {
    numbers: FxHashMap<&'a [u8], usize>,
    encoded: Vec<String>,
}

struct SourceFile<'a> {
    data: &'a PageData<'a>,
    path: &'a str,
    file: &'a FileCoverage<'a>,
    text: Vec<Markup>,
    /// The first line of each stretch that did not run, or that did not take every branch.
    gaps: BTreeSet<u32>,
    /// The file's shares, which every one of its pages shows.
    totals: String,
}

pub fn write(data: &PageData, path: &str, file: &FileCoverage, folder: &Path) -> io::Result<()> {
    let text = highlight(path, &source_lines(&data.root.join(text_as_path(path))));
    let classes = Vec::from_iter(file.lines.keys().map(|&line| (line, class_of(file, line))));
    let gaps = classes.chunk_by(|one, next| one.1 == next.1 && one.1 != Some("warm")).map(|stretch| stretch[0]);
    let gaps = gaps.filter(|it| it.1 != Some("good")).map(|it| it.0).collect();
    let [lines, branches, functions] =
        [file.line_share(), file.branch_share(), file.function_share()].map(CoveredCount::percent);
    let totals = format!("{lines} of lines, {branches} of branches, {functions} of functions");
    let source = SourceFile { data, path, file, text, gaps, totals };
    // A `#line` directive can put code far past the end of the text.
    let numbers: BTreeSet<u32> = (1..).take(source.text.len().max(1)).chain(file.lines.keys().copied()).collect();
    let numbers = Vec::from_iter(numbers);
    let parts = Vec::from_iter(numbers.chunk_by(|one, other| (one - 1) / LINES_IN_PAGE == (other - 1) / LINES_IN_PAGE));
    for part in &parts {
        let name = data.page_of(path, part[0]).unwrap_or_default();
        let (mut sets, sets_name) = (TestSets::default(), name.replace(".html", ".js"));
        let body = html! {
            (source.toolbar(&parts, part))
            .source.whole tabindex="0" role="region" aria-label="The source" { table {
                thead { tr {
                    th { "line" } th { "tests" } @if data.has_counts() { th.wide { "runs" } } th.wide { "branches" }
                    @if !data.scores.is_empty() { th.wide { "score" } } th { "source" }
                } }
                tbody #lines { @for &number in *part { (source.row(number, &mut sets)) } }
            } }
            dialog #tests aria-labelledby="tests-title" { div {
                header {
                    h2 #tests-title {} button #close { "Close" }
                    input #test-filter type="search" placeholder="Filter by name" aria-label="Filter by name";
                }
                ul #test-list {} button #more-tests hidden {}
            } }
            (scripts("../", &[TESTS, &format!("{PAGES}/{sets_name}"), &format!("{PAGES}/source.js")]))
        };
        fs::write(folder.join(name), page(path, body))?;
        fs::write(folder.join(sets_name), format!("var SETS = {};\n", json!(sets.encoded)))?;
    }
    Ok(())
}

fn class_of(file: &FileCoverage, line: u32) -> Option<&'static str> {
    let outcomes = file.branches_at(line);
    file.lines.get(&line).map(|&(_, count)| match count {
        0 => "bad",
        _ if outcomes.covered < outcomes.all => "warm",
        _ => "good",
    })
}

impl<'a> SourceFile<'a> {
    fn toolbar(&self, parts: &[&[u32]], part: &[u32]) -> Markup {
        let Self { data, path, gaps, totals, .. } = self;
        let page = |line: u32| data.page_of(path, line).unwrap_or_default();
        // After the last gap comes the first.
        let beyond = [
            gaps.range(..part[0]).next_back().or(gaps.last()),
            gaps.range(part[part.len() - 1] + 1..).next().or(gaps.first()),
        ];
        let [previous, next] = beyond.map(|gap| gap.map(|&line| format!("{}#L{line}", page(line))));
        html! {
            nav {
                a href="../index.html" { "Overview" } " · " a href="../test.html" { "Tests" }
                @if parts.len() > 1 { " · From line " @for other in parts {
                    @if other[0] == part[0] { strong { (other[0]) } } @else { a.part href=(page(other[0])) { (other[0]) } } " "
                } }
                " · " (totals)
            }
            p.tools {
                button #previous disabled[gaps.is_empty()] data-beyond=[previous] aria-keyshortcuts="p" { "Previous gap" }
                button #next disabled[gaps.is_empty()] data-beyond=[next] aria-keyshortcuts="n" { "Next gap" }
                span.key.good { "ran" } span.key.warm { "missed a branch" } span.key.bad { "never ran" } span.key.changed { "changed" }
                small.wide { "Keys: n and p for gaps, j and k for lines, Enter for a line's tests" }
                span #one-test {}
                @if self.text.is_empty() { strong { "The source cannot be read here." } }
                @if data.summary.unbuilt.iter().any(|it| it == path) { strong { "It has been edited since it was built." } }
            }
        }
    }

    fn row(&self, number: u32, sets: &mut TestSets<'a>) -> Markup {
        let Self { data, file, .. } = self;
        let (line, outcomes, class) = (file.lines.get(&number), file.branches_at(number), class_of(file, number));
        let tests = line.map(|&(id, _)| &data.reached_by[id]);
        let set = tests.filter(|tests| !tests.is_empty()).map(|tests| sets.number(tests.as_raw_slice()));
        let location = line.map(|_| Location { file: self.path.into(), line: number });
        let score = location.as_ref().and_then(|location| data.scores.get(location));
        let is_changed = location.is_some_and(|location| data.changed.contains(&location));
        let marks = [class, is_changed.then_some("changed"), self.gaps.contains(&number).then_some("gap")];
        let marks = Some(Vec::from_iter(marks.into_iter().flatten()).join(" ")).filter(|marks| !marks.is_empty());
        html! { tr id={ "L" (number) } class=[marks] data-set=[set] {
            td title=[is_changed.then_some("changed")] { a href={ "#L" (number) } tabindex="-1" { (number) } }
            td { @match tests.map(|tests| tests.count_ones()) {
                Some(0) => "0",
                Some(count) => button tabindex="-1" aria-label={ "List the " (count) " tests of line " (number) } { (count) },
                None => {},
            } }
            @if data.has_counts() { td.wide { @if let Some((_, count)) = line { (count) } } }
            td.wide { @if outcomes.all > 0 { (outcomes.covered) "/" (outcomes.all) } }
            @if !data.scores.is_empty() {
                td.wide.suspect[score.is_some_and(|(place, _)| *place <= MARKED_PLACES)] {
                    @if let Some((_, score)) = score { (format!("{score:.2}")) }
                }
            }
            td {
                @if let Some(text) = self.text.get(number as usize - 1) { (text) }
                @if class == Some("warm") { em.missed { (self.missed_outcomes(number)) } }
            }
        } }
    }

    /// Names the outcomes that a line never took, with the column of each if it has several decisions.
    fn missed_outcomes(&self, line: u32) -> String {
        let decisions = &self.file.decisions[&line];
        let mut missed = Vec::new();
        for (&[column, ..], DecisionCoverage { outcomes, .. }) in decisions {
            let at = if decisions.len() > 1 && column > 0 { format!("column {column}: ") } else { String::new() };
            match Vec::from_iter(outcomes.iter().filter(|it| it.1 == 0).map(|it| it.0)) {
                labels if labels.len() == outcomes.len() => missed.push(format!("{at}never reached")),
                labels => missed.extend(labels.iter().map(|label| format!("{at}never {label}"))),
            }
        }
        missed.dedup();
        if let Some(more @ 1..) = missed.len().checked_sub(MAX_NAMED_OUTCOMES) {
            missed.splice(MAX_NAMED_OUTCOMES.., [format!("and {more} more")]);
        }
        missed.join("; ")
    }
}

impl<'a> TestSets<'a> {
    fn number(&mut self, bits: &'a [u8]) -> usize {
        *self.numbers.entry(bits).or_insert_with(|| {
            self.encoded.push(BASE64_STANDARD.encode(bits));
            self.encoded.len() - 1
        })
    }
}
