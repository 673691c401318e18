//! Studies the releases in order, each followed by its faults.

use spectrace_exec::in_parallel;
use spectrace_model::{Error, Result};

use crate::study::base::Base;
use crate::study::context::{BuiltVersion, Study};
use crate::study::folder::ResultsKey;
use crate::study::options::MAX_INTERVAL;
use crate::study::results::{VersionResults, VersionRole};
use crate::study::subject::Release;
use crate::study::{StudyEvent, delegation, faults, measure};

/// Studies every version, and gives the key of each one's results, in the order of the tables.
pub fn run_all(study: &Study) -> Result<Vec<ResultsKey>> {
    (study.progress)(StudyEvent::Planned(study.subject.versions().count()));
    let (mut keys, mut earlier, mut has_base) = (Vec::new(), Vec::<Base>::new(), false);
    let store = study.folder.store()?;
    let recorded = store.recording_names()?;
    delegation::record_releases(study, &store)?;
    for releases in study.subject.releases.chunks(study.jobs) {
        let build = |release: &Release| study.build(&release.version, release, None);
        // A release that has run before is built only if its results turn out to be missing.
        let builds = in_parallel(study.jobs, releases, |release| {
            (!recorded.contains(&release.version.name)).then(|| build(release)).transpose()
        })?;
        for (release, built) in releases.iter().zip(builds) {
            let name = &release.version.name;
            let key = study.folder.key(name, earlier.iter().map(|base| base.name.as_str()));
            keys.push(key);
            let base = if let Some(known) = study.folder.load(key).filter(|known| !known.runs.is_empty()) {
                (study.progress)(StudyEvent::Finished { version: name, problem: known.problem.as_deref() });
                Ok(Base::load(study, &store, release, earlier.last())?.0)
            } else {
                study_release(study, release, key, built.map_or_else(|| build(release), Ok)?, &earlier)?
            };
            match base {
                Ok(mut base) => {
                    keys.extend(faults::study_all(study, release, &base)?);
                    base.spectra = Vec::new();
                    earlier.drain(..(earlier.len() + 1).saturating_sub(MAX_INTERVAL));
                    earlier.extend(release.bug.is_none().then_some(base));
                    has_base = true;
                }
                Err(_) => {
                    for fault in &release.faults {
                        keys.push(study.folder.key(&fault.name, []));
                        study.save_results(
                            keys[keys.len() - 1],
                            &VersionResults::without_runs(
                                &fault.name,
                                VersionRole::Fault,
                                format!("{name} has no runs"),
                            ),
                        )?;
                    }
                }
            }
        }
    }
    match keys.first().and_then(|&key| study.folder.load(key)).filter(|_| !has_base && !study.options.is_pooled) {
        Some(first) => Err(nothing_to_study(study, &first.name, &first.problem.unwrap_or_default())),
        None => Ok(keys),
    }
}

fn study_release(
    study: &Study,
    release: &Release,
    key: ResultsKey,
    built: Result<BuiltVersion, String>,
    earlier: &[Base],
) -> Result<Result<Base, ()>> {
    let name = &release.version.name;
    match built.map_or_else(|problem| Ok(Err(problem)), |built| measure::release(study, release, built, earlier))? {
        Ok((results, base)) => study.save_results(key, &results).map(|()| Ok(base)),
        Err(problem) if study.subject.releases.len() == 1 && !study.options.is_pooled => {
            Err(nothing_to_study(study, name, &problem))
        }
        Err(problem) => {
            study.save_results(key, &VersionResults::without_runs(name, VersionRole::Release, problem)).map(Err)
        }
    }
}

fn nothing_to_study(study: &Study, name: &str, problem: &str) -> Error {
    let log =
        study.options.out.join(study.folder.log(name).strip_prefix(&study.folder.path).expect("it is in the folder"));
    Error::input(format!(
        "`{name}` cannot be studied, since {problem}\nSee {}. The build must compile with cc, gcc, clang, $CC, $CXX or cargo, and start from sources with no build in them.",
        log.display()
    ))
}
