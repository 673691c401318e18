//! What a study is about: versions, how to build them, and their tests.

mod language;
mod manifest;
mod sir;
mod universe;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use spectrace_model::{AtPath, Error, Fingerprint, Result, Suite};

use crate::versions::{Layer, tree_digest};

pub use universe::Universe;

#[derive(Default)]
pub struct Subject {
    pub name: String,
    /// Every folder that it is read from, in canonical form.
    pub folders: Vec<PathBuf>,
    /// In order of time.
    pub releases: Vec<Release>,
    /// A shell command.
    pub build: String,
    /// For the compiler, before and after its own.
    pub flags: [Vec<String>; 2],
    pub inputs: spectrace_exec::inputs::InputSettings,
    /// A folder that the tests of all versions run in.
    pub shared_inputs: Option<PathBuf>,
}

/// A version without seeded faults.
pub struct Release {
    pub version: Version,
    pub faults: Vec<Version>,
    pub tests: SubjectTests,
}

#[derive(Clone)]
pub struct Version {
    pub name: String,
    pub layers: Vec<Layer>,
}

#[derive(Clone, Debug)]
pub enum SubjectTests {
    Suites(Vec<Suite>),
    Universe(Universe),
}

impl Version {
    /// This one with another layer on top.
    pub fn with(&self, name: String, layer: Layer) -> Self {
        let layer = match layer {
            Layer::Folder { from, to } => Layer::Overlay { from, to },
            other => other,
        };
        Self { name, layers: self.layers.iter().cloned().chain([layer]).collect() }
    }
}

impl Subject {
    pub fn read(path: &Path, universe: Option<&Path>) -> Result<Self> {
        let manifest = if path.is_file() { path.into() } else { path.join(manifest::FILE) };
        let subject = match (manifest.is_file(), universe) {
            (true, None) => manifest::read(&manifest)?,
            (true, Some(_)) => {
                let message = "names the tests\nLeave out --universe, which is for SIR's layout.";
                return Err(Error::input(format!("{} {message}", manifest.display())));
            }
            (false, _) => sir::read(path, universe)?,
        };
        let mut names = BTreeSet::new();
        let repeated =
            subject.versions().find(|version| !names.insert(&version.name)).map(|version| version.name.clone());
        match repeated {
            Some(name) => Err(Error::input(format!("two versions are named `{name}`\nRename one, or leave it out."))),
            None => Ok(subject),
        }
    }

    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        self.releases.iter().flat_map(|release| [&release.version].into_iter().chain(&release.faults))
    }

    /// Of all that the runs depend on, and not of where it is.
    pub fn fingerprint(&self) -> Result<Fingerprint> {
        let mut parts = vec![Fingerprint::of(format!(
            "({:?}, {:?}, {})",
            self.build,
            self.flags,
            crate::study::identity::of_inputs(&self.inputs)
        ))];
        let mut known = BTreeMap::new();
        for version in self.versions() {
            parts.push(Fingerprint::of(&version.name));
            for layer in &version.layers {
                let key = format!("{layer:?}");
                let digest = known.get(&key).map_or_else(|| layer.digest(), |&digest| Ok(digest))?;
                known.insert(key, digest);
                parts.push(Fingerprint::of(digest.0));
            }
        }
        for release in &self.releases {
            parts.push(Fingerprint::of(format!("{:?}", release.tests)));
            let SubjectTests::Suites(suites) = &release.tests else { continue };
            for suite in suites {
                if let Suite::Commands(path) = suite
                    && path.is_absolute()
                {
                    parts.push(Fingerprint::of(fs::read(path).at(path)?));
                }
            }
        }
        parts.extend(
            self.shared_inputs.as_deref().map(tree_digest).transpose()?.map(|digest| Fingerprint::of(digest.0)),
        );
        Ok(Fingerprint::of_all(parts))
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().map_or("subject".into(), |name| name.to_string_lossy().into())
}

/// The paths under `folder` that match a glob, with `v2` before `v10`.
fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let mut paths: Vec<PathBuf> =
        glob::glob_with(&pattern.to_string_lossy(), options).into_iter().flatten().flatten().collect();
    paths.sort_by(|one, other| natord::compare(&one.to_string_lossy(), &other.to_string_lossy()));
    paths
}
