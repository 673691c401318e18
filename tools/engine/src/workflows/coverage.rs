//! `spectrace coverage`: sums the coverage of each file, of all lines or of those changed since a revision.

use std::cell::RefCell;
use std::time::{Duration, UNIX_EPOCH};

use spectrace_analyzer::Location;
use spectrace_analyzer::coverage::{CoveredCount, FileCoverage};
use spectrace_exec::inputs::{InputChecker, InputScope};
use spectrace_model::run::Run;
use spectrace_model::{Error, Result};
use spectrace_store::TestResult;

use crate::coverage::{CoverageRequest, CoverageSummary, CoverageView};

/// The names of the kinds of element, in the order of [`Shares`].
pub const KINDS: [&str; 4] = ["lines", "branches", "functions", "regions"];

/// How much ran of each of the [`KINDS`].
pub type Shares = [CoveredCount; 4];

/// The coverage of a recording, or of a change.
pub struct CoverageTotals {
    pub files: Vec<(String, Shares)>,
    pub all: Shares,
    /// The changed lines that no test ran, in order, if a revision was given.
    pub uncovered: Option<Vec<Location>>,
    pub summary: CoverageSummary,
}

/// Sums the coverage. If it `is_gate` or is about a change, it counts only what tests have run of the code as it is now.
pub fn run(
    request: &CoverageRequest,
    scope: &InputScope,
    since: Option<&str>,
    is_gate: bool,
) -> Result<CoverageTotals> {
    let leaves_out_stale = is_gate || since.is_some();
    let ends = if leaves_out_stale { session_ends(request.recording.tests()?) } else { Vec::new() };
    let inputs = RefCell::new(InputChecker::new(scope));
    let read_edited_file = |test: &TestResult, run: &Run| {
        // What the tests of one session write is no edit.
        let end = ends.get(ends.partition_point(|&end| end < test.recorded)).unwrap_or(&test.recorded);
        inputs.borrow_mut().read_edited_file(run, request.models.store, UNIX_EPOCH + Duration::from_micros(*end as u64))
    };
    let whole = || CoverageView::new(request, request.is_current);
    let mut view = since.map_or_else(whole, |revision| CoverageView::since(request, revision))?;
    view.merged.leaves_out_stale = leaves_out_stale;
    if leaves_out_stale && request.is_current {
        view.merged.is_outdated = &read_edited_file;
    }
    if let Some(file) = view.unbuilt.first().filter(|_| leaves_out_stale) {
        return Err(Error::input(format!(
            "{file} has been edited since it was built, or a header of it has\nBuild, and run `spectrace test`. If it is no longer \
             built, delete its object."
        )));
    }
    let (_, by_file, summary) = view.sum_with(true, |_, _| Ok(()))?;
    let shares = |file: &FileCoverage| [file.line_share(), file.branch_share(), file.function_share(), file.regions];
    let files = Vec::from_iter(by_file.iter().map(|(&path, file)| (path.to_owned(), shares(file))));
    let unrun = by_file.iter().flat_map(|(&path, file)| {
        file.lines
            .iter()
            .filter(|(_, (_, count))| *count == 0)
            .map(move |(&line, _)| Location { file: path.into(), line })
    });
    let all = std::array::from_fn(|kind| files.iter().map(|(_, shares)| shares[kind]).sum());
    Ok(CoverageTotals { files, all, uncovered: since.map(|_| unrun.collect()), summary })
}

/// Gives the times, in order, after which no test of the recording ran for a while.
fn session_ends(mut tests: Vec<TestResult>) -> Vec<i64> {
    const PAUSE_MICROS: i64 = 1_000_000;
    tests.sort_by_key(|test| std::cmp::Reverse(test.recorded));
    let (mut ends, mut start) = (Vec::new(), i64::MAX);
    for test in tests {
        ends.extend((test.recorded + PAUSE_MICROS < start).then_some(test.recorded));
        start = start.min(test.recorded - test.micros as i64);
    }
    ends.reverse();
    ends
}
