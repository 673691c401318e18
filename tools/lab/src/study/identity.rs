//! Spells out the settings that name a study and its results.
//!
//! Study folders hold digests of this text, so it is part of their format and must not follow the names in the code.

use spectrace_exec::inputs::InputSettings;

use crate::study::{RunSettings, SamplingSettings};

/// A study ignores no data.
pub fn of_inputs(InputSettings { inputs, ignore, ignore_env, always_run, ignore_data: _ }: &InputSettings) -> String {
    format!(
        "Settings {{ inputs: {inputs:?}, ignore: {ignore:?}, ignore_env: {ignore_env:?}, always_run: {always_run:?} }}"
    )
}

pub fn of_runs(RunSettings { mode, flags, universe, timeout, reuses }: &RunSettings) -> String {
    format!(
        "Running {{ mode: {mode:?}, flags: {flags:?}, universe: {universe:?}, timeout: {timeout:?}, reuses: {reuses} }}"
    )
}

pub fn of_sampling(SamplingSettings { seed, suites, size }: SamplingSettings) -> String {
    let size = size.map_or(String::new(), |size| format!(", size: {size}"));
    format!("Sampling {{ seed: {seed}, suites: {suites}{size} }}")
}

/// `sampling` is the text of all that the suites are drawn by. The number is that of the release which set the format.
pub fn of_results(sampling: &str, version: &str) -> String {
    format!("(\"0.1.0\", {sampling}, {version:?})")
}
