//! Builds and runs every version of a subject, and measures spectra, selection and ranking. See docs/studies.md.
//!
//! Each version's findings go to disk as soon as they are known, and the tables are written from there. So a study
//! resumes where it stopped, and its memory does not grow with the number of versions.

mod base;
mod catalog;
mod context;
pub mod criteria;
mod delegation;
mod faults;
mod folder;
mod identity;
mod measure;
mod merging;
mod output;
mod plan;
mod results;
mod runs;
mod subject;
mod trials;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use crate::slurm::Slurm;
pub use delegation::work;
pub use output::StudyTotals;
use spectrace_model::Mode;
use spectrace_model::Result;

/// The most faults in a merged version, and the most steps between two versions of a history.
const MAX_INTERVAL: usize = 10;

pub struct StudyOptions {
    pub subject: PathBuf,
    pub out: PathBuf,
    pub jobs: Option<NonZeroUsize>,
    pub slurm: Option<Slurm>,
    pub running: RunSettings,
    pub sampling: SamplingSettings,
    /// How many merged versions of each order.
    pub merged: usize,
    pub compares_criteria: bool,
}

/// What the runs depend on, besides the subject.
#[derive(Debug)]
pub struct RunSettings {
    pub mode: Mode,
    pub flags: Vec<String>,
    pub universe: Option<PathBuf>,
    pub timeout: Option<Duration>,
    pub reuses: bool,
}

/// What the findings depend on, besides the runs.
#[derive(Clone, Copy, Debug)]
pub struct SamplingSettings {
    pub seed: u64,
    pub suites: usize,
}

pub enum StudyEvent<'a> {
    /// So many more versions are to come.
    Planned(usize),
    Ran,
    Note(&'a str),
    Finished {
        version: &'a str,
        problem: Option<&'a str>,
    },
}

pub type StudyProgress<'a> = &'a (dyn Fn(StudyEvent) + Sync);

pub fn run(settings: &StudyOptions, progress: StudyProgress) -> Result<StudyTotals> {
    let subject = subject::Subject::read(&settings.subject, settings.running.universe.as_deref())?;
    let folder = folder::StudyFolder::open(settings, &subject)?;
    delegation::gather_leftovers(&folder)?;
    folder.tidy()?;
    let study = context::Study::new(settings, &subject, &folder, progress)?;
    study.lay_out_shared_inputs()?;
    let keys = plan::carry_out(&study)?;
    let comparisons = if settings.compares_criteria { criteria::compare(&study, &keys)? } else { Vec::new() };
    folder.tidy()?;
    output::write(&study, &keys, &comparisons)
}
