//! Builds and runs every version of a subject, and measures spectra, selection and ranking. See docs/studies.md.
//!
//! Each version's results go to disk as soon as they are known, and the tables are written from there. So a study
//! resumes where it stopped, and its memory does not grow with the number of versions.

mod base;
mod catalog;
mod context;
pub mod criteria;
mod delegation;
mod edited_lines;
mod faults;
mod faulty_lines;
mod folder;
mod format_1;
mod identity;
mod localization;
mod measure;
mod merging;
mod options;
mod oracle;
mod orders;
mod output;
mod pooling;
mod progress;
mod releases;
mod results;
mod runs;
mod stability;
mod subject;
mod task;
mod trials;

use std::path::Path;

use spectrace_model::{Error, Result};

pub use options::{RunSettings, SamplingSettings, StudyOptions};
pub use output::StudyTotals;
pub use pooling::folder_of;
pub use progress::{StudyEvent, StudyProgress};
pub use task::run_task;

/// Runs or resumes the study of each subject, and writes its tables, plots and report. With several subjects, each has
/// its own folder in `out`, which also gets the pooled results.
pub fn run(subjects: &[StudyOptions], out: &Path, progress: StudyProgress) -> Result<StudyTotals> {
    // No subject is studied before all are known to be sound.
    let read = subjects.iter().map(subject::read).collect::<Result<Vec<_>>>()?;
    if let Some(pattern) = &subjects[0].suite_files
        && read.iter().flat_map(|(subject, _)| &subject.releases).all(|release| release.given_suites.is_empty())
    {
        let advice = "Name the files, or their folder, from the subject's folder. Each has one of its tests a line.";
        return Err(Error::input(format!("no file of `{pattern}` lists tests of the subject\n{advice}")));
    }
    let pool = (subjects.len() > 1).then(|| pooling::PoolFolder::open(out, subjects, &read)).transpose()?;
    let open = |(options, (subject, _)): (_, &(_, _))| folder::StudyFolder::open(options, subject);
    let (folders, mut summaries) = (subjects.iter().zip(&read).map(open).collect::<Result<Vec<_>>>()?, Vec::new());
    for ((options, (subject, warnings)), folder) in subjects.iter().zip(read).zip(folders) {
        let prefix = pool.as_ref().map(|_| pooling::name_of(options));
        let named = |event: StudyEvent| match (event, &prefix) {
            (StudyEvent::Finished { version, problem }, Some(subject)) => {
                progress(StudyEvent::Finished { version: &format!("{subject}/{version}"), problem })
            }
            (event, _) => progress(event),
        };
        summaries.push((prefix.clone().unwrap_or_default(), run_one(options, &subject, folder, warnings, &named)?));
    }
    let summary = match pool {
        Some(pool) => pool.write(summaries)?,
        None => summaries.remove(0).1,
    };
    let advice = format!("See the logs of the builds in {}/*/logs.", out.display());
    Some(StudyTotals::of(&summary.versions))
        .filter(|totals| totals.runs > 0)
        .ok_or_else(|| Error::input(format!("no subject can be studied\n{advice}")))
}

fn run_one(
    options: &StudyOptions,
    subject: &subject::Subject,
    folder: folder::StudyFolder,
    warnings: Vec<String>,
    progress: StudyProgress,
) -> Result<output::StudySummary> {
    warnings.iter().for_each(|warning| progress(StudyEvent::Note(&format!("warning: {warning}"))));
    delegation::gather_leftovers(&folder)?;
    folder.tidy()?;
    let study = context::Study::new(options, subject, &folder, progress)?;
    study.lay_out_shared_inputs()?;
    let keys = releases::run_all(&study)?;
    let comparisons = if options.compares_criteria { criteria::compare(&study, &keys)? } else { Vec::new() };
    folder.tidy()?;
    output::write(&study, &keys, comparisons, warnings)
}
