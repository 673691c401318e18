//! Knows the flags, the lists and the report of Catch2, versions 2 and 3.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;
use roxmltree::{Document, Node};
use spectrace_model::run::Verdict;

use crate::runners::framework::{CaseList, CaseResult, Framework, Lister, text_of};
use crate::runners::words::{is_in, with_arguments};
use crate::runners::{FilterKind, RunnerEntry, SuiteError, tool};

/// The options that mean the same for each case as for all. Of any other, it is not known whether a value follows.
const SWITCHES: &str = "-s --success -b --break -i --invisibles -a --abort --skip-benchmarks --allow-running-no-tests";
const OPTIONS: &str = "-r --reporter -n --name -x --abortx -w --warn -d --durations -D --min-duration -v --verbosity \
    --order --rng-seed --use-colour --colour-mode --benchmark-samples --benchmark-resamples --benchmark-warmup-time";

#[derive(Debug)]
pub struct Catch2;

impl Framework for Catch2 {
    fn filter_kind(&self) -> FilterKind {
        FilterKind::Catch2
    }

    fn signature(&self) -> &'static str {
        "list all/matching test case[s]|_ZN5Catch7AutoReg[C]"
    }

    fn list(&self, _: &RunnerEntry, arguments: &[String], run: Lister) -> Result<CaseList, SuiteError> {
        let Some((base, specs)) = separate_specs(arguments) else { return Ok(CaseList::Whole) };
        // Version 2 ignores the reporter here, and exits with the number of cases.
        let mut words = with_arguments(&specs, &["--order", "decl", "--list-tests", "--reporter", "xml"]);
        let mut listed = run(&words)?;
        if let Some(names) = parse_xml_list(&listed.output) {
            return Ok(selectable(base, names, &specs));
        }
        if listed.output.contains("test cases:") {
            words = with_arguments(&specs, &["--order", "decl", "--list-test-names-only"]);
            listed = run(&words)?;
            if let Some(names) = listed.status.and_then(|count| parse_plain_list(&listed.output, count)) {
                return Ok(selectable(base, names, &specs));
            }
        }
        Err(listed.failure(&words))
    }

    fn selector(&self, names: &[&str]) -> Vec<String> {
        vec![names.iter().map(|name| quote(name)).collect::<Vec<_>>().join(",")]
    }

    fn has_summary(&self, output: &[u8]) -> bool {
        static SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
            tool::byte_pattern(r"(?-u)All tests passed.{0,8} \(\d+ assertions? in [1-9]|test cases: +[1-9]")
        });
        SUMMARY.is_match(output)
    }

    fn one_case(&self, arguments: &[String]) -> Option<String> {
        let [spec] = &separate_specs(arguments)?.1[..] else { return None };
        let plain = spec.replace("\\\\", "").replace("\\,", "").replace("\\[", "");
        let is_one = !plain.contains(['*', '[', ',', '~']) && !plain.starts_with("exclude:");
        is_one.then(|| spec.split("\\\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join("\\"))
    }

    /// Catch2 3 also exits with this status after four failed assertions.
    fn may_skip_with(&self, status: i32) -> bool {
        status == 4
    }

    /// Puts the report in the place of the user's reporter.
    fn with_report(&self, words: &[String], wrapper_len: usize, file: &Path) -> Vec<String> {
        let (start, arguments) = words.split_at(wrapper_len + 1);
        let (mut arguments, mut kept) = (arguments.iter(), start.to_vec());
        while let Some(word) = arguments.next() {
            match word.split('=').next() {
                Some("-r" | "--reporter") if !word.contains('=') => _ = arguments.next(),
                Some("-r" | "--reporter") => {}
                _ => kept.push(word.clone()),
            }
        }
        with_arguments(&kept, &["--reporter", "xml", "--out", &file.to_string_lossy()])
    }

    fn parse_report(&self, xml: &str, _: &[u8]) -> Option<HashMap<String, CaseResult>> {
        let result = |case: Node| {
            let overall = case.children().find(|child| child.has_tag_name("OverallResult"))?;
            let verdict = match (overall.attribute("success")?, overall.attribute("skips")) {
                ("true", None | Some("0")) => Verdict::Passed,
                ("true", _) => Verdict::Skipped,
                _ => Verdict::Failed,
            };
            Some((case.attribute("name")?.into(), CaseResult { verdict, output: messages(case) }))
        };
        Document::parse(xml).ok()?.descendants().filter(|node| node.has_tag_name("TestCase")).map(result).collect()
    }
}

/// Gives each case a spec that runs it alone. A name matches in any case, with a star at either end as a wildcard, and
/// hidden cases match too. So each is joined with what the user asked for.
fn selectable(base: Vec<String>, names: Vec<String>, specs: &[String]) -> CaseList {
    let has_alternatives = specs.iter().any(|spec| spec.contains(','));
    // Even in quotes, a spec that starts with `exclude:` runs every case but the one that it names.
    let is_vague = |name: &String| {
        name.starts_with("exclude:") || has_alternatives && (name.starts_with('*') || name.ends_with('*'))
    };
    if names.iter().any(is_vague) {
        return CaseList::Whole;
    }
    let case = |name: String| {
        let selector = match specs {
            [] => vec![quote(&name) + "~[.]"],
            _ if has_alternatives => vec![quote(&name)],
            _ => [&[quote(&name)], specs].concat(),
        };
        (name, selector)
    };
    CaseList::Several { base, cases: names.into_iter().map(case).collect() }
}

/// Gives the options, and the test specs.
fn separate_specs(words: &[String]) -> Option<(Vec<String>, Vec<String>)> {
    let (mut words, mut base, mut specs) = (words.iter().cloned(), Vec::new(), Vec::new());
    while let Some(word) = words.next() {
        match word.split_once('=') {
            _ if !word.starts_with('-') => specs.push(word),
            Some((option, _)) if is_in(OPTIONS, option) => base.push(word),
            None if is_in(SWITCHES, &word) => base.push(word),
            None if is_in(OPTIONS, &word) => base.extend([word, words.next()?]),
            _ => return None,
        }
    }
    Some((base, specs))
}

fn parse_xml_list(text: &str) -> Option<Vec<String>> {
    const END: &str = "</MatchingTests>";
    let document = Document::parse(text.get(text.find("<MatchingTests>")?..text.rfind(END)? + END.len())?).ok()?;
    document.descendants().filter(|node| node.has_tag_name("Name")).map(|name| name.text().map(String::from)).collect()
}

/// Reads the list of version 2. `count` is the exit status, which tells whether the program printed lines of its own.
fn parse_plain_list(output: &str, count: i32) -> Option<Vec<String>> {
    let name = |line: &str| match line.strip_prefix("\"#").and_then(|rest| rest.strip_suffix('"')) {
        Some(rest) => format!("#{rest}"),
        None => line.into(),
    };
    let names: Vec<String> = output.lines().map(name).collect();
    [names.len() % 256, names.len().min(255)].contains(&(count as usize)).then_some(names)
}

/// Makes a spec for the case of this name.
fn quote(name: &str) -> String {
    let escaped =
        ["\\", "\"", ",", "["].iter().fold(name.to_string(), |name, mark| name.replace(mark, &format!("\\{mark}")));
    format!("\"{escaped}\"")
}

fn messages(case: Node) -> String {
    let message = |node: Node| match node.attribute("filename").zip(node.attribute("line")) {
        Some((file, line)) => format!("{file}:{line}:\n{}", text_of(node)),
        None => text_of(node),
    };
    let is_container = |node: &Node| node.has_tag_name("Section") || node.has_tag_name("TestCase");
    let parts =
        case.descendants().filter(|node| !is_container(node) && node.parent().as_ref().is_some_and(is_container));
    parts.map(message).collect()
}
