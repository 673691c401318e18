//! GoogleTest's flags, list and report.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use roxmltree::{Document, Node};
use spectrace_model::run::Verdict;

use super::{Cases, text_of};
use crate::{CaseResult, Entry, SuiteError, tool};

pub const FILTER: &str = "--gtest_filter=";
const LIST: &str = "--gtest_list_tests";
const RUN_DISABLED: &str = "--gtest_also_run_disabled_tests";

/// With one of these, the binary runs other cases than it lists, or a case's own filter would mean something else.
const WHOLE_FLAGS: [&str; 3] = ["gtest_flagfile", "gtest_list_tests", "gtest_also_run_disabled_tests"];
const WHOLE_VARIABLES: [&str; 3] = ["GTEST_ALSO_RUN_DISABLED_TESTS", "GTEST_TOTAL_SHARDS", "GTEST_SHARD_INDEX"];

pub fn list(entry: &Entry, words: &[String]) -> Result<Option<Cases>, SuiteError> {
    // `gtest_discover_tests` makes a test of each case, and to list each would start thousands of processes.
    let filter = words.iter().rev().find_map(|word| word.strip_prefix(FILTER));
    if filter.is_some_and(|filter| !filter.contains(['*', '?', ':', '-'])) || must_stay_whole(entry, words) {
        return Ok(None);
    }
    let listing = tool::output(entry.process(words).args([LIST, "--gtest_output="]))?;
    let mut names = parse_list(&listing);
    let is_disabled = |name: &String| name.split(['.', '/']).any(|part| part.starts_with("DISABLED_"));
    if let Some(disabled) = names.iter().find(|name| is_disabled(name))
        && !runs_disabled(entry, words, disabled)?
    {
        names.retain(|name| !is_disabled(name));
    }
    Ok(Some(Cases { base: words.iter().filter(|word| !word.starts_with(FILTER)).cloned().collect(), names }))
}

/// A program's own `main` can turn disabled cases on. The list does not show that, so this asks for one of them.
fn runs_disabled(entry: &Entry, words: &[String], case: &str) -> Result<bool, SuiteError> {
    if words.iter().any(|word| word == RUN_DISABLED) {
        return Ok(true);
    }
    let cannot_start = |cause| SuiteError::CannotStart { program: words[0].clone(), cause };
    let report = tempfile::Builder::new().suffix(".xml").tempfile().map_err(cannot_start)?;
    let output = tool::run(entry.process(words).arg(filter(&[case])).args(report_arguments(report.path())))?;
    // The program can replace what is printed, or send the report elsewhere. So either one serves as evidence.
    let is_reported = fs::read_to_string(&report).is_ok_and(|xml| xml.contains(r#"status="notrun""#));
    Ok(!is_reported && !String::from_utf8_lossy(&output.stdout).contains(" 0 tests from 0 test "))
}

fn must_stay_whole(entry: &Entry, words: &[String]) -> bool {
    let is_set =
        |name: &&str| entry.environment.get(*name).map_or_else(|| env::var_os(name).is_some(), Option::is_some);
    // GoogleTest takes several spellings of a flag.
    let is_flag = |word: &String| {
        let name = word.trim_start_matches(['-', '/']).replace('-', "_");
        word != RUN_DISABLED && WHOLE_FLAGS.iter().any(|flag| name.starts_with(flag))
    };
    WHOLE_VARIABLES.iter().any(is_set) || words.iter().skip(1).any(is_flag)
}

/// The argument that runs these cases. A filter cannot quote the characters that mean something in it, so any
/// character stands in for each.
pub fn filter(names: &[&str]) -> String {
    let patterns: Vec<String> = names.iter().map(|name| name.replace([':', '-', '*'], "?")).collect();
    format!("{FILTER}{}", patterns.join(":"))
}

/// The program may print other lines before and after the list.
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

pub fn report_arguments(file: &Path) -> Vec<String> {
    vec![format!("--gtest_output=xml:{}", file.display())]
}

pub fn parse_report(xml: &str) -> Option<HashMap<String, CaseResult>> {
    let result = |case: Node| {
        let verdict = match case.attribute("result") {
            _ if case.children().any(|child| child.has_tag_name("failure")) => Verdict::Failed,
            Some("skipped" | "suppressed") => Verdict::Skipped,
            _ => Verdict::Passed,
        };
        let time = case.attribute("time").and_then(|seconds| Duration::try_from_secs_f64(seconds.parse().ok()?).ok());
        let name = format!("{}.{}", case.attribute("classname")?, case.attribute("name")?);
        Some((name, CaseResult { verdict, time, output: text_of(case) }))
    };
    Document::parse(xml).ok()?.descendants().filter(|node| node.has_tag_name("testcase")).map(result).collect()
}
