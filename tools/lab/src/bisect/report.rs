//! What a search says. The field names are those of its JSON.

use std::fmt;
use std::rc::Rc;

use serde::Serialize;
use spectrace_analyzer::Location;
use spectrace_analyzer::spectra::Divergence;

use crate::versions::Commit;

/// How a test's result on a version compares with those on the good and the bad revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ResultClass {
    Correct,
    WrongSameWay,
    WrongOtherWay,
    NoOutput,
}

/// All that one `bisect` has found.
#[derive(Serialize)]
pub struct BisectReport {
    #[serde(rename = "findings")]
    pub culprits: Vec<Culprit>,
    /// The tests that were not searched for, and why.
    pub set_aside: Vec<SetAside>,
    #[serde(flatten)]
    pub costs: BisectCosts,
}

/// A test that could not be searched for.
#[derive(Serialize)]
pub struct SetAside {
    pub test: String,
    pub reason: String,
}

/// How many builds and runs a search took, and how many it was spared.
#[derive(Serialize)]
pub struct BisectCosts {
    pub builds: usize,
    pub cached_builds: usize,
    pub runs: usize,
    /// Versions on which a test reached no change, and so did not run.
    pub skipped_runs: usize,
}

/// The commit and the hunks that broke one test.
#[derive(Serialize)]
pub struct Culprit {
    pub test: String,
    /// The first commit that is wrong as the bad revision is.
    pub commit: Commit,
    pub last_good: Commit,
    /// The commits between the two, which showed neither result. Any may hold the fault.
    #[serde(rename = "untold")]
    pub inconclusive: Vec<Commit>,
    /// How many hunks lie between the two.
    pub hunks: usize,
    /// Whether undoing the culprit hunks was seen to make the test correct.
    #[serde(rename = "confirmed")]
    pub is_confirmed: bool,
    #[serde(rename = "sites")]
    pub culprit_hunks: Vec<CulpritHunk>,
    /// Where the runs on the two commits first differ.
    #[serde(rename = "parting")]
    pub divergence: Option<Divergence>,
    /// What the test did on the last good commit, and on the one that broke it.
    pub expected: Option<TestOutput>,
    pub actual: Option<TestOutput>,
    /// The versions that were classified, from the oldest.
    pub versions: Vec<VersionResult>,
}

/// How one run of a test ended, and the end of what it printed.
#[derive(Serialize)]
pub struct TestOutput {
    pub outcome: String,
    pub output: String,
}

/// A hunk, in the latest source.
#[derive(Serialize)]
pub struct CulpritHunk {
    /// Its first line or, for a deletion, the line that follows.
    #[serde(flatten)]
    pub location: Location,
    pub last_line: u32,
    pub change: &'static str,
    pub former_file: Option<String>,
    /// What later commits did to it, if anything.
    pub since: Option<&'static str>,
    /// The lines that it replaced.
    pub removed: Vec<String>,
    /// All of the file.
    #[serde(skip)]
    pub source: Rc<[String]>,
}

/// A test's result on one commit.
#[derive(Clone, Serialize)]
pub struct VersionResult {
    #[serde(flatten)]
    pub commit: Commit,
    pub class: ResultClass,
    pub note: Option<String>,
    #[serde(rename = "mended")]
    pub is_mended: bool,
}

impl CulpritHunk {
    /// Gives the number and the text of each line, with `context` more on either side.
    pub fn lines(&self, context: u32) -> impl Iterator<Item = (u32, &str)> {
        let numbers = self.location.line.saturating_sub(context).max(1)..=self.last_line + context;
        numbers.map_while(|number| Some((number, self.source.get(number as usize - 1)?.as_str())))
    }

    /// Says whether the hunk added or changed this line.
    pub fn has(&self, line: u32) -> bool {
        self.change != "deleted" && (self.location.line..=self.last_line).contains(&line)
    }
}

impl fmt::Display for CulpritHunk {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.location, self.change)?;
        if self.last_line > self.location.line {
            write!(formatter, " up to line {}", self.last_line)?;
        }
        self.former_file.iter().try_for_each(|name| write!(formatter, ", formerly in {name}"))?;
        self.since.iter().try_for_each(|since| write!(formatter, ", and {since} since"))
    }
}

impl fmt::Display for ResultClass {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .write_str(["correct", "wrong in the same way", "wrong in another way", "without output"][*self as usize])
    }
}
