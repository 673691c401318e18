//! Generates, augments, minimizes and compares suites, by what their tests cover and compute.

mod comparison;
mod criteria;
mod def_use;
mod features;
mod growth;
mod minimization;

pub use comparison::{CriteriaExperiment, CriteriaScore};
pub use criteria::{Criteria, Criterion};
pub use features::{FeatureExtractor, TestFeatures};
pub use growth::{GrowingSuite, TestPool};
