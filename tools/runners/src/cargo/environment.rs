//! The variables that cargo sets for a test binary.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::process::Command;

use cargo_config2::Config;
use cargo_metadata::camino::Utf8Path;
use cargo_metadata::{Artifact, Package};

use super::build::Build;
use crate::{SuiteError, tool};

const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

pub struct Environment<'a> {
    build: &'a Build,
    /// What is the same for all packages.
    common: Vec<(String, String)>,
    standard_libraries: String,
}

impl<'a> Environment<'a> {
    pub fn new(build: &'a Build) -> Result<Self, SuiteError> {
        let config = Config::load().map_err(|cause| SuiteError::not_understood("cargo's configuration", cause))?;
        let printed = tool::output(Command::from(config.rustc()).args(["--print=sysroot", "--print=target-libdir"]))?;
        let (sysroot, standard_libraries) = printed.trim_end().split_once('\n').unwrap_or_default();
        let cargo = Some(Path::new(sysroot).join("bin/cargo")).filter(|cargo| cargo.exists());
        let mut common = vec![("CARGO".into(), cargo.map_or("cargo".into(), |cargo| cargo.display().to_string()))];
        let configured = config.env.iter().filter(|(name, setting)| setting.force || env::var_os(name).is_none());
        common.extend(configured.map(|(name, setting)| (name.clone(), setting.value.to_string_lossy().into())));
        Ok(Self { build, common, standard_libraries: standard_libraries.into() })
    }

    pub fn of(&self, binary: &Artifact, package: &Package) -> BTreeMap<String, Option<String>> {
        let mut variables = self.common.clone();
        for script in self.build.scripts.iter().filter(|script| script.package_id == package.id) {
            variables.push(("OUT_DIR".into(), script.out_dir.to_string()));
            variables.extend(script.env.iter().cloned());
        }
        if binary.target.is_test() || binary.target.is_bench() {
            let is_program =
                |other: &&Artifact| other.package_id == package.id && other.target.is_bin() && !other.profile.test;
            for program in self.build.artifacts.iter().filter(is_program) {
                variables.push((format!("CARGO_BIN_EXE_{}", program.target.name), text(&program.executable)));
            }
        }
        variables.extend(package_variables(package).map(|(name, value)| (format!("CARGO_{name}"), value)));
        variables.push((LIBRARY_PATH.into(), self.library_path(binary)));
        variables.into_iter().map(|(name, value)| (name, Some(value))).collect()
    }

    fn library_path(&self, binary: &Artifact) -> String {
        let profile = binary.executable.as_ref().and_then(|path| path.ancestors().nth(2)).unwrap_or(Utf8Path::new("."));
        let linked = self.build.scripts.iter().flat_map(|script| &script.linked_paths);
        let linked = linked.map(|path| path.as_str().split_once('=').map_or(path.as_str(), |(_kind, path)| path));
        let mut folders: Vec<String> =
            linked.filter(|path| Utf8Path::new(path).starts_with(profile)).map(String::from).collect();
        folders.extend([profile.to_string(), profile.join("deps").into(), self.standard_libraries.clone()]);
        folders.extend(env::var(LIBRARY_PATH).ok().filter(|inherited| !inherited.is_empty()));
        folders.join(":")
    }
}

fn package_variables(package: &Package) -> [(&'static str, String); 16] {
    let version = &package.version;
    [
        ("MANIFEST_DIR", text(&package.manifest_path.parent())),
        ("MANIFEST_PATH", package.manifest_path.to_string()),
        ("PKG_NAME", package.name.to_string()),
        ("PKG_VERSION", version.to_string()),
        ("PKG_VERSION_MAJOR", version.major.to_string()),
        ("PKG_VERSION_MINOR", version.minor.to_string()),
        ("PKG_VERSION_PATCH", version.patch.to_string()),
        ("PKG_VERSION_PRE", version.pre.to_string()),
        ("PKG_AUTHORS", package.authors.join(":")),
        ("PKG_DESCRIPTION", text(&package.description)),
        ("PKG_HOMEPAGE", text(&package.homepage)),
        ("PKG_REPOSITORY", text(&package.repository)),
        ("PKG_LICENSE", text(&package.license)),
        ("PKG_LICENSE_FILE", text(&package.license_file)),
        ("PKG_README", text(&package.readme)),
        ("PKG_RUST_VERSION", text(&package.rust_version)),
    ]
}

fn text(value: &Option<impl ToString>) -> String {
    value.as_ref().map(ToString::to_string).unwrap_or_default()
}
