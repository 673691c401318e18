//! Finds the versions and the suites that a manifest's keys name.

use std::path::{Path, PathBuf};

use spectrace_exec::runners::line_at;
use spectrace_model::{Error, Result, Suite};
use toml::Spanned;

use super::keys::{Cargo, Keys, Texts, listed};
use super::paths::{matching, name_of};
use super::{Release, SubjectTests, Version};
use crate::versions::{Layer, Repository, VersionError};

/// Finds what a manifest names, and points its errors to their lines.
pub struct Reader<'a> {
    pub path: &'a Path,
    pub text: &'a str,
    pub folder: PathBuf,
}

impl Reader<'_> {
    /// Makes a release that is built and tested as the keys say.
    pub fn release(&self, keys: &Keys, version: Version) -> Result<Release> {
        let suites = self.suites(keys)?;
        let cargo_build = suites.iter().find_map(|suite| match suite {
            Suite::Cargo(arguments) => shlex::try_join(arguments.iter().map(String::as_str)).ok(),
            _ => None,
        });
        let build = keys.build.clone().or(cargo_build.map(|arguments| format!("cargo test --no-run {arguments}")));
        let build = build.ok_or_else(|| self.lacks("build command", "build = \"make\""))?;
        Ok(Release::new(self.overlaid(keys, version), SubjectTests::Suites(suites), &build))
    }

    /// Puts the overlay, if there is one, on top of a version.
    pub fn overlaid(&self, keys: &Keys, mut version: Version) -> Version {
        let layer = |overlay| Layer::Overlay { from: self.folder.join(overlay), to: PathBuf::new() };
        version.layers.extend(keys.overlay.as_ref().map(layer));
        version
    }

    /// Finds the one folder, patch or revision that a key names.
    pub fn find_one(&self, keys: &Keys, entry: &Spanned<String>, advice: &str) -> Result<(String, Layer)> {
        let found = <[_; 1]>::try_from(self.find(keys, entry.get_ref(), entry.span().start)?);
        let [found] =
            found.map_err(|_| self.error(entry.span().start, format!("this names several versions\n{advice}")))?;
        Ok(found)
    }

    fn suites(&self, manifest: &Keys) -> Result<Vec<Suite>> {
        let of = |paths: &Option<Texts>, kind: &dyn Fn(PathBuf) -> Suite| -> Vec<Suite> {
            listed(paths.as_ref()).into_iter().map(|path| kind(path.into())).collect()
        };
        let commands = |path: PathBuf| {
            Suite::Commands(Some(self.folder.join(&path)).filter(|beside| beside.exists()).unwrap_or(path))
        };
        let mut suites = [
            of(&manifest.commands, &commands),
            of(&manifest.ctest, &Suite::Ctest),
            of(&manifest.gtest, &Suite::Gtest),
            of(&manifest.catch2, &Suite::Catch2),
            of(&manifest.meson, &Suite::Meson),
        ]
        .concat();
        match manifest.cargo.as_ref().map(|cargo| (cargo.get_ref(), cargo.span().start)) {
            Some((Cargo::Is(true), _)) => suites.push(Suite::Cargo(Vec::new())),
            Some((Cargo::With(arguments), offset)) => suites.push(Suite::Cargo(self.words(arguments, offset)?)),
            _ => {}
        }
        if suites.is_empty() {
            Err(self.lacks("tests", "commands = \"tests.txt\"`, `ctest = \"build\"` or `cargo = true"))
        } else {
            Ok(suites)
        }
    }

    /// Finds the folders or patches that match a glob, or else a revision or a range of them.
    pub fn find(&self, manifest: &Keys, entry: &str, offset: usize) -> Result<Vec<(String, Layer)>> {
        let paths = if self.folder.join(entry).exists() {
            vec![self.folder.join(entry)]
        } else {
            matching(&self.folder, entry)
        };
        let layer = |path: PathBuf| match path.is_dir() {
            true => (name_of(&path), Layer::Folder { from: path, to: PathBuf::new() }),
            false => (name_of(&path.with_extension("")), Layer::Patch(path)),
        };
        if !paths.is_empty() {
            return Ok(paths.into_iter().map(layer).collect());
        }
        let folder = self.folder.join(manifest.repository.clone().unwrap_or_default());
        match commits(&folder, entry) {
            Err(error)
                if matches!(
                    error.cause(),
                    Some(VersionError::NoRepository { .. } | VersionError::UnknownRevision(_))
                ) =>
            {
                let advice = "Give a path from the manifest's folder, or set `repository` to where the commits are.";
                Err(self.error(offset, format!("`{entry}` is no folder, patch or revision\n{advice}")))
            }
            commits => Ok(commits?),
        }
    }

    pub fn words(&self, text: &str, offset: usize) -> Result<Vec<String>> {
        shlex::split(text).ok_or_else(|| self.error(offset, "a quote is not closed\nWrite the words as for a shell."))
    }

    pub fn lacks(&self, what: &str, example: &str) -> Error {
        Error::input(format!("{} names no {what}\nAdd a line such as `{example}`.", self.path.display()))
    }

    pub fn error(&self, offset: usize, message: impl std::fmt::Display) -> Error {
        Error::at_line(self.path, line_at(self.text, offset), message)
    }
}

/// Lists the commits of a revision or a range. Unlike git's, a range has its start. It follows first parents, so that
/// each version comes from the one before.
fn commits(folder: &Path, entry: &str) -> Result<Vec<(String, Layer)>> {
    let repository = Repository::open(folder)?;
    let layer = |id: String| Layer::Commit { repository: repository.clone(), id, indices: None };
    let Some((start, end)) = entry.split_once("..") else {
        return Ok(vec![(entry.into(), layer(repository.commit(entry)?.id))]);
    };
    let (start, end) = (repository.commit(start)?, repository.commit(if end.is_empty() { "HEAD" } else { end })?);
    let later = repository.log(&["--first-parent", "--reverse", &format!("{}..{}", start.id, end.id)])?;
    Ok([start].into_iter().chain(later).map(|commit| (commit.short_id().into(), layer(commit.id))).collect())
}
