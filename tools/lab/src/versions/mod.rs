//! Lays out the versions of a project in folders of their own, and builds them. The originals are only ever read.

mod builder;
mod checkout;
mod edits;
mod parallel;
mod repository;
mod source;
mod tree;
mod trees;

use std::io;
use std::path::{Path, PathBuf};

pub use builder::{Builder, end_of_log};
pub use edits::{Edits, Hunk, edited};
pub use parallel::in_parallel;
pub use repository::{Commit, Repository, forget_callers_repository};
pub use source::Layer;
pub use tree::{copy_tree, remove_folder, tree_digest};
pub use trees::{FileChange, TreeEntry};

#[derive(Debug, thiserror::Error)]
pub enum VersionError {
    #[error("cannot use {}: {cause}\nCheck the path, its permissions and the free space.", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("cannot start {program}: {cause}\nCheck that it is installed.")]
    CannotStart { program: &'static str, cause: io::Error },
    #[error("{} is not in a git repository: {cause}\nName a folder that git tracks.", path.display())]
    NoRepository { path: PathBuf, cause: String },
    #[error("the repository has no revision `{0}`\nName a commit, a tag or a branch that `git log` shows.")]
    UnknownRevision(String),
    #[error(
        "the submodule {} is needed at commit {commit:.10}, which this clone does not have\n\
         Run `git submodule update --init --recursive` at a version that has it, or leave it empty with \
         `git config submodule.{name}.update none`.",
        path.display()
    )]
    MissingSubmodule { path: PathBuf, commit: String, name: String },
    #[error("`git {command}` failed: {cause}\nCheck the repository with `git fsck`.")]
    Git { command: String, cause: String },
    #[error("{} does not apply: {cause}\nMake it again with `git diff` or `diff -u`.", patch.display())]
    Patch { patch: PathBuf, cause: String },
    #[error("interrupted")]
    Interrupted,
}

impl VersionError {
    /// Whether the fault is in what the user gave, and not in the surroundings.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::NoRepository { .. }
            | Self::UnknownRevision(_)
            | Self::MissingSubmodule { .. }
            | Self::Patch { .. } => true,
            Self::File { cause, .. } => {
                use io::ErrorKind::{FileTooLarge, IsADirectory, NotADirectory, NotFound};
                matches!(cause.kind(), NotFound | NotADirectory | IsADirectory | FileTooLarge)
            }
            Self::CannotStart { .. } | Self::Git { .. } | Self::Interrupted => false,
        }
    }
}

/// Names the file in an error.
pub trait At<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T, VersionError>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T, VersionError> {
        self.map_err(|cause| VersionError::File { path: path.as_ref().into(), cause: cause.into() })
    }
}

/// Ends the work in hand once a signal has asked for that.
pub fn check_interrupt() -> Result<(), VersionError> {
    if spectrace_exec::recorder::interrupt::was_caught() { Err(VersionError::Interrupted) } else { Ok(()) }
}
