use std::io;
use std::path::PathBuf;

use crate::runners::SuiteError;
use spectrace_store::StoreError;
use spectrace_toolchain::image::ImageError;

#[derive(Debug, thiserror::Error)]
pub enum RecorderError {
    #[error(
        "no test ran code with probes\n\
         The first test runs `{program}`. Check that it exists, and build it with CC=spectrace-cc."
    )]
    NoProbes { program: String },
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
    #[error("cannot write {}: {cause}\nName a file that may be written.", path.display())]
    Report { path: PathBuf, cause: io::Error },
    #[error("cannot run a test: {0}\nCheck the limits that `ulimit -a` shows, or use fewer --jobs.")]
    Resources(io::Error),
    #[error(transparent)]
    Image(#[from] ImageError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Suite(#[from] SuiteError),
}

impl RecorderError {
    /// Whether the fault is in what the user gave, and not in the surroundings.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::NoProbes { .. } | Self::CannotStart { .. } | Self::TooLong { .. } | Self::Report { .. } => true,
            Self::LockLimit(_) | Self::FileSizeLimit(_) | Self::NoScratch { .. } | Self::Resources(_) => false,
            Self::Image(error) => error.is_bad_input(),
            Self::Suite(error) => error.is_bad_input(),
            Self::Store(error) => error.is_bad_input(),
        }
    }
}
