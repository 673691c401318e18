//! Does one Slurm task's part of a study.

use spectrace_model::Result;

use crate::slurm::SlurmTask;
use crate::study::base::Base;
use crate::study::context::Study;
use crate::study::delegation::{Assignment, up_to};
use crate::study::folder::StudyFolder;
use crate::study::{StudyOptions, faults, subject};

/// Does a task's assignment, in place of the whole study. Its folder says which of the subjects it is for.
pub fn run_task(subjects: &[StudyOptions], task: &SlurmTask) -> Result<()> {
    let is_own = |options: &&StudyOptions| options.out.canonicalize().is_ok_and(|out| task.folder.starts_with(out));
    let options = subjects.iter().find(is_own).unwrap_or(&subjects[0]);
    let (subject, _) = subject::read(options)?;
    let folder = StudyFolder::of_task(options, &subject, task)?;
    let (study, store) = (Study::new(options, &subject, &folder, &|_| {})?, folder.store()?);
    match task.assignment()? {
        Assignment::Releases(names) => {
            for release in subject.releases.iter().filter(|release| names.contains(&release.version.name)) {
                // The study meets a release's problem again, and reports it.
                if let Ok(mut built) = study.build(&release.version, release, None)? {
                    drop(study.observe(&store, &mut built, None, true, study.jobs)?);
                }
            }
        }
        Assignment::Faults { release, versions } => {
            let (releases, mut base) = (up_to(&subject, &release), None);
            for release in releases {
                if store.recording_if_any(&release.version.name)?.is_some() {
                    base = Some(Base::load(&study, &store, release, base.as_ref())?.0);
                }
            }
            if let Some((release, base)) = releases.last().zip(base) {
                faults::study_some(&study, release, &base, &versions)?;
            }
        }
    }
    Ok(())
}
