//! The list and report of Rust's test harness.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;
use std::thread;

use spectrace_model::run::Verdict;

use super::{CaseList, CaseResult, Framework, Lister, is_in, selector, with};
use crate::runners::hooks::values;
use crate::runners::{RunnerEntry, SuiteError};

/// The options that mean the same for each case as for all.
const SWITCHES: &str =
    "--nocapture --no-capture --show-output --test -q --quiet --report-time --shuffle -Zunstable-options";
const OPTIONS: &str = "--test-threads --color --format --shuffle-seed -Z";
const ONLY_IGNORED: &str = "--ignored";
const ALSO_IGNORED: &str = "--include-ignored";

pub fn list(arguments: &[String], run: Lister) -> Result<CaseList, SuiteError> {
    let Some((base, filters)) = separate_filters(arguments) else { return Ok(CaseList::Whole) };
    let has = |flag: &str| arguments.iter().any(|word| word == flag);
    let names = |flags: &[&str]| -> Result<Option<Vec<String>>, SuiteError> {
        let words = with(&filters, &[&["--list", "--format", "terse"], flags].concat());
        let output = run(&words)?.successful(&words)?.output;
        // `cargo test` runs each benchmark once.
        let names = output.lines().filter_map(|line| line.strip_suffix(": test").or(line.strip_suffix(": benchmark")));
        let names = Vec::from_iter(names.map(String::from));
        // A program that only links the harness may have done something else.
        Ok((!names.is_empty() || output.trim().is_empty()).then_some(names))
    };
    let Some(all) = names(&[])? else { return Ok(CaseList::Whole) };
    let ignored = if all.is_empty() { Vec::new() } else { names(&[ONLY_IGNORED])?.unwrap_or_default() };
    let ignored: HashSet<String> = ignored.into_iter().collect();
    let case = |name: String| {
        let is_ignored = ignored.contains(&name);
        let selector = with(&selector(Framework::Libtest, &[&name]), &[ALSO_IGNORED][..is_ignored.into()]);
        (has(ALSO_IGNORED) || has(ONLY_IGNORED) == is_ignored).then_some((name, selector))
    };
    Ok(CaseList::Several { base, cases: all.into_iter().filter_map(case).collect() })
}

/// Gives the options, and the arguments that filter by name.
fn separate_filters(arguments: &[String]) -> Option<(Vec<String>, Vec<String>)> {
    let (mut words, mut base, mut filters) = (arguments.iter().cloned(), Vec::new(), Vec::new());
    while let Some(word) = words.next() {
        match word.split_once('=').map_or((word.as_str(), false), |(option, _)| (option, true)) {
            (ONLY_IGNORED | ALSO_IGNORED, false) => {}
            ("--skip", false) => filters.extend([word, words.next()?]),
            ("--skip", true) | ("--exact", false) => filters.push(word),
            (option, _) if !option.starts_with('-') => filters.push(word),
            (option, false) if is_in(OPTIONS, option) => base.extend([word, words.next()?]),
            (option, _) if is_in(OPTIONS, option) || is_in(SWITCHES, option) => base.push(word),
            _ => return None,
        }
    }
    Some((base, filters))
}

pub fn threads(entry: &RunnerEntry, words: &[String]) -> NonZeroUsize {
    let given = values(words, "--test-threads").next().map(Into::into).or_else(|| entry.variable("RUST_TEST_THREADS"));
    let given = given.and_then(|count| count.to_str()?.parse().ok());
    given.or_else(|| thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
}

pub fn parse_report(output: &str) -> HashMap<String, CaseResult> {
    // What follows is the captured output of the failures, which could hold any line.
    let (results, failures) = output.split_once("\nfailures:\n").unwrap_or((output, ""));
    let result = |line: &str| {
        let (name, word) = line.strip_prefix("test ")?.split_once(" ... ")?;
        let name = name.strip_suffix(" - should panic").unwrap_or(name).trim_end();
        let (verdict, output) = match word {
            "ok" => (Verdict::Passed, ""),
            "FAILED" => (Verdict::Failed, captured(failures, name).unwrap_or_default()),
            _ => return None,
        };
        Some((name.into(), CaseResult { verdict, output: output.into() }))
    };
    results.lines().filter_map(result).collect()
}

fn captured<'a>(failures: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = failures.split_once(&format!("---- {name} stdout ----\n"))?;
    rest.split("\n---- ").next()?.split("\nfailures:\n").next()
}
