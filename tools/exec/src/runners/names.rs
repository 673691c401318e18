//! Gives tests names that are unique, and that do not depend on the order of the suites or of their tests.

use std::collections::{HashMap, HashSet};

use globset::{GlobBuilder, GlobSet};
use spectrace_model::Suite;

use crate::runners::{Runner, Test};

/// Adds its suite to a name that several suites have, and numbers the repeats that are left.
pub fn make_unique(tests: &mut [Test], suites: &[Suite]) {
    let mut first_suites = HashMap::new();
    let mut is_in_other_suite =
        |test: &&Test| *first_suites.entry(test.name.clone()).or_insert(test.entry.id.suite) != test.entry.id.suite;
    let shared: HashSet<String> = tests.iter().filter(&mut is_in_other_suite).map(|test| test.name.clone()).collect();
    for test in tests.iter_mut().filter(|test| test.entry.runner != Runner::Shell && shared.contains(&test.name)) {
        test.name = format!("{} ({})", test.name, suites[test.entry.id.suite].label());
    }
    number_repeats(tests);
}

/// The first test of each name keeps it, even if it looks like a numbered one: a name must not pass to another command.
fn number_repeats(tests: &mut [Test]) {
    let mut last_numbers: HashMap<String, u32> = tests.iter().map(|test| (test.name.clone(), 0)).collect();
    let mut tests: Vec<&mut Test> = tests.iter_mut().collect();
    tests.sort_by(|a, b| (&a.command.line, &a.entry.directory).cmp(&(&b.command.line, &b.entry.directory)));
    for test in tests {
        let mut number = last_numbers[&test.name] + 1;
        while number > 1 && last_numbers.contains_key(&format!("{} #{number}", test.name)) {
            number += 1;
        }
        last_numbers.insert(test.name.clone(), number);
        if number > 1 {
            test.name = format!("{} #{number}", test.name);
        }
    }
}

/// Compiles patterns of test names. Those are full of brackets and backslashes, so only `*` is special.
pub fn compile_names(patterns: &[String]) -> Result<GlobSet, globset::Error> {
    let glob = |pattern: &String| {
        let mut glob: Vec<char> = globset::escape(pattern).replace("[*]", "*").chars().collect();
        glob.dedup_by(|a, b| (*a, *b) == ('*', '*'));
        GlobBuilder::new(&String::from_iter(glob)).backslash_escape(false).build()
    };
    GlobSet::new(patterns.iter().map(glob).collect::<Result<Vec<_>, _>>()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_star_is_special_in_a_name() {
        let matches = |pattern: &str, name: &str| compile_names(&[pattern.into()]).unwrap().is_match(name);
        assert!(matches("net::*", "net::Few/Valued.IsOne/0") && matches("**/0", "Few/0"));
        assert!(matches(r"./app [a] {b} ? \ *", r"./app [a] {b} ? \ c/d"));
        assert!(!matches("net", "net::a") && !matches("a?", "ab") && !matches("[a]", "a"));
    }
}
