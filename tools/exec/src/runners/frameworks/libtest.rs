//! Knows the flags, the list and the report of Rust's test harness.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::thread;

use regex::bytes::Regex;
use spectrace_model::run::Verdict;

use crate::runners::framework::{CaseList, CaseResult, Framework, Lister};
use crate::runners::words::{is_in, values, with_arguments};
use crate::runners::{FilterKind, RunnerEntry, SuiteError, tool};

/// The options that mean the same for each case as for all.
const SWITCHES: &str =
    "--nocapture --no-capture --show-output --test -q --quiet --report-time --shuffle -Zunstable-options";
const OPTIONS: &str = "--test-threads --color --format --shuffle-seed -Z";
const ONLY_IGNORED: &str = "--ignored";
const ALSO_IGNORED: &str = "--include-ignored";

/// Rust's own harness, and libtest-mimic, which takes the same flags.
#[derive(Debug)]
pub struct Libtest;

impl Framework for Libtest {
    fn filter_kind(&self) -> FilterKind {
        FilterKind::Libtest
    }

    fn signature(&self) -> &'static str {
        "Number of threads used for running tests in paralle[l]"
    }

    fn list(&self, _: &RunnerEntry, arguments: &[String], run: Lister) -> Result<CaseList, SuiteError> {
        let Some((base, filters)) = separate_filters(arguments) else { return Ok(CaseList::Whole) };
        let has = |flag: &str| arguments.iter().any(|word| word == flag);
        let names = |flags: &[&str]| -> Result<Option<Vec<String>>, SuiteError> {
            let words = with_arguments(&filters, &[&["--list", "--format", "terse"], flags].concat());
            let output = run(&words)?.successful(&words)?.output;
            // `cargo test` runs each benchmark once.
            let names =
                output.lines().filter_map(|line| line.strip_suffix(": test").or(line.strip_suffix(": benchmark")));
            let names = Vec::from_iter(names.map(String::from));
            // A program that only links the harness may have done something else.
            Ok((!names.is_empty() || output.trim().is_empty()).then_some(names))
        };
        let Some(all) = names(&[])? else { return Ok(CaseList::Whole) };
        let ignored = if all.is_empty() { Vec::new() } else { names(&[ONLY_IGNORED])?.unwrap_or_default() };
        let ignored: HashSet<String> = ignored.into_iter().collect();
        let case = |name: String| {
            let is_ignored = ignored.contains(&name);
            let selector = with_arguments(&self.selector(&[&name]), &[ALSO_IGNORED][..is_ignored.into()]);
            (has(ALSO_IGNORED) || has(ONLY_IGNORED) == is_ignored).then_some((name, selector))
        };
        Ok(CaseList::Several { base, cases: all.into_iter().filter_map(case).collect() })
    }

    fn selector(&self, names: &[&str]) -> Vec<String> {
        ["--exact"].iter().chain(names).map(|word| word.to_string()).collect()
    }

    fn has_summary(&self, output: &[u8]) -> bool {
        static SUMMARY: LazyLock<Regex> =
            LazyLock::new(|| tool::byte_pattern(r"(?-u)test result: .{0,16}ok.{0,16}\. [1-9]\d* passed"));
        SUMMARY.is_match(output)
    }

    fn class_separator(&self) -> Option<&'static str> {
        Some("::")
    }

    fn cases_at_once(&self, entry: &RunnerEntry, words: &[String]) -> NonZeroUsize {
        let given =
            values(words, "--test-threads").next().map(Into::into).or_else(|| entry.variable("RUST_TEST_THREADS"));
        let given = given.and_then(|count| count.to_str()?.parse().ok());
        given.or_else(|| thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
    }

    fn parse_report(&self, _: &str, output: &[u8]) -> Option<HashMap<String, CaseResult>> {
        let output = String::from_utf8_lossy(output);
        // What follows is the captured output of the failures, which could hold any line.
        let (results, failures) = output.split_once("\nfailures:\n").unwrap_or((&output, ""));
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
        Some(results.lines().filter_map(result).collect())
    }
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

fn captured<'a>(failures: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = failures.split_once(&format!("---- {name} stdout ----\n"))?;
    rest.split("\n---- ").next()?.split("\nfailures:\n").next()
}
