//! What a study is asked to do.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use spectrace_model::Mode;

use crate::slurm::Slurm;

/// The most faults in a merged version, and the most steps between two versions of a history.
pub const MAX_INTERVAL: usize = 10;

/// The subject of a study, and all that the user has set for it.
#[derive(Clone)]
pub struct StudyOptions {
    pub subject: PathBuf,
    pub out: PathBuf,
    /// There are other subjects, so it is no error if none of its versions can be run.
    pub is_pooled: bool,
    pub jobs: Option<NonZeroUsize>,
    pub slurm: Option<Slurm>,
    pub running: RunSettings,
    pub sampling: SamplingSettings,
    /// A glob for files that list suites, from the subject's folder.
    pub suite_files: Option<String>,
    /// How many merged versions of each order.
    pub merged: usize,
    pub compares_criteria: bool,
}

/// What the runs depend on, besides the subject.
#[derive(Clone, Debug)]
pub struct RunSettings {
    pub mode: Mode,
    pub flags: Vec<String>,
    pub universe: Option<PathBuf>,
    pub timeout: Option<Duration>,
    pub reuses: bool,
}

/// What the results depend on, besides the runs.
#[derive(Clone, Copy, Debug)]
pub struct SamplingSettings {
    pub seed: u64,
    pub suites: usize,
    /// Adequate suites are filled up to this size with random tests.
    pub size: Option<usize>,
}
