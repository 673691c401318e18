//! What a search is asked to do, and how it builds.

use std::env;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use spectrace_model::run::Verdict;
use spectrace_model::{Error, Mode, Result, Suite};
use spectrace_store::{Store, StoreError, StoreProblem};
use spectrace_toolchain::{Sysroot, cache_folder};

/// A build that was made under other values of these is not reused.
const BUILD_VARIABLES: &str =
    "PATH CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS RUSTFLAGS RUSTUP_TOOLCHAIN SPECTRACE_PROBES";

/// How versions are built.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct BuildRecipe {
    /// A shell command.
    pub command: String,
    /// Where it and the tests run, from the repository's root.
    pub folder: PathBuf,
    /// With a mode, every compiler that the command finds adds such probes.
    pub probes: Option<Mode>,
    /// Each build starts from the last one's files.
    pub is_incremental: bool,
}

/// What builds depend on besides their recipe, and where they are kept.
pub struct BuildEnvironment<'a> {
    pub cache: PathBuf,
    /// Stands for the compilers and their settings, which builds depend on.
    pub toolchain: String,
    pub discards_builds: bool,
    /// Is told what is being done.
    pub progress: &'a dyn Fn(String),
}

/// The tests whose faults are sought.
pub enum BisectTests {
    /// Shell commands.
    Commands(Vec<String>),
    /// Those of the suites' tests that have these names.
    Named(Vec<Suite>, Vec<String>),
}

/// What to search for, and between which revisions.
pub struct BisectOptions {
    pub good: String,
    pub bad: String,
    pub recipe: BuildRecipe,
    pub tests: BisectTests,
    /// A test is correct if it passes, whatever it prints.
    pub trusts_verdicts: bool,
    pub is_binary: bool,
    pub repeat: NonZeroUsize,
    pub timeout: Option<Duration>,
    /// The most versions that narrowing one delta may try.
    pub narrowing_limit: usize,
}

impl<'a> BuildEnvironment<'a> {
    /// Describes the compilers and the variables of this process.
    pub fn current(discards_builds: bool, progress: &'a dyn Fn(String)) -> Result<Self> {
        let variables: Vec<_> = BUILD_VARIABLES.split(' ').map(env::var_os).collect();
        let toolchain = format!("{:?}", (Sysroot::unpack()?.plugin(), variables));
        Ok(Self { cache: cache_folder(), toolchain, discards_builds, progress })
    }
}

impl BisectTests {
    /// Gives the tests that failed in a recording.
    pub fn failing(store: &Path, recording: &str) -> Result<BisectTests> {
        let none = || Error::input("no test was given, and the store has none that failed\nName one with --test CMD.");
        let store = match Store::open(store) {
            Err(StoreError { problem: StoreProblem::Missing, .. }) => return Err(none()),
            store => store?,
        };
        let failed = store.recording(recording)?.tests()?.into_iter().filter(|test| test.verdict == Verdict::Failed);
        let names: Vec<String> = failed.map(|test| test.name).collect();
        let mut suites = store.remembered_suites(recording)?;
        for suite in &mut suites {
            // An earlier version's file may lack the test.
            if let Suite::Commands(path) = suite {
                *path = std::path::absolute(&path)?;
            }
        }
        if names.is_empty() { Err(none()) } else { Ok(BisectTests::Named(suites, names)) }
    }
}
