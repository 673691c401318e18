//! Knows the flags and the list of Boost.Test.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::runners::framework::{CaseList, Framework, Lister};
use crate::runners::words::{is_in, with_arguments};
use crate::runners::{FilterKind, RunnerEntry, SuiteError, tool};

/// The options that mean the same for each case as for all. The list ignores `--run_test`, so that is not among them.
const SAME: &str = "--log_level --report_level --color_output --no_color_output --catch_system_errors --random \
    --detect_memory_leaks --detect_fp_exceptions --show_progress --build_info --use_alt_stack --auto_start_dbg";
const INDENT: &str = "    ";

#[derive(Debug)]
pub struct Boost;

impl Framework for Boost {
    fn filter_kind(&self) -> FilterKind {
        FilterKind::Boost
    }

    fn signature(&self) -> &'static str {
        "Lists the content of test tre[e]|_ZN5boost9unit_test14unit_test_mai[n]"
    }

    fn list(&self, entry: &RunnerEntry, arguments: &[String], run: Lister) -> Result<CaseList, SuiteError> {
        let is_same = |word: &String| is_in(SAME, word.split('=').next().unwrap_or(word));
        if !arguments.iter().all(is_same) || entry.variable("BOOST_TEST_RUN_FILTERS").is_some() {
            return Ok(CaseList::Whole);
        }
        let words = with_arguments(arguments, &["--list_content", "--report_sink=stderr"]);
        let listed = run(&words)?.successful(&words)?;
        Ok(parse_list(&listed.errors).map_or(CaseList::Whole, |names| CaseList::several(self, arguments.into(), names)))
    }

    fn selector(&self, names: &[&str]) -> Vec<String> {
        names.iter().map(|name| format!("--run_test={name}")).collect()
    }

    fn has_summary(&self, output: &[u8]) -> bool {
        static SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
            tool::byte_pattern(r"(?-u)\*\*\* No errors detected|Test module .* (has passed|was skipped)")
        });
        SUMMARY.is_match(output)
    }

    fn class_separator(&self) -> Option<&'static str> {
        Some("/")
    }
}

/// Finds the enabled cases. Each line is a suite or a case, indented by its depth, with a star if it is enabled and
/// perhaps a description. Gives `None` if any line is something else.
fn parse_list(listing: &str) -> Option<Vec<String>> {
    let mut units = Vec::new();
    for line in listing.lines() {
        let text = line.trim_start_matches(INDENT);
        let head = text.split_once(": ").map_or(text, |(head, _description)| head);
        let name = head.strip_suffix(['*', ' ']).filter(|name| !name.contains(['*', ',', '/', ':', '!', '@', '+']))?;
        units.push(((line.len() - text.len()) / INDENT.len(), name, head.ends_with('*')));
    }
    let (mut path, mut names) = (Vec::new(), Vec::new());
    for (at, &(depth, name, is_enabled)) in units.iter().enumerate() {
        (depth <= path.len()).then(|| path.truncate(depth))?;
        path.push(name);
        if is_enabled && units.get(at + 1).is_none_or(|next| next.0 <= depth) {
            names.push(path.join("/"));
        }
    }
    Some(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_enabled_leaves_are_cases() {
        let listing = "top*\ns*: a suite\n    a*: says: hi\n    off \n    d*\n        _0*\nempty \nt<int>*\n";
        assert_eq!(parse_list(listing).unwrap(), ["top", "s/a", "s/d/_0", "t<int>"]);
        assert_eq!(parse_list("a*: two\nlines\n"), None);
    }
}
