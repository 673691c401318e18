//! Turns the runs of one version into its results.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use spectrace_analyzer::Location;
use spectrace_analyzer::edge_index::{IndexedEdgeId, Spectrum};
use spectrace_analyzer::ranking::{Formula, Granularity, InspectionEffort, SuspectCounts, rank};
use spectrace_analyzer::source_map::SourceMap;
use spectrace_analyzer::spectra::SpectrumKind;
use spectrace_engine::{ModelCache, RunComparer};
use spectrace_model::Result;
use strum::VariantArray;

use crate::study::base::Base;
use crate::study::catalog::SpectraCatalog;
use crate::study::context::{BuiltVersion, Study};
use crate::study::results::{RunRow, SpectraComparison, VersionResults, VersionRole};
use crate::study::stability::{ObservedRun, is_same_result};
use crate::study::trials::{Faults, SafeSelections};
use crate::versions::OrProblem;

/// A first-order version, as the versions that it is merged into need it.
pub struct FirstOrderFault {
    pub dangerous: Vec<IndexedEdgeId>,
    pub failing: BTreeSet<String>,
}

/// Runs a release, and measures it against each earlier one. `earlier` has the nearest base last.
pub fn release(study: &Study, mut built: BuiltVersion, earlier: &[Base]) -> OrProblem<(VersionResults, Base)> {
    let (store, sampling) = (&study.folder.store()?, study.options.sampling);
    let selections: Vec<SafeSelections> =
        earlier.iter().map(|base| SafeSelections::new(store, base, &built)).collect::<Result<_, _>>()?;
    let nearest = earlier.last().zip(selections.last());
    let observed = match study.observe(store, &mut built, nearest, true, study.jobs)? {
        Ok(observed) => observed,
        Err(problem) => return Ok(Err(problem)),
    };
    study.check_shared_inputs()?;
    let (own, catalog) = Base::load(store, &built.name, earlier.last(), sampling)?;
    let models = ModelCache::new(store);
    let mut runs = rows(&built, &observed, nearest, &mut RunComparer::new(&models))?;
    for row in &mut runs {
        row.spectrum = own.baseline.position(&row.test).and_then(|position| Some(own.spectra[position].as_ref()?.1));
    }
    let mut pairs = Vec::new();
    for (start, (base, selections)) in earlier.iter().zip(&selections).enumerate().rev() {
        // Each step that changes some test's result counts as one fault.
        let chain: Vec<&Base> = earlier[start..].iter().chain([&own]).collect();
        let changes_at = |test: &str, step: &[&Base]| match (step[0].get(test), step[1].get(test)) {
            (Some((old, false)), Some((new, false))) => !is_same_result(old, new),
            _ => false,
        };
        let steps = |test: &str| bits(chain.windows(2).map(|step| changes_at(test, step)));
        let count = base.baseline.tests.iter().fold(0, |all, test| all | steps(&test.name)).count_ones() as usize;
        let faults = Faults { interval: chain.len() - 1, count, revealed_by: &|index| steps(&built.tests[index].name) };
        pairs.push(selections.score(base, &built, &observed, faults, sampling.seed));
    }
    Ok(Ok((VersionResults { name: built.name, runs, pairs, catalog, ..VersionResults::default() }, own)))
}

/// Runs a faulty version, and measures it against its base. `parts` are the faults of a merged version, and a
/// first-order one has none.
pub fn fault(
    study: &Study,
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
    let mut runs = rows(&built, &observed, Some((base, &selections)), &mut comparer)?;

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
            1
        } else {
            bits(parts.iter().map(|part| part.failing.contains(&runs[index].test) && reaches(part)))
        }
    };
    let order = parts.len().max(1);
    let faults = Faults { interval: order, count: order, revealed_by: &|test| revealed_by(test.into()) };
    let pairs = vec![selections.score(base, &built, &observed, faults, study.options.sampling.seed)];
    let mut results = VersionResults {
        name: built.name.clone(),
        role: VersionRole::Merged,
        pairs,
        catalog,
        ..VersionResults::default()
    };
    if parts.is_empty() {
        let comparisons = || comparer.comparisons().filter(|(old, _)| base.loader.edge_index.has(*old));
        let dangerous =
            comparisons().flat_map(|(old, comparison)| base.loader.edge_index.dangerous_edges(old, comparison));
        let changed =
            comparisons().flat_map(|(_, comparison)| &comparison.changes).map(|change| change.location.clone());
        let faulty_lines = edited_lines(&built).chain(changed).collect();
        let efforts = efforts(&runs, &spectra, &source_map, &faulty_lines);
        results = VersionResults {
            role: VersionRole::Fault,
            dangerous: dangerous.collect(),
            efforts,
            edits: built.edits,
            ..results
        };
    }
    Ok(Ok(VersionResults { runs, ..results }))
}

fn rows(
    built: &BuiltVersion,
    observed: &[ObservedRun],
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
        };
        if let Some((base, selections)) = base
            && let Some(((_, was_unstable), old)) = base.get(&test.name).zip(base.baseline.get(&test.name))
        {
            row.compared = Some(SpectraComparison {
                verdicts: comparer.difference_from(old, run)?.verdicts(),
                is_chosen: selections.is_chosen(index.into()),
            });
            row.is_unstable |= was_unstable;
        }
        rows.push(row);
    }
    Ok(rows)
}

fn edited_lines(built: &BuiltVersion) -> impl Iterator<Item = Location> {
    let lines = built.edits.hunks.iter().flat_map(|hunk| hunk.new.clone().map(|line| (&hunk.file, line)));
    lines.map(|(file, line)| Location { file: file.to_string_lossy().into(), line: line as u32 + 1 })
}

fn efforts(
    runs: &[RunRow],
    spectra: &[Option<Cow<Spectrum>>],
    source_map: &SourceMap,
    faulty_lines: &BTreeSet<Location>,
) -> Vec<Option<InspectionEffort>> {
    let mut efforts = Vec::new();
    for &granularity in Granularity::OF_STUDIES.iter().filter(|_| runs.iter().any(RunRow::fails)) {
        let mut counts = SuspectCounts::new(source_map, granularity);
        for (row, spectrum) in runs.iter().zip(spectra).filter(|(row, _)| row.stable().is_some()) {
            spectrum.iter().for_each(|spectrum| counts.add(spectrum, &[], row.fails()));
        }
        let suspects = counts.suspects();
        efforts.extend(
            Formula::VARIANTS
                .iter()
                .map(|&formula| InspectionEffort::to_find(faulty_lines, &rank(&suspects, counts.tests, formula))),
        );
    }
    efforts
}

fn bits(flags: impl Iterator<Item = bool>) -> u16 {
    flags.enumerate().map(|(bit, is_set)| u16::from(is_set) << bit).sum()
}
