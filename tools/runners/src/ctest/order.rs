//! Resolves the names in `DEPENDS` and in the fixture properties.

use std::collections::{BTreeSet, HashMap};

use super::Listed;
use crate::{Entry, EntryId};

const NAME: &str = "NAME";
const SETUP: &str = "FIXTURES_SETUP";
const REQUIRED: &str = "FIXTURES_REQUIRED";
const CLEANUP: &str = "FIXTURES_CLEANUP";

pub struct Order<'a> {
    tests: &'a [Listed],
    /// The tests that have each value of each property.
    holders: HashMap<(&'static str, &'a str), Vec<EntryId>>,
}

impl<'a> Order<'a> {
    pub fn new(suite: usize, tests: &'a [Listed]) -> Self {
        let mut holders: HashMap<_, Vec<_>> = HashMap::new();
        for (index, test) in tests.iter().enumerate() {
            let fixtures = [SETUP, REQUIRED, CLEANUP].map(|role| test.list(role).map(move |fixture| (role, fixture)));
            for key in fixtures.into_iter().flatten().chain([(NAME, test.name.as_str())]) {
                holders.entry(key).or_default().push(EntryId { suite, index });
            }
        }
        Self { tests, holders }
    }

    pub fn link(&self, test: &'a Listed, entry: &mut Entry) {
        let find = |own: &str, theirs: &'static str| -> BTreeSet<EntryId> {
            test.list(own).filter_map(|value| self.holders.get(&(theirs, value))).flatten().copied().collect()
        };
        let setups = find(REQUIRED, SETUP);
        // CTest adds a fixture's users to its clean-up's `DEPENDS`, but one of them must not bring all the others.
        let users = find(CLEANUP, REQUIRED);
        let needs = &(&(&find("DEPENDS", NAME) - &users) | &setups) | &find(CLEANUP, SETUP);
        entry.after = (&needs | &users).into_iter().collect();
        entry.needs = needs.into_iter().map(|id| (id, self.tests[id.index].name.clone())).collect();
        entry.setups = setups.into_iter().collect();
        entry.cleanups = (&find(REQUIRED, CLEANUP) | &find(SETUP, CLEANUP)).into_iter().collect();
    }
}
