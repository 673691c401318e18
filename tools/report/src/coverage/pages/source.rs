//! The pages of one file's marked source.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use base64::prelude::*;
use maud::{Markup, html};
use rustc_hash::FxHashMap;
use serde_json::json;
use spectrace_analyzer::Location;
use spectrace_analyzer::coverage::FileCoverage;

use super::data::{LINES_IN_PAGE, PageData, SCRIPT, TESTS, percent};
use crate::page::{figures, page};

/// The suspects that are sure of a place up to this one stand out.
const MARKED_PLACES: usize = 10;

/// The sets of tests that one page's lines have. Most lines share theirs with others.
#[derive(Default)]
struct TestSets<'a> {
    numbers: FxHashMap<&'a [u8], usize>,
    encoded: Vec<String>,
}

struct SourceFile<'a> {
    data: &'a PageData<'a>,
    path: &'a str,
    file: &'a FileCoverage,
    text: Vec<String>,
}

pub fn write(data: &PageData, path: &str, file: &FileCoverage, folder: &Path) -> io::Result<()> {
    let source = SourceFile { data, path, file, text: spectrace_engine::coverage::source_lines(&data.root.join(path)) };
    // A `#line` directive can put code far past the end of the text.
    let numbers: BTreeSet<u32> = (1..).take(source.text.len().max(1)).chain(file.lines.keys().copied()).collect();
    let numbers = Vec::from_iter(numbers);
    let parts = Vec::from_iter(numbers.chunk_by(|one, other| (one - 1) / LINES_IN_PAGE == (other - 1) / LINES_IN_PAGE));
    let name = |part: &[u32]| data.page_of(path, part[0]).unwrap_or_default();
    let shares = [
        (file.line_share(), "of lines"),
        (file.branch_share(), "of branches"),
        (file.function_share(), "of functions"),
    ];
    for part in &parts {
        let (mut sets, sets_name) = (TestSets::default(), name(part).replace(".html", ".js"));
        let body = html! {
            nav {
                a href="../index.html" { "All files" }
                @if parts.len() > 1 { " · From line " @for other in &parts {
                    @if other[0] == part[0] { strong { (other[0]) } } @else { a href=(name(other)) { (other[0]) } } " "
                } }
            }
            (figures(&shares.map(|(share, label)| (percent(share), label))))
            p {
                span.key.good { "ran" } " " span.key.warm { "ran, but not every way" } " " span.key.bad { "never ran" }
                " Choose a number of tests to list them."
                @if source.text.is_empty() { " The source cannot be read here." }
            }
            .source { table {
                thead { tr {
                    th { "line" } th { "tests" } @if data.has_counts() { th { "runs" } } th { "ways" }
                    @if !data.scores.is_empty() { th { "score" } } th {}
                } }
                tbody { @for &number in *part { (source.row(number, &mut sets)) } }
            } }
            aside #tests hidden {
                a.close href="#-" { "Close" } h3 {}
                input type="search" placeholder="Filter by name" aria-label="Filter by name";
                ul {} p {}
            }
            @for script in [format!("../{TESTS}"), sets_name.clone(), format!("../{SCRIPT}")] { script defer src=(script) {} }
        };
        fs::write(folder.join(name(part)), page(path, body))?;
        fs::write(folder.join(sets_name), format!("var SETS = {};\n", json!(sets.encoded)))?;
    }
    Ok(())
}

impl<'a> SourceFile<'a> {
    fn row(&self, number: u32, sets: &mut TestSets<'a>) -> Markup {
        let Self { data, file, .. } = self;
        let (line, outcomes) = (file.lines.get(&number), file.branches_at(number));
        let class = line.map(|&(_, count)| match count {
            0 => "bad",
            _ if outcomes.covered < outcomes.all => "warm",
            _ => "good",
        });
        let tests = line.map(|&(id, _)| &data.reached_by[id]);
        let set = tests.filter(|tests| !tests.is_empty()).map(|tests| sets.number(tests.as_raw_slice()));
        let score = line.and_then(|_| data.scores.get(&Location { file: self.path.into(), line: number }));
        html! { tr id={ "L" (number) } class=[class] data-set=[set] {
            td { (number) }
            td { @match tests.map(|tests| tests.count_ones()) {
                Some(0) => "0",
                Some(count) => a href={ "#L" (number) } { (count) },
                None => {},
            } }
            @if data.has_counts() { td { @if let Some((_, count)) = line { (count) } } }
            td { @if outcomes.all > 0 { (outcomes.covered) "/" (outcomes.all) } }
            @if !data.scores.is_empty() {
                td class=[score.filter(|(place, _)| *place <= MARKED_PLACES).map(|_| "suspect")] {
                    @if let Some((_, score)) = score { (format!("{score:.2}")) }
                }
            }
            td { (self.text.get(number as usize - 1).map_or("", String::as_str)) }
        } }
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
