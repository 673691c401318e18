//! Says why tests cannot be run or recorded.

use std::io;
use std::path::PathBuf;

use spectrace_model::{Classify, ErrorKind};

use crate::runners::Test;

/// Tests cannot be run or recorded. Each message names the next step.
#[derive(Debug, thiserror::Error)]
pub enum RecorderError {
    #[error(
        "no test ran code with probes\n\
         The first test runs `{program}`. Check that it exists, and build it with CC=spectrace-cc."
    )]
    NoProbes { program: String },
    #[error("no test ran code with probes\nThe program of `{test}` does not exist. Build it with CC=spectrace-cc.")]
    NotBuilt { test: String },
    #[error("cannot start `{program}`: {cause}\nName a program after `--`, such as `-- ./app ARGS`.")]
    CannotStart { program: String, cause: io::Error },
    #[error("the test `{start}...` is longer than Linux allows a command to be\nMove its arguments into a file.")]
    TooLong { start: String },
    #[error(
        "the hard limit on file locks is {0}, and spectrace reaches a test's probes through that limit\n\
         Lift it: `ulimit -Hx unlimited` as root, `LimitLOCKS=infinity` in systemd, or `--ulimit locks=-1` in Docker."
    )]
    LockLimit(u64),
    #[error(
        "the limit on file size is {0} bytes, and probes write to a larger, sparse file in memory\n\
         Lift it with `ulimit -f unlimited`."
    )]
    FileSizeLimit(u64),
    #[error("cannot make a folder in {}: {cause}\nSet TMPDIR to a folder that may be written.", parent.display())]
    NoScratch { parent: PathBuf, cause: io::Error },
    #[error("cannot run a test: {0}\nCheck the limits that `ulimit -a` shows, or use fewer --jobs.")]
    Resources(io::Error),
}

impl RecorderError {
    /// Says that no test ran code with probes, with the `first` of them as the example.
    pub(super) fn no_probes(first: &Test) -> Self {
        match first.command.is_missing() {
            true => Self::NotBuilt { test: first.name.clone() },
            false => Self::NoProbes { program: first.command.program().into() },
        }
    }
}

impl Classify for RecorderError {
    fn classify(&self) -> ErrorKind {
        ErrorKind::bad_input_if(matches!(
            self,
            Self::NoProbes { .. } | Self::NotBuilt { .. } | Self::CannotStart { .. } | Self::TooLong { .. }
        ))
    }
}
