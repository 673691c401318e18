//! How tests are to run.

use std::num::NonZeroUsize;
use std::str::FromStr;
use std::time::Duration;

use spectrace_runners::{Entry, Test};
use xxhash_rust::xxh3::xxh3_64;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Without it, no more tests run at once than their own runner would start.
    pub jobs: Option<NonZeroUsize>,
    /// For each test. Without it, a test has its own or ten minutes.
    pub timeout: Option<Duration>,
    /// How many more times a failing test may try to pass.
    pub retries: u32,
    pub watches_files: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { jobs: None, timeout: None, retries: 0, watches_files: true }
    }
}

impl Options {
    pub(crate) fn timeout_for(&self, entry: &Entry) -> Duration {
        self.timeout.or(entry.timeout).unwrap_or(DEFAULT_TIMEOUT)
    }
}

/// One of several parts of a suite, written `K/N` with K from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: u64,
    count: u64,
}

impl Shard {
    /// Depends on the name alone, so machines agree even when their stores or selections differ.
    pub fn contains(self, test: &Test) -> bool {
        xxh3_64(test.name.as_bytes()) % self.count + 1 == self.number
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = || {
            let (number, count) = text.split_once('/')?;
            Some(Self { number: number.trim().parse().ok()?, count: count.trim().parse().ok()? })
        };
        shard()
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or("give K/N with K from 1 to N, such as 2/4")
    }
}
