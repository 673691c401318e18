//! The page of the tests, and the scripts from which it shows each.

use std::path::Path;
use std::{fs, io};

use maud::html;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use spectrace_analyzer::changes::ChangedLine;
use spectrace_engine::coverage::ExplainedFailure;
use spectrace_model::run::Verdict;

use super::data::{PAGES, PageData, TESTS, scripts};
use crate::page::{page, sortable_table};

const TESTS_IN_SCRIPT: usize = 100;

/// A file's place in the list of files, how many of its lines a test ran, and the first of those.
type FileRun = (usize, usize, u32);

pub fn write(data: &PageData, folder: &Path) -> io::Result<()> {
    let failures: FxHashMap<usize, &ExplainedFailure> = data.failures.iter().map(|it| (it.index, it)).collect();
    let listed = data.tests.iter().enumerate().map(|(index, test)| {
        let verdict = match test.verdict {
            _ if failures.contains_key(&index) => Verdict::Failed,
            // An oracle or a file of verdicts has overruled the runner.
            Verdict::Failed => Verdict::Passed,
            verdict => verdict,
        };
        json!([test.name, verdict, test.micros / 1000])
    });
    fs::write(folder.join(TESTS), format!("var TESTS = {};\n", Value::from_iter(listed)))?;
    let (paths, files) =
        (Vec::from_iter(data.files.keys()), data.files.iter().map(|(path, it)| json!([path, it.lines.len()])));
    let files = format!("var FILES = {};\nvar TESTS_IN_SCRIPT = {TESTS_IN_SCRIPT};\n", Value::from_iter(files));
    fs::write(folder.join(PAGES).join("files.js"), files)?;

    for (number, runs) in files_run(data).chunks(TESTS_IN_SCRIPT).enumerate() {
        let details = |(index, ran): (usize, &Vec<FileRun>)| {
            let changed = |line: &ChangedLine| {
                json!([line.location.to_string(), data.address(&line.location.file, line.location.line), line.function])
            };
            let failure = failures.get(&index);
            json!({
                "outcome": data.tests[index].outcome.to_string(),
                "output": failure.map(|it| String::from_utf8_lossy(&it.output)).unwrap_or_default(),
                "changed": failure.and_then(|it| it.changed_lines.as_ref()).map(|it| Value::from_iter(it.iter().map(changed))),
                "ran": Value::from_iter(ran.iter().map(|&(file, lines, first)| json!([file, lines, data.address(paths[file], first)]))),
            })
        };
        let first = number * TESTS_IN_SCRIPT;
        let script = format!("addDetails({first}, {});\n", Value::from_iter((first..).zip(runs).map(details)));
        fs::write(folder.join(PAGES).join(format!("tests-{number}.js")), script)?;
    }
    let body = html! {
        nav { a href="index.html" { "Overview" } " · " a href="test.html#" { "All tests" } }
        section #all hidden {
            p { input #test-search type="search" placeholder="Search the tests" aria-label="Search the tests"; }
            (sortable_table("all-tests", &["test", "verdict", "#ms"], html! {}))
            button #more hidden {}
        }
        section #one hidden {
            h2 #name tabindex="-1" {}
            p #verdict {}
            div #changed { h3 { "It ran these lines, which have changed since it last passed" } ul #changed-lines {} }
            div #output { h3 { "The end of its output" } pre #output-text tabindex="0" {} }
            h3 { "What it ran" }
            p #nothing { "No line of these files, as far as its probes show." }
            .sheet { table { thead { tr { th { "file" } th.number { "lines" } } } tbody #ran {} } }
            button #more-files hidden {}
        }
        (scripts("", &[TESTS, &format!("{PAGES}/files.js"), &format!("{PAGES}/test.js")]))
    };
    fs::write(folder.join("test.html"), page("Tests", body))
}

/// Lists the files that each test ran. Most lines have the same tests as others, so each set is read once a file.
fn files_run(data: &PageData) -> Vec<Vec<FileRun>> {
    let mut of_tests: Vec<Vec<FileRun>> = vec![Vec::new(); data.tests.len()];
    for (number, file) in data.files.values().enumerate() {
        let mut sets = FxHashMap::default();
        for (&line, &(id, _)) in &file.lines {
            sets.entry(data.reached_by[id].as_raw_slice()).or_insert((id, 0, line)).1 += 1;
        }
        for (id, lines, first) in sets.into_values() {
            for test in data.reached_by[id].iter_ones() {
                match of_tests[test].last_mut().filter(|last| last.0 == number) {
                    Some(last) => (last.1, last.2) = (last.1 + lines, last.2.min(first)),
                    None => of_tests[test].push((number, lines, first)),
                }
            }
        }
    }
    of_tests
}
