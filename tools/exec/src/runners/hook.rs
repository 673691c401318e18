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

/// It lasts for one pass of its runner.
pub trait Hook: Sync {
    /// The runner's command, and the variables that the hook has set on it which tests are not to see.
    fn command(&self, options: &RunnerOptions) -> Result<(process::Command, Vec<String>), SuiteError>;

    /// The variables that the runner sets anew for each test or each run, by the starts of their names.
    fn volatile_variables(&self) -> &[&str];

    fn identify(&self, call: &LauncherCall) -> Result<Identified, SuiteError>;

    /// Sees each line that the runner prints. Those about a test that did not fail are hidden, since most such tests
    /// did not run.
    fn hides(&self, line: &str) -> bool;

    /// `launched` has the indices of the entries that reached the launcher.
    fn report(&self, _launched: &[usize], _has_succeeded: bool) -> RunnerReport {
        RunnerReport::default()
    }
}

/// How the runner started a launcher.
pub struct LauncherCall<'a> {
    /// The name of the link by which it was started.
    pub alias: &'a str,
    pub words: &'a [String],
    pub environment: &'a BTreeMap<String, String>,
    pub directory: &'a Path,
    pub pid: u32,
    pub input: &'a File,
}

pub enum Identified {
    /// Its entry needs no directory, environment or invocation yet.
    Test(Box<Test>, SkipResponse),
    /// A command that is to run as it is.
    Other(Vec<String>),
}

/// What a launcher does to tell the runner that a test is not run.
#[derive(Clone, Debug, Default)]
pub struct SkipResponse {
    pub output: String,
    pub errors: String,
    pub status: i32,
    pub files: Vec<(PathBuf, String)>,
}

/// The runner's own judgement.
#[derive(Default)]
pub struct RunnerReport {
    /// By the index of the entry. One that is missing goes by its exit status.
    pub verdicts: HashMap<usize, Verdict>,
    /// The tests that failed before they reached the launcher.
    pub unstarted: Vec<Test>,
}

/// What meson and automake take for a skip.
pub const SKIP_STATUS: i32 = 77;
pub const NOT_CHOSEN: &str = "not chosen by spectrace";

impl SkipResponse {
    /// For meson and automake. Under TAP the status is no skip, and an empty plan is.
    pub fn by_convention(is_tap: bool) -> Self {
        match is_tap {
            true => Self { output: format!("1..0 # SKIP {NOT_CHOSEN}\n"), ..Self::default() },
            false => Self { output: format!("{NOT_CHOSEN}\n"), status: SKIP_STATUS, ..Self::default() },
        }
    }
}

pub fn strange_call(call: &LauncherCall) -> SuiteError {
    SuiteError::not_understood("how the runner started a test", spectrace_model::quoted(call.words))
}
