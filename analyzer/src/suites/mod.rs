//! Generates, augments, minimizes, orders and compares suites, by what their tests cover and compute.

mod comparison;
mod criteria;
mod def_use;
mod features;
mod growth;
mod minimization;
mod ordering;

pub use comparison::{CriteriaExperiment, CriteriaScore};
pub use criteria::{Criteria, Criterion};
pub use features::{FeatureExtractor, TestFeatures};
pub use growth::{GrowingSuite, TestPool};
pub use ordering::Strategy;
