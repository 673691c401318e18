//! Tells whether a test gives the same result each time that it runs.

use spectrace_model::run::Run;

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
