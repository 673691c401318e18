//! What a recording covered, by line, file and test. The `report` crate writes it as pages and exports.

mod exclusions;
mod files;
mod freshness;
mod merged;
mod paths;
mod request;
mod since;
mod unrun;
mod view;

pub(crate) use exclusions::excluded_lines;
pub use files::{FileFilter, KeptFiles, source_lines};
pub use merged::{CountedTest, MergedCoverage};
pub use paths::SourcePaths;
pub use request::{CoverageRequest, CoverageSummary, ExplainedFailure, TestCounts};
pub use view::{ByFile, CoverageView, Covered, CoveredBatch, CoveredTest};
