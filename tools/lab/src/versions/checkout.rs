//! Lays out the files of a commit, with those of its submodules.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use spectrace_model::run::Digest;
use spectrace_model::{AtPath, Result};
use walkdir::WalkDir;

use crate::versions::repository::run_git;
use crate::versions::{Repository, VersionError, remove_folder};

/// A submodule's path and its commit.
type Gitlink = (PathBuf, String);

impl Repository {
    /// Makes `folder` hold a commit's files. `indices` is a folder that remembers what it held, so that the files which
    /// stay the same keep their times. Files that git does not track stay too.
    pub(crate) fn check_out(&self, id: &str, folder: &Path, indices: &Path) -> Result<()> {
        self.check_out_part(self, id, folder, indices)
    }

    /// `part` is this repository, or one of its submodules at any depth.
    fn check_out_part(&self, part: &Self, id: &str, folder: &Path, indices: &Path) -> Result<()> {
        [folder, indices].into_iter().try_for_each(|folder| fs::create_dir_all(folder).at(folder))?;
        let in_folder = |arguments: &[&str]| {
            let mut git = part.git();
            git.current_dir(folder).env("GIT_DIR", &part.git_folder).env("GIT_WORK_TREE", folder);
            git.env("GIT_INDEX_FILE", indices.join(Digest::of(folder.as_os_str().as_bytes()).to_string()));
            // The folder may be a copy.
            git.args(["-c", "core.checkStat=minimal", "-c", "core.trustctime=false"]);
            run_git(git, arguments)
        };
        let wanted = gitlinks(&in_folder(&["ls-tree", "-r", "-z", id])?, 2);
        // Git leaves the files of a submodule that has moved or gone.
        for (path, _) in gitlinks(&in_folder(&["ls-files", "--stage", "-z"])?, 1) {
            if wanted.iter().all(|(kept, _)| *kept != path) {
                remove_folder(&folder.join(path))?;
            }
        }
        in_folder(&["read-tree", "--reset", "-u", "--no-recurse-submodules", id])?;
        for (path, commit) in wanted {
            if let Some(holder) = self.repository_with(&commit, &part.root.join(&path))? {
                self.check_out_part(&holder, &commit, &folder.join(path), indices)?;
                continue;
            }
            let name = part.submodule_name(id, &path);
            if !self.is_left_out(&name) {
                return Err(VersionError::MissingSubmodule { path, commit, name }.into());
            }
            // An earlier version may have filled it.
            remove_contents(&folder.join(path))?;
        }
        Ok(())
    }

    /// Finds a repository that has a submodule's commit. An id names its content, so any that has it will do.
    fn repository_with(&self, commit: &str, usual_place: &Path) -> Result<Option<Self>> {
        let has_commit = |candidate: &Self| candidate.without_work_tree(&["cat-file", "-e", commit]).is_ok();
        if let Some(usual) = checked_out_at(usual_place).filter(has_commit) {
            return Ok(Some(usual));
        }
        Ok(self.submodules()?.into_iter().find(has_commit))
    }

    /// Lists the submodules at any depth: those in today's work tree, and those that git keeps after they are removed.
    fn submodules(&self) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        // Each linked work tree has its own.
        let common = self.path(&["rev-parse", "--path-format=absolute", "--git-common-dir"])?;
        for modules in [self.git_folder.join("modules"), common.join("modules")] {
            let is_git_folder = |path: &Path| path.join("HEAD").is_file() && path.join("objects").is_dir();
            let folders = WalkDir::new(modules).into_iter().filter_entry(|entry| {
                entry.file_name() == "modules" || !entry.path().parent().is_some_and(is_git_folder)
            });
            let git_folders = folders.flatten().map(|entry| entry.into_path()).filter(|path| is_git_folder(path));
            found.extend(git_folders.map(|git_folder| Self::at(git_folder.clone(), git_folder)));
        }
        for (path, _) in gitlinks(&self.bytes(&["ls-files", "--stage", "-z"])?, 1) {
            if let Some(submodule) = checked_out_at(&self.root.join(path)) {
                found.extend(submodule.submodules()?);
                found.push(submodule);
            }
        }
        Ok(found)
    }

    /// Gives the name that a commit's `.gitmodules` has for a path. Git's default name is the path.
    fn submodule_name(&self, id: &str, path: &Path) -> String {
        let blob = format!("--blob={id}:.gitmodules");
        let listing = self.without_work_tree(&["config", "-z", &blob, "--list"]).unwrap_or_default();
        let ending = format!(".path\n{}", path.display());
        let listing = String::from_utf8_lossy(&listing);
        let name = listing.split('\0').find_map(|entry| entry.strip_prefix("submodule.")?.strip_suffix(&ending));
        name.map_or_else(|| path.display().to_string(), Into::into)
    }

    /// Says whether the user has told git never to check out this submodule.
    fn is_left_out(&self, name: &str) -> bool {
        self.text(&["config", "--get", &format!("submodule.{name}.update")]).is_ok_and(|value| value.trim() == "none")
    }

    /// Runs a git command that needs only objects. The settings of a removed submodule name a work tree that is gone.
    fn without_work_tree(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let mut git = self.git();
        git.env("GIT_DIR", &self.git_folder).env("GIT_WORK_TREE", &self.root);
        run_git(git, arguments)
    }
}

fn checked_out_at(folder: &Path) -> Option<Repository> {
    let is_root = |found: &Repository| folder.canonicalize().is_ok_and(|folder| folder == found.root);
    folder.join(".git").exists().then(|| Repository::open(folder).ok().filter(is_root))?
}

/// Reads entries of the form `MODE WORD WORD<tab>PATH`. The commit is the word at `position`.
fn gitlinks(listing: &[u8], position: usize) -> Vec<Gitlink> {
    let gitlink = |entry: &[u8]| {
        let (words, path) = entry.split_at(entry.iter().position(|&byte| byte == b'\t')?);
        let commit = str::from_utf8(words).ok()?.split(' ').nth(position)?;
        Some((OsStr::from_bytes(&path[1..]).into(), commit.into()))
    };
    listing.split(|&byte| byte == 0).filter(|entry| entry.starts_with(b"160000 ")).filter_map(gitlink).collect()
}

fn remove_contents(folder: &Path) -> Result<()> {
    remove_folder(folder)?;
    fs::create_dir_all(folder).at(folder)
}
