//! The versions and tests of a subject, whichever layout they were read from.

use std::collections::BTreeMap;
use std::fs;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use spectrace_exec::inputs::InputSettings;
use spectrace_model::run::Digest;
use spectrace_model::{AtPath, Fingerprint, Result, Suite};

use crate::study::identity;
use crate::study::oracle::Oracle;
use crate::study::subject::Universe;
use crate::versions::{Layer, TestCode, tree_digest};

/// A program's versions, with the way to build and to test them.
#[derive(Default)]
pub struct Subject {
    pub name: String,
    /// Where it is described, in canonical form.
    pub folder: PathBuf,
    /// Every folder that it is read from, in canonical form.
    pub folders: Vec<PathBuf>,
    /// In order of time, unless they are the fixed versions of bugs.
    pub releases: Vec<Release>,
    /// Stands for the build command, the flags and the inputs, where the user has not chosen those.
    pub build_identity: Option<Fingerprint>,
    /// For the compiler, before and after its own.
    pub flags: [Vec<String>; 2],
    pub inputs: InputSettings,
    /// A folder that the tests of all versions run in.
    pub shared_inputs: Option<PathBuf>,
    pub oracle: Oracle,
}

impl Subject {
    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        self.releases.iter().flat_map(Release::versions)
    }

    /// Says whether it is a list of bugs, whose releases have nothing to do with each other.
    pub fn has_bugs(&self) -> bool {
        self.releases[0].bug.is_some()
    }

    /// Fingerprints all that the runs depend on, and not where the subject is. Bugs are left to
    /// [`Release::fingerprint`], so that their list can grow.
    pub fn fingerprint(&self) -> Result<Fingerprint> {
        let build = if self.has_bugs() { "" } else { &self.releases[0].build };
        let settings = format!("({build:?}, {:?}, {})", self.flags, identity::of_inputs(&self.inputs));
        let mut parts = vec![self.build_identity.unwrap_or(Fingerprint::of(settings))];
        parts.extend((self.oracle == Oracle::Runner).then(|| Fingerprint::of("runner")));
        if !self.has_bugs() {
            let mut known = BTreeMap::new();
            for version in self.versions() {
                parts.extend(version.fingerprints(&mut known)?);
            }
            for release in &self.releases {
                parts.extend(release.tests.fingerprints()?);
            }
        }
        parts.extend(
            self.shared_inputs.as_deref().map(tree_digest).transpose()?.map(|digest| Fingerprint::of(digest.0)),
        );
        Ok(Fingerprint::of_all(parts))
    }
}

/// A version without seeded faults, or the fixed version of a bug.
pub struct Release {
    pub version: Version,
    pub faults: Vec<Version>,
    pub tests: SubjectTests,
    /// A shell command.
    pub build: String,
    pub bug: Option<Bug>,
    /// The suites that were read from files, as the names of their tests.
    pub given_suites: Vec<Vec<String>>,
}

/// What is known of a real bug, besides its two versions.
pub struct Bug {
    pub test_code: TestCode,
    /// Files with ranges of lines. If there are none, the fix says which lines are faulty.
    pub faulty_lines: Vec<(String, RangeInclusive<u32>)>,
}

impl Release {
    pub fn new(version: Version, tests: SubjectTests, build: &str) -> Self {
        Self { version, faults: Vec::new(), tests, build: build.into(), bug: None, given_suites: Vec::new() }
    }

    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        [&self.version].into_iter().chain(&self.faults)
    }

    /// Fingerprints what the runs of one of its versions depend on.
    pub fn fingerprint(&self, version: &Version) -> Result<Fingerprint> {
        let parts = [version.fingerprints(&mut BTreeMap::new())?, self.tests.fingerprints()?].concat();
        Ok(Fingerprint::of_all(parts.into_iter().chain([Fingerprint::of(&self.build)])))
    }
}

/// A named stack of layers, which together give a source tree.
#[derive(Clone)]
pub struct Version {
    pub name: String,
    pub layers: Vec<Layer>,
}

impl Version {
    /// `known` has the digests of the layers that other versions share.
    fn fingerprints(&self, known: &mut BTreeMap<String, Digest>) -> Result<Vec<Fingerprint>> {
        let mut parts = vec![Fingerprint::of(&self.name)];
        for layer in &self.layers {
            let key = format!("{layer:?}");
            let digest = known.get(&key).map_or_else(|| layer.digest(), |&digest| Ok(digest))?;
            known.insert(key, digest);
            parts.push(Fingerprint::of(digest.0));
        }
        Ok(parts)
    }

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
#[derive(Clone)]
pub enum SubjectTests {
    Suites(Vec<Suite>),
    Universe(Universe),
}

impl SubjectTests {
    fn fingerprints(&self) -> Result<Vec<Fingerprint>> {
        let suites = match self {
            Self::Universe(universe) => return Ok(vec![Fingerprint::of(universe.identity())]),
            Self::Suites(suites) => suites,
        };
        let mut parts = vec![Fingerprint::of(format!("Suites({suites:?})"))];
        for suite in suites {
            if let Suite::Commands(path) = suite
                && path.is_absolute()
            {
                parts.push(Fingerprint::of(fs::read(path).at(path)?));
            }
        }
        Ok(parts)
    }
}
