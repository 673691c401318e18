//! Says why a suite cannot be listed or run.

use std::io;
use std::path::PathBuf;

use spectrace_model::{Classify, ErrorKind};

/// A suite cannot be listed or run. Each message names the next step.
#[derive(Debug, thiserror::Error)]
pub enum SuiteError {
    #[error("cannot read {}: {cause}\nGive --commands a file with one shell command a line.", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is not UTF-8 text\nSave it as UTF-8, with one shell command a line.", .0.display())]
    NotText(PathBuf),
    #[error("{} has no commands\nWrite one shell command a line, one for each test.", .0.display())]
    Empty(PathBuf),
    #[error("{}:{line} ends with a backslash\nEach line is a test: put the whole command on one.", path.display())]
    Continued { path: PathBuf, line: usize },
    #[error("{} has no {file}\nName the build folder of a configured project that has tests.", folder.display())]
    NotBuildFolder { folder: PathBuf, file: &'static str },
    #[error("cannot read {}: {cause}\nBuild the tests first, and check the path.", path.display())]
    NoBinary { path: PathBuf, cause: io::Error },
    #[error("{} is not a {framework} binary\nName the test executable itself, or use --commands.", path.display())]
    OtherBinary { path: PathBuf, framework: &'static str },
    #[error("cannot start {program}: {cause}\nCheck that it is installed and may be executed.")]
    CannotStart { program: String, cause: io::Error },
    #[error("`{command}` failed{evidence}\nMake that command work, and run again.")]
    ToolFailed { command: String, evidence: String },
    #[error("cannot understand {what}: {cause}\nList the tests in a file for --commands instead.")]
    NotUnderstood { what: String, cause: String },
    #[error("`{0}` has no tests\nCheck that they are built and enabled.")]
    NoTests(String),
    #[error("cannot enter {}: {cause}\nGive the test command again, from the folder in which it runs.", path.display())]
    NoDirectory { path: PathBuf, cause: io::Error },
    #[error(
        "cannot keep the launcher in {}: {cause}\nSet TMPDIR to a folder whose files may be written and executed.",
        parent.display()
    )]
    NoFolder { parent: PathBuf, cause: io::Error },
    #[error(transparent)]
    Toolchain(#[from] spectrace_toolchain::ToolchainError),
}

impl SuiteError {
    pub(crate) fn not_understood(what: impl Into<String>, cause: impl ToString) -> Self {
        Self::NotUnderstood { what: what.into(), cause: cause.to_string() }
    }
}

impl Classify for SuiteError {
    fn classify(&self) -> ErrorKind {
        ErrorKind::bad_input_if(!matches!(self, Self::NoFolder { .. } | Self::Toolchain(_)))
    }
}
