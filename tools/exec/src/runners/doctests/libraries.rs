//! Sums up all that a package's doctests are compiled against, from what cargo has said of the build.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cargo_metadata::{Artifact, BuildScript, PackageId};
use regex::Regex;
use serde::Deserialize;
use spectrace_model::run::Digest;

use super::outline::{FunctionBody, Outline};
use super::{dep_info, rlib};
use crate::runners::tool;

const DEPENDENCIES: &str = "view of the dependencies";

/// Holds what cargo's messages have said of the build.
#[derive(Default)]
pub struct CargoArtifacts {
    pub artifacts: Vec<Artifact>,
    pub scripts: Vec<BuildScript>,
    /// The digest of each file that has been read, since most packages of a workspace have the same dependencies.
    digests: RefCell<HashMap<PathBuf, Option<Digest>>>,
}

impl CargoArtifacts {
    fn digests(&self, files: impl Iterator<Item = PathBuf>) -> String {
        let read = |file: &PathBuf| fs::read(file).ok().map(|bytes| Digest::of(&bytes));
        files
            .filter_map(|file| Some((*self.digests.borrow_mut().entry(file).or_insert_with_key(read))?.to_string()))
            .collect()
    }
}

/// Describes the crates that a package's doctests are compiled against.
#[derive(Default)]
pub struct Libraries {
    /// A change to any of these can affect every doctest.
    pub properties: BTreeMap<String, String>,
    pub bodies: Vec<FunctionBody>,
}

impl Libraries {
    /// Describes the crates that `package` uses. Without `has_all_probes`, a run does not show which functions it ran,
    /// so every byte of the source counts.
    pub fn of(package: &str, built: &CargoArtifacts, workspace: &Path, has_all_probes: bool) -> Self {
        let used = packages_used_by(package, workspace);
        let is_used = |id: &PackageId| used.as_ref().is_none_or(|used| used.contains(name_in(id)));
        let is_library =
            |it: &&Artifact| it.executable.is_none() && !it.target.is_custom_build() && is_used(&it.package_id);
        // Cargo reports in the order in which its jobs end.
        let mut artifacts = Vec::from_iter(built.artifacts.iter().filter(is_library));
        artifacts.sort_by_key(|artifact| &artifact.filenames);
        let mut scripts = Vec::from_iter(built.scripts.iter().filter(|script| is_used(&script.package_id)));
        scripts.sort_by_key(|script| &script.out_dir);

        let (mut libraries, mut outlines) = (Self::default(), Vec::new());
        for artifact in artifacts {
            // Each name has a hash of the version, the features, the flags and the compiler.
            libraries
                .add(DEPENDENCIES, format!("{:?}", Vec::from_iter(artifact.filenames.iter().map(|it| it.file_name()))));
            let name = format!("view of the crate {}", artifact.target.name);
            let is_local = artifact.package_id.repr.starts_with("path+") && !artifact.target.is_proc_macro();
            let rlib = artifact.filenames.iter().find(|file| file.extension() == Some("rlib"));
            let parts = rlib.filter(|_| is_local && has_all_probes).and_then(|rlib| rlib::foreign_parts(rlib.as_ref()));
            match parts.and_then(|parts| Some((parts, sources_of(artifact, workspace)?))) {
                Some((parts, sources)) => {
                    libraries.add(&name, parts.to_string());
                    outlines.push((name, sources));
                }
                None => {
                    let files = artifact.filenames.iter().filter(|file| rlib.is_none_or(|rlib| rlib == *file));
                    libraries.add(if is_local { &name } else { DEPENDENCIES }, built.digests(files.map(PathBuf::from)));
                }
            }
        }
        libraries.add_sources(outlines);
        for BuildScript { cfgs, env, linked_libs, linked_paths, .. } in scripts {
            let folders =
                linked_paths.iter().map(|path| path.as_str().split_once('=').map_or(path.as_str(), |it| it.1));
            let names = || linked_libs.iter().filter_map(|library| library.as_str().rsplit('=').next());
            let archives = folders.flat_map(|folder| names().map(move |name| format!("{folder}/lib{name}.a").into()));
            libraries.add(
                "output of build scripts",
                format!("{cfgs:?} {env:?} {linked_libs:?} {}", built.digests(archives)),
            );
        }
        libraries
    }

