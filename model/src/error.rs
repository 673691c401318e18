//! The error that every workflow returns. Its kind decides the exit status.
//!
//! A message says what is wrong and then, after a line break, the next step.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// The result of any step that can fail with an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Any error of the tool, with its kind. `?` makes one from each type that implements [`Classify`].
#[derive(Debug)]
pub struct Error {
    pub kind: ErrorKind,
    cause: Cause,
}

/// Whose fault an error is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The fault is in what the user gave.
    BadInput,
    /// The tool or its surroundings have failed.
    Failure,
    /// A signal has asked for the work to end.
    Interrupted,
    /// Whoever read the output has closed the pipe, as `head` does.
    ClosedPipe,
}

/// An error type that can say whose fault each of its values is.
pub trait Classify: std::error::Error + Send + Sync + 'static {
    fn classify(&self) -> ErrorKind;
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self { kind, cause: message.to_string().into() }
    }

    /// Makes an error about what the user gave.
    pub fn input(message: impl ToString) -> Self {
        Self::new(ErrorKind::BadInput, message)
    }

    /// Makes an error about one line of a file that the user wrote.
    pub fn at_line(path: &Path, line: usize, message: impl fmt::Display) -> Self {
        Self::input(format!("{}:{line}: {message}", path.display()))
    }

    /// Makes the error for a file of results that the user has named.
    pub fn cannot_write(path: &Path, cause: io::Error) -> Self {
        Self::input(format!("cannot write {}: {cause}\nName a file that may be written.", path.display()))
    }

    pub fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    /// Gives the error that this one was made from, for a caller that can recover from that type.
    pub fn cause<E: Classify>(&self) -> Option<&E> {
        self.cause.downcast_ref()
    }
}

impl ErrorKind {
    pub fn bad_input_if(condition: bool) -> Self {
        if condition { Self::BadInput } else { Self::Failure }
    }
}

impl<E: Classify> From<E> for Error {
    fn from(error: E) -> Self {
        Self { kind: error.classify(), cause: error.into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.cause.fmt(formatter)
    }
}

impl std::error::Error for Error {}

impl Classify for io::Error {
    fn classify(&self) -> ErrorKind {
        if self.kind() == io::ErrorKind::BrokenPipe { ErrorKind::ClosedPipe } else { ErrorKind::Failure }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot use {}: {cause}\nCheck the path, its permissions and the free space.", path.display())]
struct FileError {
    path: PathBuf,
    cause: io::Error,
}

impl Classify for FileError {
    fn classify(&self) -> ErrorKind {
        use io::ErrorKind::{FileTooLarge, IsADirectory, NotADirectory, NotFound};
        ErrorKind::bad_input_if(matches!(self.cause.kind(), NotFound | NotADirectory | IsADirectory | FileTooLarge))
    }
}

/// Adds the file's path to an error of input or output.
pub trait AtPath<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> AtPath<T> for Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| FileError { path: path.as_ref().into(), cause: cause.into() }.into())
    }
}
