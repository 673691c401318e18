//! Reads a subject from its `study.toml`.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use spectrace_exec::inputs::InputSettings;
use spectrace_exec::runners::{line_at, read_user_text};
use spectrace_model::{AtPath, Error, Result, Suite};
use toml::Spanned;

use super::paths::{matching, name_of};
use super::{Release, Subject, SubjectTests, Version};
use crate::versions::{Layer, Repository, VersionError};

/// The manifest's file name.
pub const FILE: &str = "study.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Manifest {
    original: Option<Spanned<String>>,
    history: Option<Spanned<Texts>>,
    faults: Option<Spanned<Texts>>,
    repository: Option<PathBuf>,
    overlay: Option<PathBuf>,
    build: Option<String>,
    cflags: Option<Spanned<Texts>>,
    commands: Option<Texts>,
    ctest: Option<Texts>,
    meson: Option<Texts>,
    gtest: Option<Texts>,
    catch2: Option<Texts>,
    cargo: Option<Spanned<Cargo>>,
    inputs: Option<Texts>,
    ignore: Option<Texts>,
    #[serde(alias = "ignore_env")]
    ignore_env: Option<Texts>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "this must be text in quotes, or a list of such")]
enum Texts {
    One(String),
    Many(Vec<String>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "this must be true, or cargo's arguments in quotes")]
enum Cargo {
    Is(bool),
    With(String),
}

fn listed(texts: Option<&Texts>) -> Vec<String> {
    match texts {
        None => Vec::new(),
        Some(Texts::One(text)) => vec![text.clone()],
        Some(Texts::Many(texts)) => texts.clone(),
    }
}

struct Reader<'a> {
    path: &'a Path,
    text: &'a str,
    folder: PathBuf,
}

pub fn read(path: &Path) -> Result<Subject> {
    let unreadable = |cause| Error::input(format!("cannot read {}: {cause}\nSave it as UTF-8 text.", path.display()));
    let text = &read_user_text(path).map_err(unreadable)?;
    let folder = path.canonicalize().at(path)?.parent().map(Path::to_owned).unwrap_or_default();
    let reader = Reader { path, text, folder };
    let manifest: Manifest = toml::from_str(text).map_err(|error| {
        let message = error.message().replace("unknown field", "there is no key");
        let (what, keys) = message.split_once(", expected one of ").unzip();
        let advice = keys.map_or("Write one setting a line, such as `build = \"make\"`.".into(), |keys| {
            format!("The keys are {keys}.")
        });
        reader.error(error.span().map_or(0, |span| span.start), format!("{}\n{advice}", what.unwrap_or(&message)))
    })?;
    reader.subject(&manifest)
}

impl Reader<'_> {
    fn subject(&self, manifest: &Manifest) -> Result<Subject> {
        let suites = self.suites(manifest)?;
        let cargo_build = suites.iter().find_map(|suite| match suite {
            Suite::Cargo(arguments) => shlex::try_join(arguments.iter().map(String::as_str)).ok(),
            _ => None,
        });
        let build = manifest.build.clone().or(cargo_build.map(|arguments| format!("cargo test --no-run {arguments}")));
        let mut flags = Vec::new();
        if let Some(given) = &manifest.cflags {
            flags = self.words(&listed(Some(given.get_ref())).join(" "), given.span().start)?;
        }
        let releases = self.releases(manifest, &suites)?;
        let copied = releases.iter().flat_map(|release| &release.version.layers).filter_map(|layer| match layer {
            Layer::Folder { from, .. } | Layer::Overlay { from, .. } => from.canonicalize().ok(),
            _ => None,
        });
        Ok(Subject {
            name: name_of(&self.folder),
            folders: copied.chain([self.folder.clone()]).collect(),
            build: build.ok_or_else(|| self.lacks("build command", "build = \"make\""))?,
            flags: [Vec::new(), flags],
            inputs: InputSettings {
                inputs: manifest.inputs.as_ref().map(|inputs| listed(Some(inputs))),
                ignore: listed(manifest.ignore.as_ref()),
                ignore_env: listed(manifest.ignore_env.as_ref()),
                ..InputSettings::default()
            },
            shared_inputs: None,
            releases,
        })
    }

    fn suites(&self, manifest: &Manifest) -> Result<Vec<Suite>> {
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

    fn releases(&self, manifest: &Manifest, suites: &[Suite]) -> Result<Vec<Release>> {
        let find_all = |entries: &Option<Spanned<Texts>>| -> Result<Vec<_>> {
            let Some(entries) = entries else { return Ok(Vec::new()) };
            let find = |entry: &String| self.find(manifest, entry, entries.span().start);
            Ok(listed(Some(entries.get_ref())).iter().map(find).collect::<Result<Vec<_>, _>>()?.concat())
        };
        let mut history = find_all(&manifest.history)?;
        if let Some(original) = &manifest.original {
            let found = self.find(manifest, original.get_ref(), original.span().start)?;
            let [(_, layer)] = <[_; 1]>::try_from(found).map_err(|_| {
                self.error(original.span().start, "this names several versions\nList those as `history`.")
            })?;
            history.insert(0, ("original".into(), layer));
        }
        let mut versions: Vec<Version> = Vec::new();
        for (name, layer) in history {
            versions.push(match (&layer, versions.last()) {
                (Layer::Patch(_), Some(last)) => last.with(name, layer),
                _ => Version { name, layers: vec![layer] },
            });
        }
        let first = versions.first().ok_or_else(|| self.lacks("original", "original = \"src\""))?;
        let fault = |(name, layer)| match layer {
            Layer::Commit { .. } => Version { name, layers: vec![layer] },
            _ => first.with(name, layer),
        };
        let mut faults: Vec<Version> = find_all(&manifest.faults)?.into_iter().map(fault).collect();
        if faults.is_empty() && versions.len() == 1 {
            return Err(self.lacks("second version", "faults = \"faults/*\"` or `history = \"v1.0..v2.0\""));
        }
        if let Some(overlay) = &manifest.overlay {
            let layer = Layer::Overlay { from: self.folder.join(overlay), to: PathBuf::new() };
            versions.iter_mut().chain(&mut faults).for_each(|version| version.layers.push(layer.clone()));
        }
        let release = |version| Release {
            version,
            faults: std::mem::take(&mut faults),
            tests: SubjectTests::Suites(suites.into()),
        };
        Ok(versions.into_iter().map(release).collect())
    }

    /// The folders or patches that match a glob, or else a revision or a range of them.
    fn find(&self, manifest: &Manifest, entry: &str, offset: usize) -> Result<Vec<(String, Layer)>> {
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

    fn words(&self, text: &str, offset: usize) -> Result<Vec<String>> {
        shlex::split(text).ok_or_else(|| self.error(offset, "a quote is not closed\nWrite the words as for a shell."))
    }

    fn lacks(&self, what: &str, example: &str) -> Error {
        Error::input(format!("{} names no {what}\nAdd a line such as `{example}`.", self.path.display()))
    }

    fn error(&self, offset: usize, message: impl std::fmt::Display) -> Error {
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
