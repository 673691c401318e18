//! Hands versions to the tasks of a job array.
//!
//! A task writes its findings where the study would, and its runs to a store that is merged into the study's. The study
//! then goes on as if it were resuming.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use spectrace_model::Result;
use spectrace_store::Store;

use crate::slurm::{JobArray, SlurmTask};
use crate::study::base::Base;
use crate::study::context::Study;
use crate::study::folder::StudyFolder;
use crate::study::runs::second_recording;
use crate::study::subject::{Release, Subject};
use crate::study::{StudyEvent, StudyOptions, faults};

#[derive(Serialize, Deserialize)]
enum Order {
    /// Only their runs, since the findings of each need those before it.
    Releases(Vec<String>),
    Faults {
        release: String,
        versions: Vec<String>,
    },
}

/// Takes in the runs of tasks whose study was cut off, since their findings are there already.
pub fn gather_leftovers(folder: &StudyFolder) -> Result<()> {
    if JobArray::is_left_in(&folder.store_path()) {
        gather(&JobArray::open(&folder.store_path())?, &folder.store()?)?;
    }
    Ok(())
}

fn gather(array: &JobArray, store: &Store) -> Result<()> {
    store.merge(&array.stores()?, |_| true)?;
    Ok(array.clear()?)
}

pub fn record_releases(study: &Study, store: &Store) -> Result<()> {
    let recorded = store.recording_names()?;
    let names = study.subject.releases.iter().map(|release| &release.version.name);
    delegate(study, names.filter(|name| !recorded.contains(&second_recording(name))).collect(), &[], Order::Releases)
}

pub fn study_faults(study: &Study, release: &Release, versions: Vec<&String>) -> Result<()> {
    let order = |versions| Order::Faults { release: release.version.name.clone(), versions };
    delegate(study, versions, up_to(study.subject, &release.version.name), order)
}

/// Sites are numbered through all the releases before, so a task needs those too.
fn up_to<'a>(subject: &'a Subject, release: &str) -> &'a [Release] {
    &subject.releases
        [..subject.releases.iter().position(|one| one.version.name == release).map_or(0, |index| index + 1)]
}

fn delegate(
    study: &Study,
    versions: Vec<&String>,
    bases: &[Release],
    order: impl Fn(Vec<String>) -> Order,
) -> Result<()> {
    let Some(slurm) = study.settings.slurm.as_ref().filter(|_| !versions.is_empty()) else { return Ok(()) };
    let count = slurm.tasks.min(versions.len());
    let share = |first| versions.iter().skip(first).step_by(count).map(|&name| name.clone()).collect();
    let orders: Vec<Order> = (0..count).map(share).map(order).collect();

    let store = [study.folder.store()?];
    let array = JobArray::open(&study.folder.store_path())?;
    let names = bases.iter().map(|release| &release.version.name);
    let seeds: HashSet<String> = names.flat_map(|name| [name.clone(), second_recording(name)]).collect();
    for number in 1..=count {
        array.task(number).store()?.merge(&store, |name| seeds.contains(name))?;
    }
    array.run(slurm, &orders, &|line| (study.progress)(StudyEvent::Note(&line)))?;
    gather(&array, &store[0])
}

/// What a task does in place of the study.
pub fn work(settings: &StudyOptions, task: &SlurmTask) -> Result<()> {
    let subject = Subject::read(&settings.subject, settings.running.universe.as_deref())?;
    let folder = StudyFolder::of_task(settings, task)?;
    let (study, store) = (Study::new(settings, &subject, &folder, &|_| {})?, folder.store()?);
    match task.order()? {
        Order::Releases(names) => {
            for release in subject.releases.iter().filter(|release| names.contains(&release.version.name)) {
                // The study meets a release's problem again, and reports it.
                if let Ok(mut built) = study.build(&release.version, &release.tests, None)? {
                    drop(study.observe(&store, &mut built, None, true, study.jobs)?);
                }
            }
        }
        Order::Faults { release, versions } => {
            let (releases, mut base) = (up_to(&subject, &release), None);
            for name in releases.iter().map(|release| &release.version.name) {
                if store.recording_if_any(name)?.is_some() {
                    base = Some(Base::load(&store, name, base.as_ref(), settings.sampling)?.0);
                }
            }
            if let Some((release, base)) = releases.last().zip(base) {
                faults::study_some(&study, release, &base, &versions)?;
            }
        }
    }
    Ok(())
}
