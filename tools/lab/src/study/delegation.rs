//! Hands versions to the tasks of a job array.
//!
//! A task writes its results where the study would, and its runs to a store that is merged into the study's. The study
//! then goes on as if it were resuming.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use spectrace_model::Result;
use spectrace_store::Store;

use crate::slurm::JobArray;
use crate::study::StudyEvent;
use crate::study::context::Study;
use crate::study::folder::StudyFolder;
use crate::study::stability::second_recording;
use crate::study::subject::{Release, Subject};

/// The versions that one task is to build and run.
#[derive(Serialize, Deserialize)]
pub enum Assignment {
    /// Only their runs are made, since the results of each need those before it.
    Releases(Vec<String>),
    Faults {
        release: String,
        versions: Vec<String>,
    },
}

/// Takes in the runs of tasks whose study was cut off, since their results are there already.
pub fn gather_leftovers(folder: &StudyFolder) -> Result<()> {
    if JobArray::is_left_in(&folder.store_path) {
        gather(&JobArray::open(&folder.store_path)?, &folder.store()?)?;
    }
    Ok(())
}

fn gather(array: &JobArray, store: &Store) -> Result<()> {
    store.merge(&array.stores()?, |_| true)?;
    array.clear()
}

/// Has tasks run the releases that have no runs yet, if the study is on a cluster.
pub fn record_releases(study: &Study, store: &Store) -> Result<()> {
    let recorded = store.recording_names()?;
    let names = study.subject.releases.iter().map(|release| &release.version.name);
    delegate(
        study,
        names.filter(|name| !recorded.contains(&second_recording(name))).collect(),
        &[],
        Assignment::Releases,
    )
}

/// Has tasks study these faulty versions of a release.
pub fn study_faults(study: &Study, release: &Release, versions: Vec<&String>) -> Result<()> {
    let assignment = |versions| Assignment::Faults { release: release.version.name.clone(), versions };
    delegate(study, versions, up_to(study.subject, &release.version.name), assignment)
}

/// Gives a release and all before it. A task needs those too, since edges are numbered through all of them. A bug
/// stands alone.
pub fn up_to<'a>(subject: &'a Subject, release: &str) -> &'a [Release] {
    let end = subject.releases.iter().position(|one| one.version.name == release).map_or(0, |index| index + 1);
    &subject.releases[if subject.has_bugs() { end.saturating_sub(1) } else { 0 }..end]
}

fn delegate(
    study: &Study,
    versions: Vec<&String>,
    bases: &[Release],
    assignment: impl Fn(Vec<String>) -> Assignment,
) -> Result<()> {
    let Some(slurm) = study.options.slurm.as_ref().filter(|_| !versions.is_empty()) else { return Ok(()) };
    let count = slurm.tasks.min(versions.len());
    let share = |first| versions.iter().skip(first).step_by(count).map(|&name| name.clone()).collect();
    let assignments: Vec<Assignment> = (0..count).map(share).map(assignment).collect();

    let store = [study.folder.store()?];
    let array = JobArray::open(&study.folder.store_path)?;
    let names = bases.iter().map(|release| &release.version.name);
    let seeds: HashSet<String> = names.flat_map(|name| [name.clone(), second_recording(name)]).collect();
    for number in 1..=count {
        array.task(number).store()?.merge(&store, |name| seeds.contains(name))?;
    }
    array.run(slurm, &assignments, &|line| (study.progress)(StudyEvent::Note(&line)))?;
    gather(&array, &store[0])
}
