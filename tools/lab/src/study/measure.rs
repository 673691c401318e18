//! Turns the runs of one version into its results.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use spectrace_analyzer::edge_index::IndexedEdgeId;
use spectrace_analyzer::spectra::SpectrumKind;
use spectrace_engine::{ModelCache, RunComparer};
use spectrace_model::{Result, counted};

use crate::study::base::Base;
use crate::study::catalog::SpectraCatalog;
use crate::study::context::{BuiltVersion, Study};
use crate::study::localization::Evidence;
use crate::study::oracle::Oracle;
use crate::study::results::{RunRow, SpectraComparison, VersionResults, VersionRole};
use crate::study::stability::ObservedRun;
use crate::study::subject::Release;
use crate::study::trials::{Faults, SafeSelections};
use crate::study::{faulty_lines, localization};
use crate::versions::OrProblem;

/// A first-order version, as the versions that it is merged into need it.
pub struct FirstOrderFault {
    pub dangerous: Vec<IndexedEdgeId>,
    pub failing: BTreeSet<String>,
}

/// Runs a release, and measures it against each earlier one. `earlier` has the nearest base last.
pub fn release(
    study: &Study,
    release: &Release,
    mut built: BuiltVersion,
    earlier: &[Base],
) -> OrProblem<(VersionResults, Base)> {
    let (store, sampling, oracle) = (&study.folder.store()?, study.options.sampling, study.subject.oracle);
    let selections: Vec<SafeSelections> =
        earlier.iter().map(|base| SafeSelections::new(store, base, &built)).collect::<Result<_, _>>()?;
    let nearest = earlier.last().zip(selections.last());
    let observed = match study.observe(store, &mut built, nearest, true, study.jobs)? {
        Ok(observed) => observed,
        Err(problem) => return Ok(Err(problem)),
    };
    study.check_shared_inputs()?;
    let (own, catalog) = Base::load(study, store, release, earlier.last())?;
    let models = ModelCache::new(store);
    let mut runs = rows(&built, &observed, oracle, nearest, &mut RunComparer::new(&models))?;
    for row in &mut runs {
        row.spectrum = own.baseline.position(&row.test).and_then(|position| Some(own.spectra[position].as_ref()?.1));
    }
    let mut pairs = Vec::new();
    for (start, (base, selections)) in earlier.iter().zip(&selections).enumerate().rev() {
        // Each step that changes some test's result counts as one fault.
        let chain: Vec<&Base> = earlier[start..].iter().chain([&own]).collect();
        let changes_at = |test: &str, step: &[&Base]| match (step[0].get(test), step[1].get(test)) {
            (Some((old, false)), Some((new, false))) => !oracle.is_same(old, new),
            _ => false,
        };
        let steps = |test: &str| bits(chain.windows(2).map(|step| changes_at(test, step)));
        let count = base.baseline.tests.iter().fold(0, |all, test| all | steps(&test.name)).count_ones() as usize;
        let faults =
            Faults { interval: chain.len() - 1, count, revealed_by: &|index| [steps(&built.tests[index].name), 0] };
        let mut pair = selections.score(base, &built, &observed, faults, sampling.seed);
        // The edges of a step are not followed through later releases, so there is no telling which a test reached.
        let scores = pair.trials.iter_mut().flat_map(|trial| &mut trial.scores);
        scores.for_each(|scores| scores.by_reached_fault = Default::default());
        pairs.push(pair);
    }
    // In a history, a step that changes nothing is part of what selection meets, so it keeps its runs.
    let problem = nearest.and_then(|(base, selections)| unchanged(base, selections.sees_no_change(&observed), &runs));
    let compilers = compilers(&observed, &models)?;
    Ok(Ok((VersionResults { name: built.name, problem, runs, pairs, catalog, compilers, ..Default::default() }, own)))
}

