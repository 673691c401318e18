//! Spreads the faulty versions of one release over the cores, or over a cluster.

use std::sync::Arc;

use spectrace_exec::in_parallel;
use spectrace_model::Result;

use crate::study::base::Base;
use crate::study::context::{ScratchFolder, Study};
use crate::study::folder::ResultsKey;
use crate::study::measure::{self, FirstOrderFault};
use crate::study::results::{VersionResults, VersionRole};
use crate::study::subject::{Release, Version};
use crate::study::{StudyEvent, delegation, merging};
use crate::versions::{Edits, Layer};

/// A version, with the faults that it is merged from.
type FaultyVersion = (Version, Vec<Arc<FirstOrderFault>>);

/// Studies a release's faults and then the versions merged from them, and gives the keys of their results.
pub fn study_all(study: &Study, release: &Release, base: &Base) -> Result<Vec<ResultsKey>> {
    let round = |versions: &[FaultyVersion]| {
        if study.options.slurm.is_some() {
            let missing = versions
                .iter()
                .map(|(version, _)| version)
                .filter(|version| !study.folder.has_runs(key(study, version, base)));
            delegation::study_faults(study, release, missing.map(|version| &version.name).collect())?;
        }
        study_versions(study, release, base, versions)
    };
    let mut keys = round(&first_order(release))?;
    let merged = merged(study, release, base)?;
    (study.progress)(StudyEvent::Planned(merged.len()));
    keys.extend(round(&merged)?);
    Ok(keys)
}

/// Studies the named versions, which must be all of the first order, or all merged.
pub fn study_some(study: &Study, release: &Release, base: &Base, names: &[String]) -> Result<()> {
    let named = |versions: Vec<FaultyVersion>| {
        Vec::from_iter(versions.into_iter().filter(|(version, _)| names.contains(&version.name)))
    };
    let mut versions = named(first_order(release));
    if versions.is_empty() {
        versions = named(merged(study, release, base)?);
    }
    study_versions(study, release, base, &versions).map(drop)
}

fn key(study: &Study, version: &Version, base: &Base) -> ResultsKey {
    study.folder.key(&version.name, [base.name.as_str()])
}

fn first_order(release: &Release) -> Vec<FaultyVersion> {
    release.faults.iter().map(|fault| (fault.clone(), Vec::new())).collect()
}

/// Makes the merged versions, from the results of the first order.
fn merged(study: &Study, release: &Release, base: &Base) -> Result<Vec<FaultyVersion>> {
    let faults = release.faults.iter().filter(|_| study.options.merged > 0);
    let usable = faults
        .filter_map(|fault| study.folder.load(key(study, fault, base)))
        .filter(|results| !results.edits.hunks.is_empty());
    let part = |results: VersionResults| {
        let failing = results.runs.into_iter().filter(|row| row.fails()).map(|row| row.test).collect();
        (results.name, results.edits, Arc::new(FirstOrderFault { dangerous: results.dangerous, failing }))
    };
    let mut faults: Vec<(String, Edits, Arc<FirstOrderFault>)> = usable.map(part).collect();
    // What all faulty versions have is no part of any fault, and must not keep them from merging. A study of an older
    // spectrace can take no new versions, so it keeps those that it drew.
    let mut common = Edits::default();
    if !study.folder.store()?.has_older_models()? {
        common = Edits::take_common(&mut Vec::from_iter(faults.iter_mut().map(|(_, edits, _)| edits)));
        faults.retain(|(_, edits, _)| !edits.hunks.is_empty());
    }
    let merge = |chosen: Vec<usize>| {
        let chosen = || chosen.iter().map(|&index| &faults[index]);
        let name = chosen().map(|(name, ..)| name.as_str()).collect::<Vec<_>>().join("+");
        let edits = Layer::Edits(Arc::new(Edits::merged(chosen().map(|(_, edits, _)| edits).chain([&common]))));
        (release.version.with(name, edits), chosen().map(|(.., part)| part.clone()).collect())
    };
    let edits: Vec<&Edits> = faults.iter().map(|(_, edits, _)| edits).collect();
    Ok(merging::combinations(&edits, study.options.merged, study.options.sampling.seed)
        .into_iter()
        .map(merge)
        .collect())
}

fn study_versions(
    study: &Study,
    release: &Release,
    base: &Base,
    versions: &[FaultyVersion],
) -> Result<Vec<ResultsKey>> {
    let is_first_order = versions.first().is_some_and(|(_, parts)| parts.is_empty());
    let source: Option<ScratchFolder> = is_first_order
        .then(|| study.lay_out(&release.version, &study.folder.own_scratch.join("sources")))
        .transpose()?;
    let jobs_of_each = (study.jobs / versions.len().max(1)).max(1);
    in_parallel(study.jobs, versions, |(version, parts)| {
        let key = key(study, version, base);
        // A version without runs gets another try, but not right after a task has had one.
        if let Some(known) =
            study.folder.load(key).filter(|known| !known.runs.is_empty() || study.options.slurm.is_some())
        {
            (study.progress)(StudyEvent::Finished { version: &version.name, problem: known.problem.as_deref() });
            return Ok(key);
        }
        let results = match study.build(version, release, source.as_ref())? {
            Ok(built) => measure::fault(study, release, built, base, parts, jobs_of_each)?,
            Err(problem) => Err(problem),
        };
        let role = if is_first_order { VersionRole::Fault } else { VersionRole::Merged };
        study
            .save_results(
                key,
                &results.unwrap_or_else(|problem| VersionResults::without_runs(&version.name, role, problem)),
            )
            .map(|()| key)
    })
}
