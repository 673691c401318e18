//! The flags that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, thread};

use clap::Args;
use spectrace_recorder::Options;
use spectrace_runners::Suite;
use spectrace_store::{DEFAULT_FOLDER, Problem, Store, StoreError};

use crate::failure::Usage;

#[derive(Args)]
pub struct StoreFlags {
    /// The folder that holds the recordings
    #[arg(long = "store", value_name = "DIR", default_value = DEFAULT_FOLDER)]
    folder: PathBuf,
}

impl StoreFlags {
    pub fn open(&self) -> Result<Store, StoreError> {
        Store::open(&self.folder)
    }

    pub fn open_or_create(&self) -> Result<Store, StoreError> {
        Store::open_or_create(&self.folder)
    }
}

#[derive(Args)]
pub struct SuiteFlags {
    /// A file with one shell command a line, each a test. May be repeated [default: the suites last recorded]
    #[arg(long, value_name = "FILE")]
    commands: Vec<PathBuf>,
}

impl SuiteFlags {
    /// The suites that were given, or else those that the store remembers for the recording.
    pub fn resolve(&self, store: &StoreFlags, recording: &str) -> anyhow::Result<Vec<Suite>> {
        if !self.commands.is_empty() {
            // A path relative to the project still works when the store is restored in another checkout.
            let root = env::current_dir().unwrap_or_default();
            let suite = |path: &PathBuf| Suite::Commands(path.strip_prefix(&root).unwrap_or(path).into());
            return Ok(self.commands.iter().map(suite).collect());
        }
        match store.open().and_then(|store| store.remembered_suites(recording)) {
            Err(StoreError { problem: Problem::Missing | Problem::NoRecordings, .. }) => {
                let message = "no suite was given, and none has been recorded\n\
                               Name the tests with --commands FILE, which has one shell command a line.";
                Err(Usage(message.into()).into())
            }
            remembered => Ok(remembered?),
        }
    }
}

#[derive(Args)]
pub struct RunFlags {
    /// How many tests run at once [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = parse_jobs, allow_negative_numbers = true)]
    jobs: Option<NonZeroUsize>,
    /// How long a test may take before all its processes are killed
    #[arg(long, value_name = "SECONDS", default_value = "600")]
    #[arg(value_parser = parse_seconds, allow_negative_numbers = true)]
    timeout: Duration,
}

impl RunFlags {
    pub fn options(&self) -> Options {
        let jobs = self.jobs.or_else(|| thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
        Options { jobs, timeout: self.timeout }
    }
}

fn parse_jobs(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "give a whole number, 1 or more")
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a number of seconds above 0, such as 30 or 0.5")
}
