//! Takes the releases in order.

use crate::versions::in_parallel;

use crate::study::base::Base;
use crate::study::context::{BuiltVersion, Study};
use crate::study::folder::ResultsKey;
use crate::study::results::{VersionResults, VersionRole};
use crate::study::subject::Release;
use crate::study::{MAX_INTERVAL, StudyError, StudyEvent, delegation, faults, measure};

/// Gives the key of each version's findings, in the order of the tables.
pub fn carry_out(bench: &Study) -> Result<Vec<ResultsKey>, StudyError> {
    (bench.progress)(StudyEvent::Planned(bench.subject.versions().count()));
    let (mut keys, mut earlier) = (Vec::new(), Vec::<Base>::new());
    let store = bench.folder.store()?;
    let recorded = store.recording_names()?;
    delegation::record_releases(bench, &store)?;
    for releases in bench.subject.releases.chunks(bench.jobs) {
        let build = |release: &Release| bench.build(&release.version, &release.tests, None);
        // A release that has run before is built only if its findings turn out to be missing.
        let builds = in_parallel(bench.jobs, releases, |release| {
            (!recorded.contains(&release.version.name)).then(|| build(release)).transpose()
        })?;
        for (release, built) in releases.iter().zip(builds) {
            let name = &release.version.name;
            let key = bench.folder.key(name, earlier.iter().map(|base| base.name.as_str()));
            keys.push(key);
            let base = if bench.folder.has_runs(key) {
                (bench.progress)(StudyEvent::Finished { version: name, problem: None });
                Ok(Base::load(&store, name, earlier.last(), bench.settings.sampling)?.0)
            } else {
                study_release(bench, release, key, built.map_or_else(|| build(release), Ok)?, &earlier)?
            };
            match base {
                Ok(mut base) => {
                    keys.extend(faults::study_all(bench, release, &base)?);
                    base.spectra = Vec::new();
                    earlier.drain(..(earlier.len() + 1).saturating_sub(MAX_INTERVAL));
                    earlier.push(base);
                }
                Err(_) => {
                    for fault in &release.faults {
                        keys.push(bench.folder.key(&fault.name, []));
                        bench.conclude(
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
    match keys.first().and_then(|&key| bench.folder.load(key)).filter(|_| earlier.is_empty()) {
        Some(first) => Err(nothing_to_study(bench, &first.name, &first.problem.unwrap_or_default())),
        None => Ok(keys),
    }
}

fn study_release(
    bench: &Study,
    release: &Release,
    key: ResultsKey,
    built: Result<BuiltVersion, String>,
    earlier: &[Base],
) -> Result<Result<Base, ()>, StudyError> {
    let name = &release.version.name;
    match built.map_or_else(|problem| Ok(Err(problem)), |built| measure::release(bench, built, earlier))? {
        Ok((findings, base)) => bench.conclude(key, &findings).map(|()| Ok(base)),
        Err(problem) if bench.subject.releases.len() == 1 => Err(nothing_to_study(bench, name, &problem)),
        Err(problem) => {
            bench.conclude(key, &VersionResults::without_runs(name, VersionRole::Release, problem)).map(Err)
        }
    }
}

fn nothing_to_study(bench: &Study, name: &str, problem: &str) -> StudyError {
    let log =
        bench.settings.out.join(bench.folder.log(name).strip_prefix(&bench.folder.path).expect("it is in the folder"));
    StudyError::Input(format!(
        "`{name}` cannot be studied, since {problem}\nSee {}. The build must compile with cc, gcc, clang, $CC, $CXX or cargo, and start from sources with no build in them.",
        log.display()
    ))
}
