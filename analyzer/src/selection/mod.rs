//! Regression test selection. [`decide`] says whether one test can be skipped.

mod binary_diff;
mod build_stamp;
mod choices;
mod decision;
mod lines;
mod reason;
mod subsets;
mod targets;
mod technique;

pub use binary_diff::{BinaryDiff, ImageDiff, ReachedChanges};
pub use choices::{Choice, Selection, apply_technique, likeliest_failures_first};
pub use decision::{Decision, Evidence, OtherChanges, TestFacts, decide};
pub use reason::Reason;
pub(crate) use subsets::{cover, sample};
pub use targets::TargetEdges;
pub use technique::{Technique, UnknownTechnique};
