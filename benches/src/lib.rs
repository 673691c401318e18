//! What the benchmarks share.

pub mod folder;
pub mod sources;
