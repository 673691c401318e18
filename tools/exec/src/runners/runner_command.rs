//! Holds a user's test command, for a runner for which spectrace has a hook.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process;
use std::sync::{Mutex, PoisonError};

use globset::GlobSet;
use spectrace_model::quoted;

use crate::runners::ctest_listing::CtestListing;
use crate::runners::tool;

/// Says what starts a test and judges it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Runner {
    /// A line of a commands file.
    #[default]
    Shell,
    /// A GoogleTest or Catch2 binary that was named by itself.
    Binary,
    /// A command whose tests spectrace cannot see, and which is one test.
    Unknown,
    Ctest,
    Meson,
    Cargo,
    Nextest,
    Automake,
}

/// Names a runner that has a hook, with what the hook must know of the project before the runner starts.
#[derive(Debug)]
pub enum RunnerSetup {
    Ctest(CtestListing),
    Meson,
    Cargo,
    Nextest,
    /// Its tests are named by their paths from `top_folder`.
    Automake {
        top_folder: PathBuf,
    },
}

impl RunnerSetup {
    pub fn runner(&self) -> Runner {
        match self {
            Self::Ctest(_) => Runner::Ctest,
            Self::Meson => Runner::Meson,
            Self::Cargo => Runner::Cargo,
            Self::Nextest => Runner::Nextest,
            Self::Automake { .. } => Runner::Automake,
        }
    }
}

/// Holds a command that starts a known runner.
#[derive(Debug)]
pub struct RunnerCommand {
    /// The index among the suites that were given together.
    pub suite: usize,
    pub(crate) setup: RunnerSetup,
    pub(crate) words: Vec<String>,
    /// Where the command runs. It is absolute.
    pub(crate) directory: PathBuf,
    /// What stands for cargo, to build with probes.
    pub(crate) cargo: Vec<String>,
    /// The names of the tests that are not split into cases.
    pub(crate) whole: GlobSet,
    /// The indices of the entries, for a runner that does not number them.
    pub(super) numbers: Mutex<HashMap<String, usize>>,
}

/// Says what spectrace asks of a runner, besides the user's own flags.
#[derive(Clone, Copy, Debug, Default)]
pub struct RunnerOptions {
    pub jobs: Option<NonZeroUsize>,
    /// The user has given spectrace a timeout, which replaces the runner's.
    pub overrides_timeout: bool,
    /// A failure is not to keep other tests from running.
    pub keeps_going: bool,
    /// No test is split into its cases.
    pub keeps_whole: bool,
    /// The tests are only listed, so none may run.
    pub is_dry_run: bool,
}

impl RunnerCommand {
    /// Gives the command as text, for messages.
    pub fn label(&self) -> String {
        quoted(&self.words)
    }

    /// Says whether all its tests must be known before the first one starts.
    pub fn needs_dry_run(&self) -> bool {
        match &self.setup {
            RunnerSetup::Ctest(listing) => listing.needs_dry_run(),
            RunnerSetup::Nextest => !self.whole.is_empty(),
            _ => false,
        }
    }

    pub(crate) fn command(&self, words: &[String]) -> process::Command {
        tool::command(words, &self.directory)
    }

    /// Gives an entry its index, for a runner that does not number them. The same key has the same number in every
    /// pass.
    pub(crate) fn number(&self, key: &str) -> usize {
        let mut numbers = self.numbers.lock().unwrap_or_else(PoisonError::into_inner);
        let next = numbers.len();
        *numbers.entry(key.into()).or_insert(next)
    }
}
