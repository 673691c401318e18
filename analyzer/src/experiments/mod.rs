//! The measures of the experiments on spectra and on selection.

mod agreement;
mod statistics;
mod suites;
mod trial;

pub use agreement::{Agreement, HIERARCHY};
pub use statistics::{Mean, quartiles, share};
pub use suites::{SampledSuite, SuiteSampler};
pub use trial::{Effectiveness, SAFE_TECHNIQUES, Scores, SelectionCost, TECHNIQUES, Trial, TrialTest};
