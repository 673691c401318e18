//! The everyday workflows, as functions that return values. Start in `workflows/`, which has one file for each.
//!
//! The rest of the crate hands the store's content and the binaries on disk to the analyzer. Nothing here prints.

mod causes;
pub mod coverage;
mod daikon;
mod differences;
mod guide;
mod missing_probes;
mod models;
mod pool;
mod progress;
mod project;
mod selection;
mod shard;
mod spectra_loader;
mod test_names;
mod untested;
mod verdicts;
pub mod workflows;

pub use causes::{CauseFinder, RankingHints};
pub use differences::RunComparer;
pub use guide::{ChangeDistance, CoverageGuide, RunFeedback};
pub use missing_probes::MissingProbes;
pub use models::ModelCache;
pub use pool::{LoadedPool, add_features};
pub use progress::{ProgressEvent, ProgressFn};
pub use project::ProjectConfig;
pub use selection::{Baseline, BaselineTest, LastRuns, SelectionOptions, select_tests};
pub use shard::ShardOptions;
pub use spectra_loader::{SpectraLoader, lines_reached};
// The results of the workflows hold these.
pub(crate) use differences::paired_images;
pub(crate) use missing_probes::build_command;
pub use spectrace_exec::recorder::FinishedTest;
pub use spectrace_exec::runners::{Test, TestList};
pub use spectrace_store::TestResult;
pub use test_names::{find_test, named_tests};
pub use verdicts::VerdictOptions;
