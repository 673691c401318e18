//! What the benchmarks share.

pub mod duet;
pub mod folder;
pub mod sources;
