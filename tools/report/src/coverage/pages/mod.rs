//! The report: an index, and the source in pages short enough to open at once.

mod data;
mod index;
mod source;
mod tally;

use std::path::Path;
use std::{fs, io};

use serde_json::json;
use spectrace_analyzer::ranking::{Formula, rank};
use spectrace_engine::coverage::{CoverageRequest, CoverageSummary, CoverageView, Covered};
use spectrace_model::Result;

use crate::coverage::error::{CoverageError, naming_output};
use data::{PAGES, PageData, SCRIPT, TESTS};
use tally::TestTally;

pub use data::CurrentSelection;

const HOT_PATHS: usize = 30;
/// Tests times lines. Each pair may take a bit of memory, and more on disk.
const MAX_PAIRS: usize = 20_000_000_000;

/// Writes the pages to `folder`, which must be new, empty or an earlier report.
pub fn report(
    request: &CoverageRequest,
    formula: Formula,
    current: &CurrentSelection,
    folder: &Path,
) -> Result<CoverageSummary> {
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) && !folder.join(SCRIPT).exists() {
        return Err(CoverageError::Occupied(folder.into()).into());
    }
    // The source is shown as it is now, so the lines must be those of the binaries as they are now.
    let view = CoverageView::new(request, true)?;
    let lines = view.is_kept.iter().filter(|&&is_kept| is_kept).count();
    if lines * request.tests.len() > MAX_PAIRS {
        return Err(CoverageError::LargeReport(request.tests.len(), lines).into());
    }
    write(&view, formula, current, folder).map_err(|error| naming_output(error, folder))
}

fn write(view: &CoverageView, formula: Formula, current: &CurrentSelection, folder: &Path) -> Result<CoverageSummary> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join(SCRIPT), include_str!("spectrace.js"))?;

    let (source_map, tests) = (&view.merged.source_map, &view.request.tests);
    let mut tally = TestTally::new(source_map, tests.len());
    let (coverage, files, summary) = view.sum_with(true, |covered, coverage| {
        match covered {
            Covered::Test(test) => {
                coverage.add_paths(&test.counted.spectrum);
                tally.add_test(&test);
            }
            Covered::Batch(batch) => tally.add_batch(&batch),
        }
        Ok(())
    })?;
    let TestTally { reached_by, counts, failed } = tally;
    let mut failing_unsound = Vec::new();
    for (test, _) in tests.iter().zip(&failed).filter(|(_, has_failed)| has_failed.is_none()) {
        failing_unsound.extend(view.request.has_failed(&test.name)?.then_some(test.name.as_str()));
    }
    let mut suspects = counts.suspects();
    suspects.retain(|suspect| suspect.counts.failed > 0 && view.has_file(&suspect.place.location.file));
    let ranking = rank(&suspects, counts.tests, formula);
    let scores = ranking
        .iter()
        .flat_map(|tie| tie.suspects.iter().map(|&suspect| (&suspect.place.location, (tie.last(), tie.score))));
    let data = PageData {
        root: &view.request.root,
        numbers: files.keys().copied().zip(1..).collect(),
        files,
        reached_by,
        verdicts: counts.tests,
        failing_unsound,
        scores: scores.collect(),
        ranking,
        hot_paths: coverage.hot_paths(HOT_PATHS, |location| view.has_file(&location.file)),
        summary,
    };

    let listed = tests.iter().zip(failed).map(|(test, has_failed)| (&test.name, has_failed == Some(true)));
    fs::write(folder.join(TESTS), format!("var TESTS = {};\n", json!(listed.collect::<Vec<_>>())))?;
    clear(&folder.join(PAGES))?;
    data.files.iter().try_for_each(|(path, file)| source::write(&data, path, file, &folder.join(PAGES)))?;
    fs::write(folder.join("index.html"), index::render(&data, formula, current))?;
    Ok(data.summary)
}

fn clear(pages: &Path) -> io::Result<()> {
    fs::create_dir_all(pages).and_then(|()| fs::remove_dir_all(pages)).and_then(|()| fs::create_dir(pages))
}
