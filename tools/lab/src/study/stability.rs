//! Tells whether a test gives the same result each time that it runs.

use spectrace_analyzer::spectra::result_digest;
use spectrace_model::run::{Outcome, Run};

/// One test's run, and whether it varied or was taken over from the base.
pub struct ObservedRun {
    pub run: Run,
    pub is_unstable: bool,
    pub is_reused: bool,
}

/// Names the recording that holds the repeated runs of a version.
pub fn second_recording(version: &str) -> String {
    format!("{version} again")
}

/// Says whether two runs have the same result. How far a test that hangs has got with its output is a matter of chance.
pub fn is_same_result(one: &Run, other: &Run) -> bool {
    [one.outcome, other.outcome] == [Outcome::TimedOut; 2] || result_digest(one) == result_digest(other)
}
