//! Follows fixtures and dependencies between tests. Tests are given by their ids.

use std::collections::{HashMap, HashSet};

use spectrace_model::TestId;

use crate::runners::{Runner, RunnerEntry, Test, TestList};

/// The suite and the name of an entry.
type Key<'a> = (usize, &'a str);

fn key(entry: &RunnerEntry) -> Key<'_> {
    (entry.id.suite, &entry.name)
}

/// Gives `chosen` without repeats, and then the tests that must run with them.
pub fn with_prerequisites(tests: &TestList, chosen: &[TestId]) -> Vec<TestId> {
    let mut members: HashMap<Key, Vec<TestId>> = HashMap::new();
    for (test_id, test) in tests.iter_enumerated().filter(|(_, test)| test.entry.runner_command.is_some()) {
        members.entry(key(&test.entry)).or_default().push(test_id);
    }
    let mut seen = HashSet::new();
    let mut all: Vec<TestId> = chosen.iter().copied().filter(|&test_id| seen.insert(test_id)).collect();
    let mut next = 0;
    while let Some(&test_id) = all.get(next) {
        let entry = &tests[test_id].entry;
        // Nextest starts each case by itself, so those of a whole binary can only be chosen together.
        let siblings = (entry.runner == Runner::Nextest && entry.stays_whole).then_some(&entry.name);
        for name in entry.needs.iter().chain(&entry.cleanups).chain(siblings) {
            all.extend(members.remove(&(entry.id.suite, name)).into_iter().flatten().filter(|&it| seen.insert(it)));
        }
        next += 1;
    }
    all
}

/// Finds the other tests that need one of `changed`, however indirectly, each with a test that it needs.
///
/// What a fixture would now leave behind is not on disk until it runs, so a safe selection includes these.
pub fn dependents(tests: &TestList, changed: &[TestId]) -> Vec<(TestId, TestId)> {
    let mut needed_by: HashMap<Key, Vec<TestId>> = HashMap::new();
    for (test_id, Test { entry, .. }) in tests.iter_enumerated() {
        entry.needs.iter().for_each(|name| needed_by.entry((entry.id.suite, name)).or_default().push(test_id));
    }
    let mut seen: HashSet<TestId> = changed.iter().copied().collect();
    let (mut stack, mut found) = (changed.to_vec(), Vec::new());
    while let Some(cause) = stack.pop() {
        for test_id in needed_by.remove(&key(&tests[cause].entry)).into_iter().flatten().filter(|&it| seen.insert(it)) {
            found.push((test_id, cause));
            stack.push(test_id);
        }
    }
    found.sort();
    found
}
