//! Knows the flags and the list of doctest, the C++ framework.

use roxmltree::Document;

use super::catch2::Catch2;
use crate::runners::framework::{CaseList, Framework, Lister};
use crate::runners::words::{is_in, with_arguments};
use crate::runners::{FilterKind, RunnerEntry, SuiteError};

const FILTER: &str = "test-case tc";
/// The options that mean the same for each case as for all, in their long and short forms.
const SAME: &str = "test-case-exclude tce source-file sf source-file-exclude sfe test-suite ts test-suite-exclude tse \
    subcase sc subcase-exclude sce order-by ob rand-seed rs abort-after aa subcase-filter-levels scfl success s \
    case-sensitive cs exit e duration d no-throw nt no-intro ni no-version nv no-colors nc force-colors fc no-breaks \
    nb no-skip ns gnu-file-line gfl no-path-filenames npf no-line-numbers nln";

#[derive(Debug)]
pub struct CppDoctest;

impl Framework for CppDoctest {
    fn filter_kind(&self) -> FilterKind {
        FilterKind::Doctest
    }

    fn signature(&self) -> &'static str {
        "lists all matching tests by nam[e]|_ZN7doctest6detail7regTes[t]"
    }

    fn list(&self, _: &RunnerEntry, arguments: &[String], run: Lister) -> Result<CaseList, SuiteError> {
        let base = Vec::from_iter(arguments.iter().filter(|word| filter_in(word).is_none()).cloned());
        if !base.iter().all(|word| option(word).is_some_and(|(name, _)| is_in(SAME, name))) {
            return Ok(CaseList::Whole);
        }
        let words = with_arguments(arguments, &["--dt-list-test-cases", "--dt-reporters=xml"]);
        let listed = run(&words)?.successful(&words)?;
        let Some(names) = parse_list(&listed.output) else { return Ok(CaseList::Whole) };
        // Nothing quotes a wildcard, so such a name could bring a case that the user's filter leaves out.
        let is_vague = base.len() < arguments.len() && names.iter().any(|name| name.contains(['*', '?']));
        Ok(if is_vague || names.contains(&String::new()) {
            CaseList::Whole
        } else {
            CaseList::several(self, base, names)
        })
    }

    /// The form with a prefix is the one that every build of doctest takes.
    fn selector(&self, names: &[&str]) -> Vec<String> {
        let quoted = Vec::from_iter(names.iter().map(|name| name.replace('\\', "\\\\").replace(',', "\\,")));
        vec![format!("--dt-test-case={}", quoted.join(","))]
    }

    fn has_summary(&self, output: &[u8]) -> bool {
        // It prints its count of cases as Catch2 does.
        Catch2.has_summary(output)
    }

    fn one_case(&self, arguments: &[String]) -> Option<String> {
        let [filter] = Vec::from_iter(arguments.iter().filter_map(|word| filter_in(word)))[..] else { return None };
        let is_one = !filter.replace("\\\\", "").replace("\\,", "").contains([',', '*', '?']);
        is_one.then(|| filter.replace("\\,", ",").replace("\\\\", "\\"))
    }
}

/// The name and the value of an option, however it is spelled.
fn option(word: &str) -> Option<(&str, &str)> {
    let word = word.strip_prefix('-')?.trim_start_matches('-');
    let word = word.strip_prefix("dt-").unwrap_or(word);
    Some(word.split_once('=').unwrap_or((word, "")))
}

fn filter_in(word: &str) -> Option<&str> {
    option(word).filter(|(name, _)| is_in(FILTER, name)).map(|(_, value)| value)
}

fn parse_list(text: &str) -> Option<Vec<String>> {
    const END: &str = "</doctest>";
    let document = Document::parse(text.get(text.find("<doctest ")?..text.rfind(END)? + END.len())?).ok()?;
    let cases = document.descendants().filter(|node| node.has_tag_name("TestCase"));
    cases.map(|case| case.attribute("name").map(String::from)).collect()
}
