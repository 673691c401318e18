//! Splits a test binary into its cases.

use std::collections::HashMap;
use std::sync::Arc;

use super::recognize;
use crate::runners::framework::{CaseList, Lister};
use crate::runners::tool::ToolOutput;
use crate::runners::{Case, RunnerEntry, SuiteError, Test, TestCommand, VerdictSource, tool};

/// Makes a test of each case that the test's binary would run. Gives `None` if the test stays as it is. `run` runs a
/// whole command.
pub fn split(test: &Test, run: Lister) -> Result<Option<Vec<Test>>, SuiteError> {
    let entry = &test.entry;
    let words = test.command.words.as_deref().unwrap_or_default();
    let Some((start, arguments)) = words.split_at_checked(entry.wrapper_len + 1) else { return Ok(None) };
    let Ok(Some(framework)) = recognize(&entry.locate(&start[entry.wrapper_len])) else { return Ok(None) };
    // `gtest_discover_tests` and its like make thousands of such entries, so they are not listed.
    if let Some(name) = framework.one_case(arguments) {
        return Ok(Some(vec![Test { case: Some(Case::alone(framework, &name, start)), ..test.clone() }]));
    }
    if entry.stays_whole || entry.verdict_source == VerdictSource::Whole {
        return Ok(None);
    }
    Ok(match framework.list(entry, arguments, &|arguments| run(&[start, arguments].concat()))? {
        CaseList::Whole => None,
        CaseList::Several { base, mut cases } => {
            let (base, whole): (Arc<[String]>, _) = ([start, &base].concat().into(), Arc::new(test.command.clone()));
            let mut copies: HashMap<String, usize> = HashMap::new();
            cases.retain(|(name, _)| *copies.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) == 1);
            let part = |(name, selector): (String, Vec<String>)| Test {
                name: format!("{}::{name}", test.name),
                command: TestCommand::from_words([&base[..], &selector].concat()),
                case: Some(Case {
                    framework,
                    copies: copies[&name],
                    siblings: copies.len() - 1,
                    name,
                    base: base.clone(),
                    whole: Some(whole.clone()),
                }),
                ..test.clone()
            };
            Some(cases.into_iter().map(part).collect())
        }
    })
}

/// Runs the words where and as the entry's tests do.
pub fn run_as(entry: &RunnerEntry, words: &[String]) -> Result<ToolOutput, SuiteError> {
    let mut command = tool::command(words, &tool::folder(&entry.locate("."))?);
    for (name, value) in &entry.environment {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    tool::run(&mut command)
}
