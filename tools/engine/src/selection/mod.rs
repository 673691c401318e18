//! Chooses tests: reads their last runs and the project as it is now, for `spectrace_analyzer::selection::decide`.

mod baseline;
mod binary_diffs;
mod checkers;
mod doctests;
mod imports;
mod old_builds;
mod producers;
mod room;
mod selector;
mod unreached;

pub use baseline::{Baseline, BaselineTest};
pub use selector::{LastRuns, SelectionOptions, Selector, select_tests};
