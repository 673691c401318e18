//! Writes what a recording covered as pages, and in the formats of other tools. See docs/reports.md.

mod error;
mod export;
mod pages;

pub use export::{ExportFormat, export};
pub use pages::{CurrentSelection, report};
