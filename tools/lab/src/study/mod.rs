//! Builds and runs every version of a subject, and measures spectra, selection and ranking. See docs/studies.md.
//!
//! Each version's results go to disk as soon as they are known, and the tables are written from there. So a study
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
mod options;
mod output;
mod progress;
mod releases;
mod results;
mod runs;
mod stability;
mod subject;
mod task;
mod trials;

use spectrace_model::Result;

pub use options::{RunSettings, SamplingSettings, StudyOptions};
pub use output::StudyTotals;
pub use progress::{StudyEvent, StudyProgress};
pub use task::run_task;

/// Runs or resumes a study, and writes its tables, plots and report.
pub fn run(options: &StudyOptions, progress: StudyProgress) -> Result<StudyTotals> {
    let subject = subject::read(&options.subject, options.running.universe.as_deref())?;
    let folder = folder::StudyFolder::open(options, &subject)?;
    delegation::gather_leftovers(&folder)?;
    folder.tidy()?;
    let study = context::Study::new(options, &subject, &folder, progress)?;
    study.lay_out_shared_inputs()?;
    let keys = releases::run_all(&study)?;
    let comparisons = if options.compares_criteria { criteria::compare(&study, &keys)? } else { Vec::new() };
    folder.tidy()?;
    output::write(&study, &keys, &comparisons)
}
