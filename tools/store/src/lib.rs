//! Keeps recordings, and the models and traces that they name, in one SQLite file. See docs/formats.md.

mod connection;
mod content;
mod displaced;
mod error;
mod failures;
mod file;
mod format;
mod garbage;
mod listings;
mod merge;
mod recency;
mod recordings;
mod references;
mod rescue;
mod retained;
mod shards;
mod store;
#[cfg(test)]
mod tests;
mod writer;

pub use error::{StoreError, StoreProblem};
pub use failures::Failure;
pub use garbage::Freed;
pub use merge::Merged;
pub use recordings::{PackedRun, Recording, TestResult};
pub use shards::{ShardGap, ShardMark};
pub use store::Store;
pub use writer::{ContentWriter, RecordingWriter};

/// Where the store is, unless `--store` names another folder.
pub const DEFAULT_FOLDER: &str = ".spectrace";
/// The recording that commands use unless they are given another name.
pub const DEFAULT_RECORDING: &str = "latest";