/// Runs a faulty version, and measures it against its base. `parts` are the faults of a merged version, and a
/// first-order one has none.
pub fn fault(
    study: &Study,
    release: &Release,
    mut built: BuiltVersion,
    base: &Base,
    parts: &[Arc<FirstOrderFault>],
    jobs: usize,
) -> OrProblem<VersionResults> {
    let store = &study.folder.store()?;
    let selections = SafeSelections::new(store, base, &built)?;
    let observed = match study.observe(store, &mut built, Some((base, &selections)), false, jobs)? {
        Ok(observed) => observed,
        Err(problem) => return Ok(Err(problem)),
    };
    let models = ModelCache::new(store);
    let mut comparer = RunComparer::new(&models);
    let mut runs = rows(&built, &observed, base.oracle, Some((base, &selections)), &mut comparer)?;
    // The clock, as in `__TIME__`, can make the same sources give other code.
    let is_same = parts.is_empty() && built.edited_lines.is_empty() || selections.sees_no_change(&observed);
    if let Some(problem) = unchanged(base, is_same, &runs) {
        return Ok(Err(problem));
    }

    let (mut loader, mut catalog, mut spectra) =
        (base.loader.branch(&built.name), SpectraCatalog::default(), Vec::new());
    let mut builds = BTreeSet::new();
    for (row, ObservedRun { run, is_reused, .. }) in runs.iter_mut().zip(&observed) {
        loader.add_builds(run, &models)?;
        builds.extend(run.images.iter().map(|image| (*is_reused, image.path.as_str(), image.model)));
        let has_same_paths =
            row.compared.is_some_and(|compared| compared.verdicts[SpectrumKind::Pcs as usize] == Some(false));
        let position = base.baseline.position(&row.test).filter(|_| *is_reused || has_same_paths && !run.is_cut_off());
        let named = match position {
            Some(position) => base.spectra[position].as_ref().map(|(spectrum, name)| (Cow::Borrowed(spectrum), *name)),
            None => loader.spectrum(run, &models)?.map(|spectrum| {
                let name = catalog.add(&loader.edge_index, &spectrum);
                (Cow::Owned(spectrum), name)
            }),
        };
        let (spectrum, name) = named.unzip();
        row.spectrum = name;
        spectra.push(spectrum);
    }
    catalog.add_branches(&loader.edge_index, base.loader.edge_index.edges.len());
    let source_map = loader.source_map(builds.into_iter().map(|(_, path, model)| (path, model)), &models)?;

    let revealed_by = |index: usize| {
        let may_have_taken = |&edge: &IndexedEdgeId| {
            !source_map.has(edge) || spectra[index].as_ref().is_none_or(|run| run.may_have_taken(edge))
        };
        let reaches = |part: &FirstOrderFault| part.dangerous.is_empty() || part.dangerous.iter().any(may_have_taken);
        if parts.is_empty() {
            return [1; 2];
        }
        let met = bits(parts.iter().map(|part| reaches(part)));
        [met & bits(parts.iter().map(|part| part.failing.contains(&runs[index].test))), met]
    };
    let order = parts.len().max(1);
    let faults = Faults { interval: order, count: order, revealed_by: &|test| revealed_by(test.into()) };
    let pairs = vec![selections.score(base, &built, &observed, faults, study.options.sampling.seed)];
    let mut results = VersionResults {
        name: built.name.clone(),
        role: VersionRole::Merged,
        pairs,
        catalog,
        compilers: compilers(&observed, &models)?,
        ..VersionResults::default()
    };
    if parts.is_empty() {
        let comparisons = || comparer.comparisons().filter(|(old, _)| base.loader.edge_index.has(*old));
        let dangerous =
            comparisons().flat_map(|(old, comparison)| base.loader.edge_index.dangerous_edges(old, comparison));
        let (changes, bug) = (comparisons().flat_map(|(_, comparison)| &comparison.changes), release.bug.as_ref());
        let candidates = localization::candidates(&source_map, &built.scratch.root, bug)?;
        let evidence = Evidence { runs: &runs, spectra: &spectra, source_map: &source_map, candidates };
        let faulty_lines = faulty_lines::find(&built.edited_lines, &source_map, changes, bug);
        let problems = bug.map(|bug| [untested(base, &runs), faulty_lines::problem(bug, &faulty_lines)]);
        let problems = Vec::from_iter(problems.into_iter().flatten().flatten());
        results = VersionResults {
            role: VersionRole::Fault,
            problem: (!problems.is_empty()).then(|| problems.join("; ")),
            dangerous: dangerous.collect(),
            efforts: evidence.efforts(&faulty_lines),
            lines: evidence.matrix(),
            faulty_lines,
            edits: built.edits,
            ..results
        };
    }
    Ok(Ok(VersionResults { runs, ..results }))
}

