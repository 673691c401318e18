//! Lays out the versions of a project in folders of their own, and builds them. The originals are only ever read.

mod builder;
mod checkout;
mod edits;
mod folders;
mod git_trees;
mod layer;
mod repository;
pub(crate) mod rust_tests;
mod test_code;

use std::io;
use std::path::PathBuf;

use spectrace_model::{Classify, ErrorKind};

pub(crate) use builder::{Builder, HEADER_VARIABLE, OrProblem, failure_line};
pub(crate) use edits::{Edits, Hunk, edited, read_if_any};
pub(crate) use folders::{copy_tree, remove_folder, tree_digest};
pub(crate) use git_trees::{FileChange, TreeEntry};
pub(crate) use layer::{Layer, lay_out};
pub use repository::{Commit, Repository, forget_callers_repository};
pub(crate) use test_code::TestCode;

/// Why a version cannot be read or laid out.
#[derive(Debug, thiserror::Error)]
pub enum VersionError {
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
}

impl Classify for VersionError {
    fn classify(&self) -> ErrorKind {
        ErrorKind::bad_input_if(!matches!(self, Self::CannotStart { .. } | Self::Git { .. }))
    }
}
