//! Writes the tables, the plots and the report, from the results on disk.

mod glossary;
mod line_tables;
mod matrix;
mod page;
mod plots;
mod ranking_tables;
mod run_tables;
mod selection_tables;
mod settings;
mod spectra_tables;
mod statistics;
mod summary;
mod version_tables;

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use spectrace_exec::interrupt;
use spectrace_model::{AtPath, Result};
use spectrace_report::TableFolder;

use crate::study::context::Study;
use crate::study::criteria::{self, CriteriaComparison};
use crate::study::folder::ResultsKey;
use crate::versions::remove_folder;
use summary::VersionSummary;

pub use summary::{StudySummary, StudyTotals};

/// Writes all the results of one subject.
pub fn write(
    study: &Study,
    keys: &[ResultsKey],
    comparisons: Vec<CriteriaComparison>,
    warnings: Vec<String>,
) -> Result<StudySummary> {
    let out = &study.folder.path;
    let load = |key| {
        interrupt::check()?;
        study.folder.load(key).ok_or(io::ErrorKind::InvalidData).at(out.join("findings"))
    };
    let mut compilers = BTreeSet::new();
    for &key in keys {
        compilers.append(&mut load(key)?.compilers);
    }
    let settings = settings::of(study, compilers);
    let folder = TableFolder { path: out, metadata: &settings };
    let (mut runs, mut lines) = (run_tables::Tables::new(folder).at(out)?, line_tables::Tables::new(folder).at(out)?);
    let (mut matrix, mut versions) = (matrix::FaultMatrix::default(), Vec::new());
    for &key in keys {
        let results = load(key)?;
        runs.add(&results).and_then(|()| lines.add(&results)).at(out)?;
        matrix.add(&results);
        versions.push(VersionSummary::of(results));
    }
    runs.finish().and_then(|()| lines.finish()).and_then(|()| matrix.save(out, study.subject)).at(out)?;
    let summary = StudySummary {
        title: study.subject.name.clone(),
        subjects: Vec::new(),
        seed: study.options.sampling.seed,
        oracles: vec![study.subject.oracle],
        versions,
        comparisons,
        settings,
        warnings,
    };
    write_summary(&summary, out).map(|()| summary)
}

/// Writes what sums the runs up: the small tables, the plots and the report.
pub fn write_summary(summary: &StudySummary, out: &Path) -> Result<()> {
    let (all, folder) = (&summary.versions[..], TableFolder { path: out, metadata: &summary.settings });
    let statistics = statistics::Statistics::of(summary);
    let mut tables = vec![
        ("versions", version_tables::versions(all)),
        ("spectra", spectra_tables::by_version(all)),
        ("pairwise", spectra_tables::pairwise(all)),
        ("hierarchy", spectra_tables::hierarchy(all)),
        ("selection", selection_tables::by_pair(all)),
        ("intervals", selection_tables::intervals(all)),
        ("orders", selection_tables::orders(all)),
        ("ranks", ranking_tables::ranks(all)),
        ("ranking", ranking_tables::ranking(all)),
    ];
    tables.extend((!summary.subjects.is_empty()).then(|| ("subjects", version_tables::subjects(summary))));
    let inferred = [("estimates", &statistics.estimates), ("comparisons", &statistics.comparisons)];
    let mut tables = tables.iter().map(|(name, table)| (*name, table)).chain(inferred);
    tables.try_for_each(|(name, table)| table.save(folder, name)).at(out)?;
    if !summary.comparisons.is_empty() {
        criteria::save_tables(&summary.comparisons, folder).at(out)?;
    }

    let (plots, folder) = (plots::all(all, &summary.comparisons), out.join("plots"));
    remove_folder(&folder)?;
    fs::create_dir(&folder).at(&folder)?;
    for (name, svg) in plots.iter().flatten() {
        fs::write(folder.join(format!("{name}.svg")), svg).at(&folder)?;
    }
    fs::write(out.join("report.html"), page::render(summary, &statistics, &plots)).at(out)
}
