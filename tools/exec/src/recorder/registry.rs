//! The tests that are known, which grow in number as a runner comes to them.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::runners::{EntryId, Test};

/// A test keeps its index.
#[derive(Default)]
pub struct TestRegistry {
    pub tests: Vec<Test>,
    /// For each entry, its tests as they were last listed.
    entries: HashMap<EntryId, Vec<usize>>,
    names: HashSet<String>,
    /// Those that a rehearsal listed, and that their entry no longer had when it started.
    pub gone: BTreeSet<usize>,
}

fn case_of(test: &Test) -> Option<&str> {
    test.split_from().and(test.case.as_ref()).map(|case| case.name.as_str())
}

impl TestRegistry {
    pub fn new(tests: Vec<Test>) -> Self {
        let mut registry = Self { tests, ..Self::default() };
        for (index, test) in registry.tests.iter().enumerate().filter(|(_, test)| test.entry.runner_command.is_some()) {
            registry.entries.entry(test.entry.id).or_default().push(index);
        }
        registry.names = registry.tests.iter().map(|test| test.name.clone()).collect();
        registry
    }

    pub fn of_entry(&self, id: EntryId) -> &[usize] {
        self.entries.get(&id).map_or(&[], Vec::as_slice)
    }

    /// Takes the tests of one entry as they are now, and gives their indices.
    pub fn update(&mut self, tests: Vec<Test>) -> Vec<usize> {
        let Some(id) = tests.first().map(|test| test.entry.id) else { return Vec::new() };
        let known = self.of_entry(id).iter().map(|&index| (case_of(&self.tests[index]).map(String::from), index));
        let mut known: HashMap<Option<String>, usize> = known.collect();
        let mut indices = Vec::new();
        for test in tests {
            let index = known.remove(&case_of(&test).map(String::from));
            indices.push(index.unwrap_or(self.tests.len()));
            match index.map(|index| &mut self.tests[index]) {
                Some(old) => *old = Test { name: std::mem::take(&mut old.name), limit: old.limit, ..test },
                None => {
                    let numbered = (2..).map(|number| format!("{} #{number}", test.name));
                    let name = [test.name.clone()].into_iter().chain(numbered).find(|it| self.names.insert(it.clone()));
                    self.tests.push(Test { name: name.expect("there are numbers enough"), ..test });
                }
            }
        }
        self.gone.extend(known.into_values());
        self.entries.insert(id, indices.clone());
        indices
    }

    /// The indices of all that exist, in the order of the suites.
    pub fn order(&self) -> Vec<usize> {
        let positions: HashMap<usize, usize> =
            self.entries.values().flat_map(|it| it.iter().copied().zip(0..)).collect();
        let mut order = Vec::from_iter((0..self.tests.len()).filter(|index| !self.gone.contains(index)));
        order.sort_by_key(|index| (self.tests[*index].place(), positions.get(index)));
        order
    }
}
