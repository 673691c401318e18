//! Decides whether a binary runs whole after a case has failed, to tell if that case passes beside its siblings.
//!
//! The verdict does not depend on it, and to run a long binary for every failure would cost all that selection saves.

use std::collections::HashMap;

use spectrace_model::TestId;

use crate::runners::TestList;

/// A binary whose cases took less than this in all is always run.
const QUICK_MICROS: u64 = 3_000_000;

/// How long each recorded test took when it last ran, by its name.
pub type RecordedTimes = HashMap<String, u64>;

/// Takes the failed cases of one binary. A new one is the likeliest to need its siblings.
pub(super) fn is_worth_a_whole_run(failed: &[TestId], tests: &TestList, times: &RecordedTimes) -> bool {
    let siblings = tests.iter().filter(|test| test.entry.id == tests[failed[0]].entry.id);
    failed.iter().any(|&case| !times.contains_key(&tests[case].name))
        || siblings.filter_map(|test| times.get(&test.name)).sum::<u64>() < QUICK_MICROS
}

/// Makes the line that follows a failed case's output. `finding` says what is known of it.
pub(super) fn advice(finding: &str, entry: &str) -> String {
    format!("spectrace: {finding}. If it needs them, add `whole = [{entry:?}]` to spectrace.toml.")
}
