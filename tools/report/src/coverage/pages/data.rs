//! All that the pages show, and the names of their files.

use std::path::Path;

use bitvec::prelude::*;
use maud::{Markup, html};
use rustc_hash::FxHashMap;
use spectrace_analyzer::Location;
use spectrace_analyzer::coverage::{CoveredCount, HotPath};
use spectrace_analyzer::ranking::{Tie, VerdictCounts};
use spectrace_analyzer::selection::Selection;
use spectrace_analyzer::source_map::LineId;
use spectrace_engine::TestList;
use spectrace_engine::coverage::{ByFile, CoverageSummary};
use spectrace_model::IdVec;

/// The pages' script. Its presence marks a folder as a report, which the next one may replace.
pub const SCRIPT: &str = "spectrace.js";

/// The script that lists the tests.
pub const TESTS: &str = "tests.js";

/// The folder of the source's pages.
pub const PAGES: &str = "files";

/// A longer file is split into pages of so many lines.
pub const LINES_IN_PAGE: u32 = 2000;

/// The tests with what selection makes of them now, or why it could not be asked.
pub type CurrentSelection = Result<(TestList, Selection), String>;

/// All that the pages show.
pub struct PageData<'a> {
    pub root: &'a Path,
    pub files: ByFile<'a>,
    /// Each file's number, which names its pages.
    pub numbers: FxHashMap<&'a str, usize>,
    pub reached_by: IdVec<LineId, BitVec<u8>>,
    pub verdicts: VerdictCounts,
    /// Failing tests that `verdicts` and the coverage lack.
    pub failing_unsound: Vec<&'a str>,
    pub ranking: Vec<Tie<'a>>,
    /// The last place and the score of each line that a failing test ran.
    pub scores: FxHashMap<&'a Location, (usize, f64)>,
    pub hot_paths: Vec<HotPath>,
    pub summary: CoverageSummary,
}

impl PageData<'_> {
    pub fn has_counts(&self) -> bool {
        self.summary.tests.without_counts == 0
    }

    /// Gives the name of the page that has the line.
    pub fn page_of(&self, file: &str, line: u32) -> Option<String> {
        Some(format!("{}-{}.html", self.numbers.get(file)?, line.saturating_sub(1) / LINES_IN_PAGE + 1))
    }

    /// Links from the index to a line's page.
    pub fn link(&self, location: &Location) -> Markup {
        html! { @match self.page_of(&location.file, location.line) {
            Some(page) => a href={ (PAGES) "/" (page) "#L" (location.line) } { (location) },
            None => (location),
        } }
    }
}

/// Spells a share as a percentage. It is rounded down, so that 100% is all.
pub fn percent(share: CoveredCount) -> String {
    (1000 * share.covered)
        .checked_div(share.all)
        .map_or("–".into(), |mille| format!("{}.{}%", mille / 10, mille % 10))
}