    fn add_sources(&mut self, crates: Vec<(String, Sources)>) {
        static USES_LINES: LazyLock<Regex> = LazyLock::new(|| tool::pattern(r"\b(line|column) !"));
        static READS_SOURCE: LazyLock<Regex> =
            LazyLock::new(|| tool::pattern(r#"include_(str|bytes) ![^;]*(\.rs"|file !)"#));
        let outline = |(file, bytes): &(PathBuf, Vec<u8>)| {
            Outline::of(file, str::from_utf8(bytes).ok().filter(|_| file.extension().is_some_and(|it| it == "rs"))?)
        };
        let outlines = Vec::from_iter(crates.iter().map(|(_, it)| Vec::from_iter(it.files.iter().map(outline))));
        let any_has =
            |pattern: &Regex| outlines.iter().flatten().flatten().any(|outline| pattern.is_match(&outline.rest));
        let (uses_lines, reads_source) = (any_has(&USES_LINES), any_has(&READS_SOURCE));
        for ((name, sources), outlines) in crates.iter().zip(outlines) {
            self.add(name, sources.variables.join("\n"));
            for ((file, bytes), outline) in sources.files.iter().zip(outlines) {
                let digest = match outline.filter(|_| !reads_source) {
                    Some(Outline { rest, macro_lines, bodies }) => {
                        self.bodies.extend(bodies);
                        Digest::of(format!("{rest} {:?}", uses_lines.then_some(macro_lines)).as_bytes())
                    }
                    None => Digest::of(bytes),
                };
                self.add(name, format!("{} {digest}", file.display()));
            }
        }
    }

    fn add(&mut self, name: &str, text: String) {
        *self.properties.entry(name.into()).or_default() += &(text + "\n");
    }
}

struct Sources {
    files: Vec<(PathBuf, Vec<u8>)>,
    variables: Vec<String>,
}

fn sources_of(artifact: &Artifact, workspace: &Path) -> Option<Sources> {
    let in_deps =
        artifact.filenames.iter().find(|file| file.parent().is_some_and(|folder| folder.ends_with("deps")))?;
    let name = format!("{}.d", in_deps.file_stem()?.strip_prefix("lib")?);
    let read = dep_info::read(in_deps.with_file_name(name).as_ref(), workspace)?;
    let files = read.files.into_iter().map(|file| fs::read(&file).ok().map(|bytes| (file, bytes)));
    Some(Sources { files: files.collect::<Option<_>>()?, variables: read.variables })
}

/// Gives the package's name. An id is `SOURCE#NAME@VERSION`, or `SOURCE/NAME#VERSION`.
fn name_in(id: &PackageId) -> &str {
    let (source, end) = id.repr.rsplit_once('#').unwrap_or_default();
    let folder = || source.split('?').next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    end.split_once('@').map_or_else(folder, |(name, _)| name)
}

/// Gives the names of the package and of all that it depends on, however indirectly.
fn packages_used_by(package: &str, workspace: &Path) -> Option<BTreeSet<String>> {
    #[derive(Deserialize)]
    struct Lock {
        package: Vec<Locked>,
    }

    #[derive(Deserialize)]
    struct Locked {
        name: String,
        #[serde(default)]
        dependencies: Vec<String>,
    }

    let lock: Lock = toml::from_str(&fs::read_to_string(workspace.join("Cargo.lock")).ok()?).ok()?;
    lock.package.iter().find(|locked| locked.name == package)?;
    let (mut used, mut pending) = (BTreeSet::new(), vec![package]);
    while let Some(name) = pending.pop() {
        if used.insert(name.to_string()) {
            let dependencies = lock.package.iter().filter(|it| it.name == name).flat_map(|it| &it.dependencies);
            pending.extend(dependencies.filter_map(|dependency| dependency.split(' ').next()));
        }
    }
    Some(used)
}
