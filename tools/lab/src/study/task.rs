//! Does one Slurm task's part of a study.

use spectrace_model::Result;

use crate::slurm::SlurmTask;
use crate::study::base::Base;
use crate::study::context::Study;
use crate::study::delegation::{Assignment, up_to};
use crate::study::folder::StudyFolder;
use crate::study::{StudyOptions, faults, subject};

/// Does a task's assignment, in place of the whole study.
pub fn run_task(options: &StudyOptions, task: &SlurmTask) -> Result<()> {
    let subject = subject::read(&options.subject, options.running.universe.as_deref())?;
    let folder = StudyFolder::of_task(options, task)?;
    let (study, store) = (Study::new(options, &subject, &folder, &|_| {})?, folder.store()?);
    match task.assignment()? {
        Assignment::Releases(names) => {
            for release in subject.releases.iter().filter(|release| names.contains(&release.version.name)) {
                // The study meets a release's problem again, and reports it.
                if let Ok(mut built) = study.build(&release.version, &release.tests, None)? {
                    drop(study.observe(&store, &mut built, None, true, study.jobs)?);
                }
            }
        }
        Assignment::Faults { release, versions } => {
            let (releases, mut base) = (up_to(&subject, &release), None);
            for name in releases.iter().map(|release| &release.version.name) {
                if store.recording_if_any(name)?.is_some() {
                    base = Some(Base::load(&store, name, base.as_ref(), options.sampling)?.0);
                }
            }
            if let Some((release, base)) = releases.last().zip(base) {
                faults::study_some(&study, release, &base, &versions)?;
            }
        }
    }
    Ok(())
}
