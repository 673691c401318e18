//! All that the pages show, and the names of their files.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use bitvec::prelude::*;
use maud::{Markup, html};
use rustc_hash::FxHashMap;
use spectrace_analyzer::Location;
use spectrace_analyzer::coverage::HotPath;
use spectrace_analyzer::ranking::Tie;
use spectrace_analyzer::selection::Selection;
use spectrace_analyzer::source_map::LineId;
use spectrace_engine::coverage::{ByFile, CoverageSummary, ExplainedFailure};
use spectrace_engine::{TestList, TestResult};
use spectrace_model::IdVec;

/// The script that all pages share. Its presence marks a folder as a report, which the next one may replace.
pub const SCRIPT: &str = "spectrace.js";

/// The script that lists the tests.
pub const TESTS: &str = "tests.js";

/// The folder of the source's pages, and of the other scripts.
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
    pub tests: &'a [TestResult],
    pub failures: Vec<ExplainedFailure>,
    /// All lines that have code, and those of them that have changed.
    pub lines: BTreeSet<Arc<Location>>,
    pub changed: BTreeSet<Location>,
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

    /// Gives a line's address from the report's folder.
    pub fn address(&self, file: &str, line: u32) -> Option<String> {
        Some(format!("{PAGES}/{}#L{line}", self.page_of(file, line)?))
    }

    /// Links from the index to a line's page.
    pub fn link(&self, location: &Location) -> Markup {
        self.link_as(location, &location.to_string())
    }

    pub fn link_as(&self, location: &Location, text: &str) -> Markup {
        html! { @match self.address(&location.file, location.line) {
            Some(address) => a href=(address) { (text) },
            None => (text),
        } }
    }
}

/// Loads the shared script and then some others. `top` is the way from the page to the report's folder.
pub fn scripts(top: &str, others: &[&str]) -> Markup {
    html! { @for script in [SCRIPT].iter().chain(others) { script defer src={ (top) (script) } {} } }
}
