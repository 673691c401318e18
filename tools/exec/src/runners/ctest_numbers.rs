//! Finds the test that CTest means by a number and a name.
//!
//! The prelude numbers every test that the project adds. CTest does not count those that `-E` or
//! `CTEST_CUSTOM_TESTS_IGNORE` leave out, though it counts those that any other filter does. So its numbers may be lower.

use std::collections::HashMap;
use std::ops::RangeInclusive;

/// Holds, for each name, the prelude's index of each such test and the numbers that CTest may have given it.
pub struct CtestNumbers(HashMap<String, Vec<(usize, RangeInclusive<usize>)>>);

impl CtestNumbers {
    /// Takes the names of all tests in the prelude's order. CTest counts at least those whose names it has listed.
    pub fn new(names: impl IntoIterator<Item = String>, is_listed: impl Fn(&str) -> bool) -> Self {
        let (mut by_name, mut counted) = (HashMap::<_, Vec<_>>::new(), 0);
        for (index, name) in names.into_iter().enumerate() {
            let lowest = counted + 1;
            counted += usize::from(is_listed(&name));
            by_name.entry(first_line(&name).into()).or_default().push((index, lowest..=index + 1));
        }
        Self(by_name)
    }

    /// Gives the index of each test that may be meant. There are several only if a filter has left out tests before
    /// some that share a name.
    pub fn indices(&self, number: usize, name: &str) -> Vec<usize> {
        let namesakes = self.0.get(first_line(name)).into_iter().flatten();
        namesakes.filter(|(_, numbers)| numbers.contains(&number)).map(|(index, _)| *index).collect()
    }
}

/// CTest's logs have a line for each test, so no more of a name can be read from them.
fn first_line(name: &str) -> &str {
    name.split(['\r', '\n']).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        /// CTest does not count `x`. It counts `y`, which is not in its list.
        #[test]
        fn the_test_is_always_found_and_alone_unless_a_filter_hides_its_place(names in "[abcxy]{0,12}") {
            let numbers = CtestNumbers::new(names.chars().map(String::from), |name| name < "x");
            let counted = names.char_indices().filter(|(_, name)| *name != 'x').zip(1..);
            for ((index, name), number) in counted {
                let found = numbers.indices(number, &name.to_string());
                prop_assert!(found.contains(&index));
                prop_assert!(found.len() == 1 || names.contains(['x', 'y']) && names.matches(name).count() > 1);
            }
        }
    }
}
