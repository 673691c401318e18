//! Says how tests are to run.

use std::num::NonZeroUsize;
use std::time::Duration;

use crate::runners::{Runner, Test};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// The default of [`RunOptions::trace_limit`].
pub const DEFAULT_TRACE_LIMIT: u64 = 256 << 20;

/// Says how tests are to run.
#[derive(Clone, Copy, Debug)]
pub struct RunOptions {
    /// How many tests run at once. Without it, no more do than their own runner would start.
    pub jobs: Option<NonZeroUsize>,
    /// The limit for each test. Without it, a runner times its own tests, and the others have ten minutes.
    pub timeout: Option<Duration>,
    /// How many more times a failing test may try to pass.
    pub retries: u32,
    pub watches_files: bool,
    /// Whether tests may be forked from a program that has started, in place of being executed.
    pub forks: bool,
    /// How many bytes of one run's compressed trace may be stored.
    pub trace_limit: u64,
    pub limits: Option<ResourceLimits>,
}

/// Limits a test whose input nobody has looked at, in bytes. Such a test also dumps no core.
#[derive(Clone, Copy, Debug)]
pub struct ResourceLimits {
    /// Of each process's heap and other private data.
    pub memory: Option<u64>,
    /// Of each file, and of the two streams together. A test that writes more ends as if by `SIGXFSZ`.
    pub output: u64,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            jobs: None,
            timeout: None,
            retries: 0,
            watches_files: true,
            forks: true,
            trace_limit: DEFAULT_TRACE_LIMIT,
            limits: None,
        }
    }
}

impl RunOptions {
    pub(crate) fn timeout_for(&self, test: &Test) -> Duration {
        let by_default = matches!(test.entry.runner, Runner::Shell | Runner::Binary).then_some(DEFAULT_TIMEOUT);
        self.timeout.or(test.timeout).or(by_default).unwrap_or(Duration::MAX)
    }
}