/// Gives the problem of a version that is its base all over again, such as one whose fault is not switched on.
fn unchanged(base: &Base, is_same: bool, runs: &[RunRow]) -> Option<String> {
    // If a test fails all the same, that is a miss, which must show.
    (is_same && !runs.iter().any(RunRow::fails))
        .then(|| format!("its tests have the same code and inputs as on `{}`", base.name))
}

/// Gives the problem of a bug that has not been given the tests of its fix.
fn untested(base: &Base, runs: &[RunRow]) -> Option<String> {
    let own = BTreeSet::from_iter(runs.iter().map(|row| &row.test));
    let passing = base.baseline.tests.iter().enumerate().filter(|&(position, _)| base.counts(position));
    let missing = Vec::from_iter(passing.map(|(_, test)| &test.name).filter(|name| !own.contains(name)));
    let problem = match missing[..] {
        [first, ..] => format!("it lacks {} of its fix, starting with `{first}`", counted(missing.len(), "test")),
        [] if runs.iter().any(RunRow::fails) => return None,
        [] => "no test that passes with the fix fails without it".into(),
    };
    Some(problem + " (does `test-files` name every file that holds or lists tests?)")
}

fn compilers(observed: &[ObservedRun], models: &ModelCache) -> Result<BTreeSet<String>> {
    let mut compilers = BTreeSet::new();
    for build in BTreeSet::from_iter(observed.iter().flat_map(|one| &one.run.images).map(|image| image.model)) {
        compilers.extend(models.stored(build)?.compilers().map(String::from));
    }
    Ok(compilers)
}

fn rows(
    built: &BuiltVersion,
    observed: &[ObservedRun],
    oracle: Oracle,
    base: Option<(&Base, &SafeSelections)>,
    comparer: &mut RunComparer,
) -> Result<Vec<RunRow>> {
    let mut rows = Vec::new();
    for (index, (test, ObservedRun { run, is_unstable, is_reused })) in built.tests.iter().zip(observed).enumerate() {
        let mut row = RunRow {
            test: test.name.clone(),
            outcome: run.outcome,
            micros: run.micros,
            is_unstable: *is_unstable,
            is_reused: *is_reused,
            spectrum: None,
            compared: None,
            is_excluded: base.is_none() && oracle.excludes(run),
        };
        if let Some((base, selections)) = base
            && let Some(((_, was_unstable), old)) = base.get(&test.name).zip(base.baseline.get(&test.name))
        {
            let mut verdicts = comparer.difference_from(old, run)?.verdicts();
            if oracle == Oracle::Runner {
                verdicts[SpectrumKind::Frs as usize] = Some(!oracle.is_same(&old.run, run));
            }
            row.compared = Some(SpectraComparison { verdicts, is_chosen: selections.is_chosen(index.into()) });
            row.is_excluded = oracle.excludes(&old.run);
            row.is_unstable |= was_unstable;
        }
        rows.push(row);
    }
    Ok(rows)
}

fn bits(flags: impl Iterator<Item = bool>) -> u16 {
    flags.enumerate().map(|(bit, is_set)| u16::from(is_set) << bit).sum()
}
