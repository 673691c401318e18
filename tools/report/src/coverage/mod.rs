//! Writes what a recording covered as pages, and in the formats of other tools. See docs/reports.md.

mod error;
mod export;
mod pages;
mod totals;

pub use export::{ExportFormat, export};
pub use pages::{CurrentSelection, ReportOptions, report};
pub use totals::{TotalsFormat, write_totals};
