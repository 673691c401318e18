//! Knows the flags, the list and the report of GoogleTest.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;
use roxmltree::{Document, Node};
use spectrace_model::run::Verdict;

use crate::runners::framework::{CaseList, CaseResult, Framework, Lister, text_of};
use crate::runners::words::with_arguments;
use crate::runners::{FilterKind, Runner, RunnerEntry, SuiteError, tool};

pub const FILTER: &str = "--gtest_filter=";
const LIST: &str = "--gtest_list_tests";
const RUN_DISABLED: &str = "--gtest_also_run_disabled_tests";

/// With one of these, the binary runs other cases than it lists, or a case's own filter would mean something else.
const WHOLE_FLAGS: [&str; 3] = ["gtest_flagfile", "gtest_list_tests", "gtest_also_run_disabled_tests"];
const WHOLE_VARIABLES: [&str; 3] = ["GTEST_ALSO_RUN_DISABLED_TESTS", "GTEST_TOTAL_SHARDS", "GTEST_SHARD_INDEX"];

#[derive(Debug)]
pub struct GoogleTest;

impl Framework for GoogleTest {
    fn filter_kind(&self) -> FilterKind {
        FilterKind::Gtest
    }

    fn signature(&self) -> &'static str {
        "This program contains tests written usin[g]|_ZN7testing8internal23MakeAndRegisterTestInf[o]"
    }

    fn list(&self, entry: &RunnerEntry, arguments: &[String], run: Lister) -> Result<CaseList, SuiteError> {
        if must_stay_whole(entry, arguments) {
            return Ok(CaseList::Whole);
        }
        let words = with_arguments(arguments, &[LIST, "--gtest_output="]);
        let mut names = parse_list(&run(&words)?.successful(&words)?.output);
        let is_disabled = |name: &String| name.split(['.', '/']).any(|part| part.starts_with("DISABLED_"));
        if let Some(disabled) = names.iter().find(|name| is_disabled(name))
            && !runs_disabled(arguments, disabled, run)?
        {
            names.retain(|name| !is_disabled(name));
        }
        let base = arguments.iter().filter(|word| !word.starts_with(FILTER)).cloned().collect();
        Ok(CaseList::several(self, base, names))
    }

    fn selector(&self, names: &[&str]) -> Vec<String> {
        vec![filter(names)]
    }

    fn has_summary(&self, output: &[u8]) -> bool {
        static SUMMARY: LazyLock<Regex> =
            LazyLock::new(|| tool::byte_pattern(r"(?-u)[ m][1-9]\d* tests? from \d+ test \w+ ran\."));
        SUMMARY.is_match(output)
    }

    fn one_case(&self, arguments: &[String]) -> Option<String> {
        let filter = arguments.iter().rev().find_map(|word| word.strip_prefix(FILTER))?;
        (!filter.contains(['*', '?', ':', '-'])).then(|| filter.into())
    }

    fn class_separator(&self) -> Option<&'static str> {
        Some(".")
    }

    fn is_skipped_in(&self, output: &[u8]) -> bool {
        String::from_utf8_lossy(output).contains("[  SKIPPED ] 1 test")
    }

    fn with_report(&self, words: &[String], _: usize, file: &Path) -> Vec<String> {
        [words, &report_arguments(file)].concat()
    }

    fn parse_report(&self, xml: &str, _: &[u8]) -> Option<HashMap<String, CaseResult>> {
        let result = |case: Node| {
            let verdict = match case.attribute("result") {
                _ if case.children().any(|child| child.has_tag_name("failure")) => Verdict::Failed,
                Some("skipped" | "suppressed") => Verdict::Skipped,
                _ => Verdict::Passed,
            };
            let name = format!("{}.{}", case.attribute("classname")?, case.attribute("name")?);
            Some((name, CaseResult { verdict, output: text_of(case) }))
        };
        Document::parse(xml).ok()?.descendants().filter(|node| node.has_tag_name("testcase")).map(result).collect()
    }
}

/// Says whether the binary runs its disabled cases, which its own `main` can turn on. The list does
/// not show that, so this asks for one of them.
fn runs_disabled(words: &[String], case: &str, run: Lister) -> Result<bool, SuiteError> {
    if words.iter().any(|word| word == RUN_DISABLED) {
        return Ok(true);
    }
    let no_folder = |cause| SuiteError::NoFolder { parent: std::env::temp_dir(), cause };
    let report = tempfile::Builder::new().suffix(".xml").tempfile().map_err(no_folder)?;
    let listed = run(&[words, &[filter(&[case])], &report_arguments(report.path())].concat())?;
    // The program can replace what is printed, or send the report elsewhere. So either one serves as evidence.
    let is_reported = fs::read_to_string(&report).is_ok_and(|xml| xml.contains(r#"status="notrun""#));
    Ok(!is_reported && !listed.output.contains(" 0 tests from 0 test "))
}

fn must_stay_whole(entry: &RunnerEntry, words: &[String]) -> bool {
    let is_set = |name: &&str| entry.variable(name).is_some();
    // GoogleTest takes several spellings of a flag.
    let is_flag = |word: &String| {
        let name = word.trim_start_matches(['-', '/']).replace('-', "_");
        word != RUN_DISABLED && WHOLE_FLAGS.iter().any(|flag| name.starts_with(flag))
    };
    // Each case would write the user's report anew. Meson asks for one by itself, and goes by the exit status.
    let wants_report = entry.runner != Runner::Meson && words.iter().any(|word| word.starts_with("--gtest_output"))
        || entry.variable("GTEST_OUTPUT").is_some_and(|value| !value.is_empty());
    wants_report || WHOLE_VARIABLES.iter().any(is_set) || words.iter().any(is_flag)
}

/// The argument that runs these cases. A filter cannot quote the characters that mean something in it, so any
/// character stands in for each.
fn filter(names: &[&str]) -> String {
    let patterns: Vec<String> = names.iter().map(|name| name.replace([':', '-', '*'], "?")).collect();
    format!("{FILTER}{}", patterns.join(":"))
}

/// Reads the names of the cases. The program may print other lines before and after the list.
fn parse_list(listing: &str) -> Vec<String> {
    let (mut suite, mut names) = (None, Vec::new());
    for line in listing.lines() {
        let line = line.split_once("  # ").map_or(line, |(name, _parameter)| name);
        match line.strip_prefix("  ") {
            Some(case) => names.extend(suite.map(|suite| format!("{suite}{case}"))),
            None => suite = line.ends_with('.').then_some(line),
        }
    }
    names
}

fn report_arguments(file: &Path) -> Vec<String> {
    vec![format!("--gtest_output=xml:{}", file.display())]
}
