//! Says in each runner's own words which tests to run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;
use spectrace_model::{TestId, Unrecordable};

use crate::runners::{EntryId, FilterKind, Runner, Test, TestList, frameworks, with_prerequisites};

/// Holds the arguments that make one runner or one binary run just the chosen tests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RunnerFilter {
    pub kind: FilterKind,
    /// The index among the suites that were listed together.
    pub suite: usize,
    /// The binary, for the kinds that are given to one.
    pub program: Option<String>,
    /// Never empty, since most runners would then run everything.
    pub arguments: Vec<String>,
}

/// Makes a filter for each suite and each binary that has chosen tests, and none for the rest. A case of a CTest test,
/// for example, is in CTest's filter and in its binary's: use either.
pub fn filters(tests: &TestList, chosen: &[TestId]) -> Vec<RunnerFilter> {
    let mut by_suite: BTreeMap<(usize, FilterKind, Option<&Path>), Vec<&Test>> = BTreeMap::new();
    let mut by_binary: BTreeMap<EntryId, Vec<&Test>> = BTreeMap::new();
    let mut chosen = with_prerequisites(tests, chosen);
    chosen.sort();
    for test in chosen.into_iter().map(|index| &tests[index]) {
        let entry = &test.entry;
        if test.split_from().is_some() || entry.runner == Runner::Binary {
            by_binary.entry(entry.id).or_default().push(test);
        }
        let kind = match entry.runner {
            Runner::Shell | Runner::Unknown => FilterKind::Commands,
            Runner::Ctest => FilterKind::Ctest,
            Runner::Meson => FilterKind::Meson,
            _ if entry.doctest.is_some() || test.unrecordable == Some(Unrecordable::Doctests) => FilterKind::Doctests,
            Runner::Cargo | Runner::Nextest => FilterKind::Nextest,
            Runner::Automake => FilterKind::Automake,
            Runner::Binary => continue,
        };
        let folder = entry.directory.as_deref().filter(|_| kind == FilterKind::Automake);
        by_suite.entry((entry.id.suite, kind, folder)).or_default().push(test);
    }
    let for_suite = |((suite, kind, _), tests): (_, Vec<_>)| RunnerFilter {
        kind,
        suite,
        program: None,
        arguments: suite_arguments(kind, &tests),
    };
    by_suite.into_iter().map(for_suite).chain(by_binary.values().filter_map(|tests| for_binary(tests))).collect()
}

fn suite_arguments(kind: FilterKind, tests: &[&Test]) -> Vec<String> {
    let names: BTreeSet<&String> = tests.iter().map(|test| &test.entry.filter).collect();
    match kind {
        FilterKind::Ctest => {
            let numbers: BTreeSet<usize> = tests.iter().map(|test| test.entry.id.index + 1).collect();
            vec!["-I".into(), numbers.iter().fold("0,0,0".into(), |list, number| list + &format!(",{number}"))]
        }
        FilterKind::Meson => names.into_iter().cloned().collect(),
        FilterKind::Automake => {
            let names = Vec::from_iter(names.into_iter().map(String::as_str));
            vec!["-C".into(), tests[0].entry.locate("").display().to_string(), format!("TESTS={}", names.join(" "))]
        }
        FilterKind::Doctests => {
            ["--doc".into()].into_iter().chain(names.iter().map(|name| format!("--package={name}"))).collect()
        }
        FilterKind::Nextest => {
            let term = |test: &&Test| match &test.case {
                Some(case) => format!("(binary_id(={}) & test(={}))", test.entry.filter, case.name),
                None => format!("binary_id(={})", test.entry.filter),
            };
            vec!["-E".into(), tests.iter().map(term).collect::<Vec<_>>().join(" | ")]
        }
        _ => tests.iter().map(|test| test.command.line.clone()).collect(),
    }
}

fn for_binary(tests: &[&Test]) -> Option<RunnerFilter> {
    let suite = tests.first()?.entry.id.suite;
    let Some(first) = &tests[0].case else { return Some(for_whole_binary(suite, tests[0].command.program())) };
    let names: Vec<&str> = tests.iter().filter_map(|test| Some(test.case.as_ref()?.name.as_str())).collect();
    Some(RunnerFilter {
        kind: first.framework.filter_kind(),
        suite,
        program: first.base.get(tests[0].entry.wrapper_len).cloned(),
        arguments: first.framework.selector(&names),
    })
}

/// Makes the filter of a binary that could not be split into its cases.
fn for_whole_binary(suite: usize, program: &str) -> RunnerFilter {
    let (kind, all) = match frameworks::recognize(program.as_ref()) {
        Ok(Some(framework)) if framework.filter_kind() == FilterKind::Catch2 => (FilterKind::Catch2, "~[.]"),
        _ => (FilterKind::Gtest, "--gtest_filter=*"),
    };
    RunnerFilter { kind, suite, program: Some(program.into()), arguments: vec![all.into()] }
}
