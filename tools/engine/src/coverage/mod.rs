//! What a recording covered, by line, file and test. The `report` crate writes it as pages and exports.

mod files;
mod merged;
mod view;

pub use files::{FileFilter, KeptFiles, source_lines};
pub use merged::{CountedTest, MergedCoverage, TestCounts};
pub use view::{ByFile, CoverageRequest, CoverageSummary, CoverageView, Covered, CoveredBatch, CoveredTest};
