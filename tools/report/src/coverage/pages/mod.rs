//! The report: an index, the tests, and the source in pages short enough to open at once.

mod data;
mod index;
mod source;
mod syntax;
mod tally;
mod tests_page;
mod tree;

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use spectrace_analyzer::Location;
use spectrace_analyzer::ranking::{Formula, rank};
use spectrace_engine::coverage::{CoverageRequest, CoverageSummary, CoverageView, Covered};
use spectrace_model::Result;

use crate::coverage::error::{CoverageError, naming_output};
use data::{PAGES, PageData, SCRIPT};
use tally::TestTally;

pub use data::CurrentSelection;

const HOT_PATHS: usize = 30;
/// Tests times lines. Each pair may take a bit of memory, and more on disk.
const MAX_PAIRS: usize = 20_000_000_000;

/// The scripts that only one kind of page needs.
const PAGE_SCRIPTS: [(&str, &str); 3] = [
    ("index.js", include_str!("scripts/index.js")),
    ("source.js", include_str!("scripts/source.js")),
    ("test.js", include_str!("scripts/test.js")),
];

/// What a report shows besides the coverage.
pub struct ReportOptions<'a> {
    pub formula: Formula,
    /// The lines changed since this revision are marked. Without it, those are that `spectrace test` last found.
    pub since: Option<&'a str>,
    pub current: &'a CurrentSelection,
}

/// Writes the pages to `folder`, which must be new, empty or an earlier report.
pub fn report(request: &CoverageRequest, options: &ReportOptions, folder: &Path) -> Result<CoverageSummary> {
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) && !folder.join(SCRIPT).exists() {
        return Err(CoverageError::Occupied(folder.into()).into());
    }
    // The source is shown as it is now, so the lines must be those of the binaries as they are now.
    let view = CoverageView::new(request, true)?;
    let lines = view.kept_lines().count();
    if lines * request.tests.len() > MAX_PAIRS {
        return Err(CoverageError::LargeReport(request.tests.len(), lines).into());
    }
    let changed = options.since.map_or_else(|| view.lines_of_last_change(), |revision| view.lines_since(revision))?;
    let changed = changed.into_iter().map(|line| Location::clone(&view.merged.source_map.lines[line].location));
    write(&view, changed.collect(), options, folder).map_err(|error| naming_output(error, folder))
}

fn write(
    view: &CoverageView,
    mut changed: BTreeSet<Location>,
    options: &ReportOptions,
    folder: &Path,
) -> Result<CoverageSummary> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join(SCRIPT), include_str!("scripts/lists.js"))?;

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
    let TestTally { reached_by, counts, .. } = tally;
    let (failures, hints) = view.request.failures()?;
    let causes = failures.iter().flat_map(|failure| failure.changed_lines.iter().flatten());
    changed.extend(causes.map(|line| line.location.clone()));
    let mut suspects = counts.suspects();
    suspects.retain(|suspect| suspect.counts.failed > 0 && view.has_file(&suspect.place.location.file));
    hints.apply(&mut suspects);
    let ranking = rank(&suspects, counts.tests, options.formula);
    let scores = ranking
        .iter()
        .flat_map(|tie| tie.suspects.iter().map(|&suspect| (&suspect.place.location, (tie.last(), tie.score))));
    let data = PageData {
        root: &view.request.root,
        numbers: files.keys().copied().zip(1..).collect(),
        files,
        reached_by,
        tests,
        failures,
        lines: source_map.lines.iter().map(|line| line.location.clone()).collect(),
        changed,
        scores: scores.collect(),
        ranking,
        hot_paths: coverage.hot_paths(HOT_PATHS, |location| view.has_file(&location.file)),
        summary,
    };

    clear(&folder.join(PAGES))?;
    PAGE_SCRIPTS.iter().try_for_each(|(name, script)| fs::write(folder.join(PAGES).join(name), script))?;
    tests_page::write(&data, folder)?;
    data.files.iter().try_for_each(|(path, file)| source::write(&data, path, file, &folder.join(PAGES)))?;
    index::write(&data, (options.formula, options.current), folder)?;
    Ok(data.summary)
}

fn clear(pages: &Path) -> io::Result<()> {
    fs::create_dir_all(pages).and_then(|()| fs::remove_dir_all(pages)).and_then(|()| fs::create_dir(pages))
}
