//! Reads CTest's own list of its tests and their properties.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::runners::words::with_options;
use crate::runners::{SuiteError, tool};

pub const SETUP: &str = "FIXTURES_SETUP";
pub const REQUIRED: &str = "FIXTURES_REQUIRED";
pub const CLEANUP: &str = "FIXTURES_CLEANUP";
/// To compare a binary for the first time could take a good part of a shorter limit.
const SHORT_TIMEOUT: f64 = 30.0;

/// Holds what `--show-only=json-v1` says of the tests that the command would run.
#[derive(Debug)]
pub struct CtestListing {
    pub by_name: HashMap<String, Vec<ListedTest>>,
    /// The names of the tests that have each value of each fixture property.
    pub holders: HashMap<(&'static str, String), BTreeSet<String>>,
    /// The names that some test depends on.
    pub needed: BTreeSet<String>,
}

#[derive(Debug, Deserialize)]
pub struct ListedTest {
    name: String,
    /// Empty if the program has not been built.
    #[serde(default)]
    pub command: Vec<String>,
    #[serde(default)]
    pub properties: Vec<Property>,
}

#[derive(Debug, Deserialize)]
pub struct Property {
    pub name: String,
    pub value: Value,
}

impl CtestListing {
    /// Asks CTest for the list of the command's tests.
    pub fn read(words: &[String], directory: &Path) -> Result<Self, SuiteError> {
        #[derive(Deserialize)]
        struct Top {
            tests: Vec<ListedTest>,
        }

        let output = tool::output(&mut tool::command(&with_options(words, ["--show-only=json-v1".into()]), directory))?;
        // Other lines may come before and after it.
        let mut starts = [0].into_iter().chain(output.match_indices("\n{").map(|(at, _)| at));
        let parse = |at| serde_json::Deserializer::from_str(&output[at..]).into_iter::<Top>().next()?.ok();
        let top = starts.find_map(parse).ok_or_else(|| SuiteError::not_understood("CTest's list", "it is no JSON"))?;
        let mut listing = Self { by_name: HashMap::new(), holders: HashMap::new(), needed: BTreeSet::new() };
        for test in top.tests {
            for role in [SETUP, REQUIRED, CLEANUP] {
                for fixture in test.list(role) {
                    listing.holders.entry((role, fixture.into())).or_default().insert(test.name.clone());
                }
            }
            listing.needed.extend(test.list("DEPENDS").map(String::from));
            listing.by_name.entry(test.name.clone()).or_default().push(test);
        }
        Ok(listing)
    }

    /// Says whether all tests must be known before the first starts. A prerequisite starts before the tests that would
    /// bring it, and namesakes are numbered together. A short timeout leaves no time to compare a binary.
    pub fn needs_dry_run(&self) -> bool {
        let is_hurried =
            |test: &ListedTest| test.value("TIMEOUT").as_f64().is_some_and(|it| it > 0.0 && it < SHORT_TIMEOUT);
        !self.needed.is_empty()
            || !self.holders.is_empty()
            || self.by_name.values().any(|tests| tests.len() > 1 || is_hurried(&tests[0]))
    }

    /// Finds the tests of this name that may be the one which was started.
    pub fn find(&self, name: &str, arguments: &[String], directory: &Path) -> Vec<&ListedTest> {
        let all = Vec::from_iter(self.by_name.get(name).into_iter().flatten());
        let is_here = |test: &ListedTest| {
            let own = test.value("WORKING_DIRECTORY").as_str().and_then(|own| fs::canonicalize(own).ok());
            own.is_some_and(|own| own == directory) && test.command.get(1..).is_none_or(|own| own == arguments)
        };
        let alike = Vec::from_iter(all.iter().copied().filter(|test| all.len() > 1 && is_here(test)));
        if alike.is_empty() { all } else { alike }
    }
}

impl ListedTest {
    fn value(&self, name: &str) -> &Value {
        self.properties.iter().find(|property| property.name == name).map_or(&Value::Null, |property| &property.value)
    }

    /// Gives the items of a property that is a list.
    pub fn list<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.value(name).as_array().into_iter().flatten().filter_map(Value::as_str)
    }
}
