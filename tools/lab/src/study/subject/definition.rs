//! The versions and tests of a subject, whichever layout they were read from.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use spectrace_exec::inputs::InputSettings;
use spectrace_model::{AtPath, Fingerprint, Result, Suite};

use crate::study::identity;
use crate::study::subject::Universe;
use crate::versions::{Layer, tree_digest};

/// A program's versions, with the way to build and to test them.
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
    pub inputs: InputSettings,
    /// A folder that the tests of all versions run in.
    pub shared_inputs: Option<PathBuf>,
}

impl Subject {
    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        self.releases.iter().flat_map(|release| [&release.version].into_iter().chain(&release.faults))
    }

    /// Fingerprints all that the runs depend on, and not where the subject is.
    pub fn fingerprint(&self) -> Result<Fingerprint> {
        let mut parts = vec![Fingerprint::of(format!(
            "({:?}, {:?}, {})",
            self.build,
            self.flags,
            identity::of_inputs(&self.inputs)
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

/// A version without seeded faults.
pub struct Release {
    pub version: Version,
    pub faults: Vec<Version>,
    pub tests: SubjectTests,
}

/// A named stack of layers, which together give a source tree.
#[derive(Clone)]
pub struct Version {
    pub name: String,
    pub layers: Vec<Layer>,
}

impl Version {
    /// Gives this version with another layer on top.
    pub fn with(&self, name: String, layer: Layer) -> Self {
        let layer = match layer {
            Layer::Folder { from, to } => Layer::Overlay { from, to },
            other => other,
        };
        Self { name, layers: self.layers.iter().cloned().chain([layer]).collect() }
    }
}

/// Where a release's tests come from.
#[derive(Clone, Debug)]
pub enum SubjectTests {
    Suites(Vec<Suite>),
    Universe(Universe),
}
