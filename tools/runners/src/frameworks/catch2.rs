//! The flags, lists and report of Catch2, versions 2 and 3.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use roxmltree::{Document, Node};
use spectrace_model::run::Verdict;

use super::{Cases, text_of};
use crate::{CaseResult, Entry, SuiteError, tool};

/// The options that mean the same for each case as for all. Of any other, it is not known whether a value follows.
const SWITCHES: &str = "-s --success -b --break -i --invisibles -a --abort --skip-benchmarks --allow-running-no-tests";
const OPTIONS: &str = "-r --reporter -n --name -x --abortx -w --warn -d --durations -D --min-duration -v --verbosity \
    --order --rng-seed --use-colour --colour-mode --benchmark-samples --benchmark-resamples --benchmark-warmup-time";

pub fn list(entry: &Entry, words: &[String]) -> Result<Option<Cases>, SuiteError> {
    let Some((base, specs)) = separate_specs(words) else { return Ok(None) };
    // `catch_discover_tests` makes a test of each case, and to list each would start thousands of processes.
    if matches!(&specs[..], [spec] if names_one_case(spec)) {
        return Ok(None);
    }
    let lister = |flags: &[&str]| {
        let mut command = entry.process(&base[..1]);
        command.args(&specs).args(["--order", "decl"]).args(flags);
        command
    };
    // Version 2 ignores the reporter here, and exits with the number of cases.
    let mut command = lister(&["--list-tests", "--reporter", "xml"]);
    let mut output = tool::run(&mut command)?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    if let Some(names) = parse_xml_list(&text) {
        return Ok(selectable(base, names));
    }
    if text.contains("test cases:") {
        command = lister(&["--list-test-names-only"]);
        output = tool::run(&mut command)?;
        if let Some(names) = output.status.code().and_then(|count| parse_plain_list(&output.stdout, count)) {
            return Ok(selectable(base, names));
        }
    }
    Err(tool::failure(&command, &output))
}

/// Even in quotes, a spec that starts so runs every case but the one that it names.
fn selectable(base: Vec<String>, names: Vec<String>) -> Option<Cases> {
    names.iter().all(|name| !name.starts_with("exclude:")).then_some(Cases { base, names })
}

/// Gives the program with its options, and the test specs.
fn separate_specs(words: &[String]) -> Option<(Vec<String>, Vec<String>)> {
    let is_in = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let mut words = words.iter().cloned();
    let (mut base, mut specs) = (vec![words.next()?], Vec::new());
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

fn names_one_case(spec: &str) -> bool {
    let plain = spec.replace("\\\\", "").replace("\\,", "").replace("\\[", "");
    !plain.contains(['*', '[', ',', '~']) && !plain.starts_with("exclude:")
}

fn parse_xml_list(text: &str) -> Option<Vec<String>> {
    const END: &str = "</MatchingTests>";
    let document = Document::parse(text.get(text.find("<MatchingTests>")?..text.rfind(END)? + END.len())?).ok()?;
    document.descendants().filter(|node| node.has_tag_name("Name")).map(|name| name.text().map(String::from)).collect()
}

/// `count` is the exit status, which tells whether the program printed lines of its own.
fn parse_plain_list(output: &[u8], count: i32) -> Option<Vec<String>> {
    let name = |line: &str| match line.strip_prefix("\"#").and_then(|rest| rest.strip_suffix('"')) {
        Some(rest) => format!("#{rest}"),
        None => line.into(),
    };
    let names: Vec<String> = str::from_utf8(output).ok()?.lines().map(name).collect();
    [names.len() % 256, names.len().min(255)].contains(&(count as usize)).then_some(names)
}

/// A spec for the case of this name.
pub fn quote(name: &str) -> String {
    let escaped =
        ["\\", "\"", ",", "["].iter().fold(name.to_string(), |name, mark| name.replace(mark, &format!("\\{mark}")));
    format!("\"{escaped}\"")
}

pub fn report_arguments(file: &Path) -> Vec<String> {
    ["--reporter", "xml", "--durations", "yes", "--out", &file.to_string_lossy()].map(String::from).into()
}

pub fn parse_report(xml: &str) -> Option<HashMap<String, CaseResult>> {
    let result = |case: Node| {
        let overall = case.children().find(|child| child.has_tag_name("OverallResult"))?;
        let verdict = match (overall.attribute("success")?, overall.attribute("skips")) {
            ("true", None | Some("0")) => Verdict::Passed,
            ("true", _) => Verdict::Skipped,
            _ => Verdict::Failed,
        };
        let seconds = overall.attribute("durationInSeconds").and_then(|seconds| seconds.parse().ok());
        let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Some((case.attribute("name")?.into(), CaseResult { verdict, time, output: messages(case) }))
    };
    Document::parse(xml).ok()?.descendants().filter(|node| node.has_tag_name("TestCase")).map(result).collect()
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
