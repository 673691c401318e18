//! Answers questions about recordings, by handing the store's content and the binaries on disk to the analyzer.

mod baseline;
mod binary_diffs;
mod daikon;
mod differences;
mod doctests;
mod guide;
mod imports;
mod lines;
mod lists;
mod merged_coverage;
mod missing_probes;
mod models;
mod pool;
mod producers;
mod reason;
mod selection;
mod spectra_loader;
mod suspects;

pub use baseline::{Baseline, BaselineTest};
pub use daikon::DaikonWriter;
pub use differences::{RunComparer, paired_images};
pub use guide::{ChangeDistance, CoverageGuide, RunFeedback};
pub use merged_coverage::{CountedTest, MergedCoverage, TestCounts};
pub use missing_probes::{MissingProbes, build_command};
pub use models::ModelCache;
pub use pool::{LoadedPool, add_traits};
pub use reason::Reason;
pub use selection::{Choice, LastRuns, Selection, SelectionOptions, Selector, likeliest_failures_first, select};
pub use spectra_loader::{SpectraLoader, lines_reached};
pub use suspects::{SuspectList, suspects};
