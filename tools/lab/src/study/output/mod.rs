//! Writes the tables, the plots and the report, from the results on disk.

mod matrix;
mod page;
mod plots;
mod run_tables;
mod summary;
mod summary_tables;

use std::{fs, io};

use spectrace_exec::interrupt;
use spectrace_model::{AtPath, Result};

use crate::study::context::Study;
use crate::study::criteria::{self, CriteriaComparison};
use crate::study::folder::ResultsKey;
use crate::versions::remove_folder;
use summary::VersionSummary;

pub use summary::StudyTotals;

pub fn write(study: &Study, keys: &[ResultsKey], comparisons: &[CriteriaComparison]) -> Result<StudyTotals> {
    let out = &study.folder.path;
    let (mut tables, mut matrix) = (run_tables::Tables::new(out).at(out)?, matrix::FaultMatrix::default());
    let mut versions = Vec::new();
    for &key in keys {
        interrupt::check()?;
        let results = study.folder.load(key).ok_or(io::ErrorKind::InvalidData).at(out.join("findings"))?;
        tables.add(&results).at(out)?;
        matrix.add(&results);
        versions.push(VersionSummary::of(results));
    }
    tables.finish().at(out)?;
    matrix.save(out, study.subject).at(out)?;
    summary_tables::save_all(&versions, out).at(out)?;
    if !comparisons.is_empty() {
        criteria::save_tables(comparisons, out).at(out)?;
    }

    let (plots, folder) = (plots::all(&versions, comparisons), out.join("plots"));
    remove_folder(&folder)?;
    fs::create_dir(&folder).at(&folder)?;
    for (name, svg) in plots.iter().flatten() {
        fs::write(folder.join(format!("{name}.svg")), svg).at(&folder)?;
    }
    let totals = StudyTotals::of(&versions);
    fs::write(out.join("report.html"), page::render(study, &versions, comparisons, &totals, &plots)).at(out)?;
    Ok(totals)
}
