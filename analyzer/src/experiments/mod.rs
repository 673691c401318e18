//! The measures of the experiments on spectra, selection and prioritization.

mod agreement;
mod inference;
mod prioritization;
mod statistics;
mod suites;
mod trial;

pub use agreement::{Agreement, HIERARCHY};
pub use inference::{Estimate, PairedComparison};
pub use prioritization::DetectionRate;
pub use statistics::{Mean, quartiles, share};
pub use suites::{SampledSuite, SuiteSampler};
pub use trial::{Effectiveness, SAFE_TECHNIQUES, Scores, SelectionCost, TECHNIQUES, Trial, TrialTest};
