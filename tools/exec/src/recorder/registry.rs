//! Keeps the tests that are known, which grow in number as a runner comes to them.

use std::collections::{BTreeSet, HashMap, HashSet};

use spectrace_model::TestId;

use crate::runners::{EntryId, Test, TestList};

/// Gives each test an id, which it keeps when its entry is listed again.
#[derive(Default)]
pub struct TestRegistry {
    pub tests: TestList,
    /// For each entry, its tests as they were last listed.
    entries: HashMap<EntryId, Vec<TestId>>,
    names: HashSet<String>,
    /// The tests that a dry run listed, and that their entry no longer had when it started.
    pub gone: BTreeSet<TestId>,
}

fn case_of(test: &Test) -> Option<&str> {
    test.split_from().and(test.case.as_ref()).map(|case| case.name.as_str())
}

impl TestRegistry {
    pub fn new(tests: TestList) -> Self {
        let mut registry = Self { tests, ..Self::default() };
        for (test_id, test) in registry.tests.iter_enumerated().filter(|(_, test)| test.entry.runner_command.is_some())
        {
            registry.entries.entry(test.entry.id).or_default().push(test_id);
        }
        registry.names = registry.tests.iter().map(|test| test.name.clone()).collect();
        registry
    }

    pub fn of_entry(&self, id: EntryId) -> &[TestId] {
        self.entries.get(&id).map_or(&[], Vec::as_slice)
    }

    /// Takes the tests of one entry as they are now, and gives their ids.
    pub fn update(&mut self, tests: Vec<Test>) -> Vec<TestId> {
        let Some(id) = tests.first().map(|test| test.entry.id) else { return Vec::new() };
        let known = self.of_entry(id).iter().map(|&test_id| (case_of(&self.tests[test_id]).map(String::from), test_id));
        let mut known: HashMap<Option<String>, TestId> = known.collect();
        let mut test_ids = Vec::new();
        for test in tests {
            let test_id = known.remove(&case_of(&test).map(String::from));
            test_ids.push(test_id.unwrap_or(self.tests.next_key()));
            match test_id.map(|test_id| &mut self.tests[test_id]) {
                Some(old) => *old = Test { name: std::mem::take(&mut old.name), timeout: old.timeout, ..test },
                None => {
                    let numbered = (2..).map(|number| format!("{} #{number}", test.name));
                    let name = [test.name.clone()].into_iter().chain(numbered).find(|it| self.names.insert(it.clone()));
                    self.tests.push(Test { name: name.expect("there are numbers enough"), ..test });
                }
            }
        }
        self.gone.extend(known.into_values());
        self.entries.insert(id, test_ids.clone());
        test_ids
    }

    /// Gives the ids of all tests that exist, in the order of the suites.
    pub fn order(&self) -> Vec<TestId> {
        let positions: HashMap<TestId, usize> =
            self.entries.values().flat_map(|it| it.iter().copied().zip(0..)).collect();
        let mut order = Vec::from_iter(self.tests.keys().filter(|test_id| !self.gone.contains(test_id)));
        order.sort_by_key(|test_id| (self.tests[*test_id].sort_key(), positions.get(test_id)));
        order
    }
}
