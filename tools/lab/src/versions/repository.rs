//! Reads a git repository. Nothing here writes to its work tree, index, references or objects.

use std::ffi::OsStr;
use std::fs;
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde::Serialize;
use spectrace_exec::interrupt;
use spectrace_model::{AtPath, Result};

use crate::versions::VersionError;

/// A git repository, which is reached through the `git` program.
#[derive(Clone, Debug)]
pub struct Repository {
    /// The top of the work tree.
    pub root: PathBuf,
    pub git_folder: PathBuf,
    /// Where new objects go, and the repository's own.
    objects: Option<[PathBuf; 2]>,
}

/// What `git log` says of one commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Commit {
    pub id: String,
    #[serde(skip)]
    pub parents: Vec<String>,
    #[serde(skip)]
    pub tree: String,
    pub author: String,
    pub date: String,
    pub subject: String,
}

impl Commit {
    pub fn short_id(&self) -> &str {
        &self.id[..10]
    }
}

/// Removes the variables that a git hook runs with, which would lead any git in a build or a test to the user's index.
///
/// # Safety
/// No other thread may be running.
pub unsafe fn forget_callers_repository() {
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"] {
        // SAFETY: the caller vouches for it.
        unsafe { std::env::remove_var(name) };
    }
}

impl Repository {
    /// Opens the repository that `folder` is in.
    pub fn open(folder: &Path) -> Result<Self> {
        let anywhere = Self::at(folder.into(), PathBuf::new());
        let find = |flag| match anywhere.path(&["rev-parse", flag]) {
            Err(ref error) if let Some(VersionError::Git { cause, .. }) = error.cause() => {
                Err(VersionError::NoRepository { path: folder.into(), cause: cause.clone() }.into())
            }
            path => path,
        };
        Ok(Self::at(find("--show-toplevel")?, find("--absolute-git-dir")?))
    }

    pub(crate) fn at(root: PathBuf, git_folder: PathBuf) -> Self {
        Self { root, git_folder, objects: None }
    }

    /// Lets trees be made, whose objects go to `folder`.
    pub(crate) fn with_own_objects(self, folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).at(folder)?;
        let shared = self.path(&["rev-parse", "--path-format=absolute", "--git-path", "objects"])?;
        Ok(Self { objects: Some([folder.into(), shared]), ..self })
    }

    pub(crate) fn is_shallow(&self) -> Result<bool> {
        Ok(self.text(&["rev-parse", "--is-shallow-repository"])?.trim() == "true")
    }

    /// Says whether one commit leads to another. A commit is its own ancestor.
    pub(crate) fn is_ancestor(&self, earlier: &str, later: &str) -> Result<bool> {
        Ok(self.log(&["-1", earlier, "--not", later])?.is_empty())
    }

    pub(crate) fn commit(&self, revision: &str) -> Result<Commit> {
        let id = match self.text(&["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]) {
            Err(error) if matches!(error.cause(), Some(VersionError::Git { .. })) => {
                Err(VersionError::UnknownRevision(revision.into()).into())
            }
            id => id,
        };
        Ok(self.log(&["-1", id?.trim()])?.pop().ok_or_else(|| VersionError::UnknownRevision(revision.into()))?)
    }

    /// Lists the commits that `arguments` choose, as for `git log`.
    pub(crate) fn log(&self, arguments: &[&str]) -> Result<Vec<Commit>> {
        let start = ["log", "-z", "--no-show-signature", "--format=%H%n%P%n%T%n%an%n%as%n%s"];
        let commit = |record: &str| {
            let mut fields = record.split('\n').map(String::from);
            let id = fields.next()?;
            let parents = fields.next()?.split_whitespace().map(String::from).collect();
            Some(Commit {
                id,
                parents,
                tree: fields.next()?,
                author: fields.next()?,
                date: fields.next()?,
                subject: fields.next()?,
            })
        };
        Ok(self.text(&[&start, arguments, &["--"]].concat())?.split('\0').filter_map(commit).collect())
    }

    /// Gives the one path that a git command prints, which can end in white space itself.
    pub(crate) fn path(&self, arguments: &[&str]) -> Result<PathBuf> {
        let line = self.bytes(arguments)?;
        Ok(OsStr::from_bytes(line.strip_suffix(b"\n").unwrap_or(&line)).into())
    }

    pub(crate) fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(arguments)?).into())
    }

    /// Runs a git command that only reads, and gives what it prints.
    pub(crate) fn bytes(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        run_git(self.git(), arguments)
    }

    /// Runs a git command with another index than the user's and with `input` to read, and gives what it prints.
    pub(crate) fn with_index(&self, index: &Path, arguments: &[&str], input: &[u8]) -> Result<String> {
        assert!(self.objects.is_some(), "new objects would go to the user's repository");
        let mut file = tempfile::tempfile().at(index)?;
        file.write_all(input).and_then(|()| file.rewind()).at(index)?;
        let mut git = self.git();
        git.env("GIT_INDEX_FILE", index).stdin(file);
        Ok(String::from_utf8_lossy(run_git(git, arguments)?.trim_ascii_end()).into())
    }

    pub(crate) fn git(&self) -> Command {
        let mut git = Command::new("git");
        git.arg("--no-optional-locks").current_dir(&self.root).stdin(Stdio::null());
        for setting in ["sparseCheckout=false", "splitIndex=false", "fsmonitor=false", "hooksPath=/dev/null"] {
            git.args(["-c", &format!("core.{setting}")]);
        }
        if let Some([own, shared]) = &self.objects {
            git.env("GIT_OBJECT_DIRECTORY", own).env("GIT_ALTERNATE_OBJECT_DIRECTORIES", as_list_entry(shared));
        }
        git
    }
}

/// Quotes a path as C would, which git accepts in a list whose entries are separated by colons.
fn as_list_entry(path: &Path) -> String {
    let escaped: String = path.as_os_str().as_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
    format!("\"{escaped}\"")
}

pub(crate) fn run_git(mut git: Command, arguments: &[&str]) -> Result<Vec<u8>> {
    let output = git.args(arguments).output().map_err(|cause| VersionError::CannotStart { program: "git", cause })?;
    interrupt::check()?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(VersionError::Git { command: arguments.join(" "), cause: first_error_line(&output) }.into()),
    }
}

pub(crate) fn first_error_line(output: &Output) -> String {
    let text = String::from_utf8_lossy(&output.stderr);
    text.lines().next().unwrap_or_default().trim_start_matches("fatal: ").trim_start_matches("error: ").into()
}
