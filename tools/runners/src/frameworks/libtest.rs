//! The list and report of Rust's test harness.

use std::collections::{HashMap, HashSet};

use spectrace_model::run::Verdict;

use super::Cases;
use crate::{CaseResult, Entry, SuiteError, tool};

pub fn list(entry: &Entry, words: &[String]) -> Result<Cases, SuiteError> {
    let names = |flags: &[&str]| -> Result<Vec<String>, SuiteError> {
        let listing = tool::output(entry.process(words).args(["--list", "--format", "terse"]).args(flags))?;
        // `cargo test` runs each benchmark once.
        let names = listing.lines().filter_map(|line| line.strip_suffix(": test").or(line.strip_suffix(": benchmark")));
        Ok(names.map(String::from).collect())
    };
    let ignored: HashSet<String> = names(&["--ignored"])?.into_iter().collect();
    Ok(Cases { base: words.into(), names: names(&[])?.into_iter().filter(|name| !ignored.contains(name)).collect() })
}

pub fn parse_report(output: &str) -> HashMap<String, CaseResult> {
    // What follows is the captured output of the failures, which could hold any line.
    let (results, failures) = output.split_once("\nfailures:\n").unwrap_or((output, ""));
    let result = |line: &str| {
        let (name, word) = line.strip_prefix("test ")?.split_once(" ... ")?;
        let name = name.strip_suffix(" - should panic").unwrap_or(name);
        let (verdict, output) = match word {
            "ok" => (Verdict::Passed, ""),
            "FAILED" => (Verdict::Failed, captured(failures, name).unwrap_or_default()),
            _ => return None,
        };
        Some((name.into(), CaseResult { verdict, time: None, output: output.into() }))
    };
    results.lines().filter_map(result).collect()
}

fn captured<'a>(failures: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = failures.split_once(&format!("---- {name} stdout ----\n"))?;
    rest.split("\n---- ").next()?.split("\nfailures:\n").next()
}
