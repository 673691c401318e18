//! Builds the tests, and keeps what cargo said about them.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};

use cargo_metadata::{Artifact, BuildScript, Message, MetadataCommand, Package, PackageId};

use super::rank;
use crate::{Entry, SuiteError, tool};

#[derive(Default)]
pub struct Build {
    pub artifacts: Vec<Artifact>,
    pub scripts: Vec<BuildScript>,
    /// Those whose tests `cargo test` would run.
    pub packages: BTreeMap<PackageId, Package>,
}

impl Build {
    pub fn run(cargo: &[String], arguments: &[String]) -> Result<Self, SuiteError> {
        let mut command: Command = Entry::default().process(cargo);
        command.args(["test", "--no-run", "--message-format", "json-render-diagnostics"]).args(arguments);
        let messages = tool::output(command.stderr(Stdio::inherit()))?;
        let mut build = Self::default();
        for message in Message::parse_stream(messages.as_bytes()).flatten() {
            match message {
                Message::CompilerArtifact(artifact) => build.artifacts.push(artifact),
                Message::BuildScriptExecuted(script) => build.scripts.push(script),
                _ => {}
            }
        }
        // Cargo reports in the order in which its jobs end.
        build.scripts.sort_by(|a, b| a.out_dir.cmp(&b.out_dir));
        build.read_packages()?;
        Ok(build)
    }

    pub fn test_binaries(&self) -> Vec<(&Artifact, &Package)> {
        let binaries = self.artifacts.iter().filter(|artifact| artifact.profile.test && artifact.executable.is_some());
        let mut binaries: Vec<_> =
            binaries.filter_map(|binary| Some((binary, self.packages.get(&binary.package_id)?))).collect();
        binaries.sort_by_key(|&(binary, package)| (&package.name, rank(&binary.target), &binary.target.name));
        binaries
    }

    fn read_packages(&mut self) -> Result<(), SuiteError> {
        // A library with `test = false` has no test binary to show that it was asked for.
        let has_only_doctests = |artifact: &Artifact| {
            artifact.package_id.repr.starts_with("path+") && artifact.target.doctest && !artifact.target.test
        };
        let mut known = BTreeMap::new();
        for artifact in self.artifacts.iter().filter(|artifact| artifact.profile.test || has_only_doctests(artifact)) {
            if !known.contains_key(&artifact.package_id) {
                let metadata =
                    MetadataCommand::new().cargo_path("cargo").manifest_path(&artifact.manifest_path).no_deps().exec();
                let metadata = metadata.map_err(|cause| SuiteError::not_understood("cargo's metadata", cause))?;
                known.extend(metadata.packages.into_iter().map(|package| (package.id.clone(), package)));
            }
            let package = known.get(&artifact.package_id).ok_or_else(|| {
                SuiteError::not_understood("cargo's metadata", format!("it lacks {}", artifact.package_id))
            })?;
            self.packages.insert(package.id.clone(), package.clone());
        }
        Ok(())
    }
}
