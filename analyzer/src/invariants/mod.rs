//! Infers what held at the entry and the exits of each function. See docs/invariants.md.
//!
//! What is known of a point only ever weakens, and few samples weaken it. A test's summary is just those samples, so to
//! merge two summaries is to read both.

mod abstraction;
mod batch;
mod catalog;
mod claims;
mod columns;
mod hull;
mod samples;
mod state;
#[cfg(test)]
mod tests;
mod text;

pub use abstraction::{Invariant, OperationalAbstraction, ProgramPoint};
pub use catalog::{FunctionCatalog, FunctionId, ObservedFunction, SampleSummary};
pub use claims::{Grammar, Property};
pub use columns::split;
pub use samples::Sample;
pub use text::InvariantText;
