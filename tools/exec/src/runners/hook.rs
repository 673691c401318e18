//! Defines a hook, which puts the launcher between one runner and each test's process.
//!
//! A hook knows how to name a test, how to tell the runner to skip it, and where the runner says how it judged it. It
//! knows none of the runner's rules.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process;

use spectrace_model::run::Verdict;

use crate::runners::{RunnerOptions, SuiteError, Test};

/// Adapts one runner to the launcher. It lasts for one pass of that runner.
pub trait Hook: Sync {
    /// Gives the runner's command, and the variables that the hook has set on it which tests are not to see.
    fn command(&self, options: &RunnerOptions) -> Result<(process::Command, Vec<String>), SuiteError>;

    /// Lists the variables that the runner sets anew for each test or each run, by the starts of their names.
    fn volatile_variables(&self) -> &[&str];

    /// Finds out which test the runner has started a launcher for.
    fn identify(&self, call: &LauncherCall) -> Result<Identified, SuiteError>;

    /// Says whether to hide a line that the runner prints, and is called for each. Those about a test that did not fail
    /// are hidden, since most such tests did not run.
    fn hides(&self, line: &str) -> bool;

    /// Reads the runner's verdicts once it has ended. `launched` has the indices of the entries that reached the
    /// launcher.
    fn report(&self, _launched: &[usize], _has_succeeded: bool) -> RunnerReport {
        RunnerReport::default()
    }
}

/// Describes how the runner started a launcher.
pub struct LauncherCall<'a> {
    /// The name of the link by which it was started.
    pub alias: &'a str,
    pub words: &'a [String],
    pub environment: &'a BTreeMap<String, String>,
    pub directory: &'a Path,
    pub pid: u32,
    pub input: &'a File,
}

/// Says what a launcher was started for.
pub enum Identified {
    /// A test, and how to skip it. Its entry needs no directory, environment or invocation yet.
    Test(Box<Test>, SkipResponse),
    /// A command that is to run as it is.
    Other(Vec<String>),
}

/// Says what a launcher does to tell the runner that a test is not run.
#[derive(Clone, Debug, Default)]
pub struct SkipResponse {
    pub output: String,
    pub errors: String,
    pub status: i32,
    pub files: Vec<(PathBuf, String)>,
}

/// Holds the runner's own verdicts.
#[derive(Default)]
pub struct RunnerReport {
    /// By the index of the entry. One that is missing goes by its exit status.
    pub verdicts: HashMap<usize, Verdict>,
    /// The tests that failed before they reached the launcher.
    pub unstarted: Vec<Test>,
}

/// The exit status that meson and automake take for a skip.
pub const SKIP_STATUS: i32 = 77;
/// The reason that a runner's log gives for a test that was skipped.
pub const NOT_CHOSEN: &str = "not chosen by spectrace";

impl SkipResponse {
    /// Skips a test as meson and automake expect. Under TAP the status is no skip, and an empty plan is.
    pub fn by_convention(is_tap: bool) -> Self {
        match is_tap {
            true => Self { output: format!("1..0 # SKIP {NOT_CHOSEN}\n"), ..Self::default() },
            false => Self { output: format!("{NOT_CHOSEN}\n"), status: SKIP_STATUS, ..Self::default() },
        }
    }
}

pub fn unexpected_call(call: &LauncherCall) -> SuiteError {
    SuiteError::not_understood("how the runner started a test", spectrace_model::quoted(call.words))
}
