//! Finds the subjects' sources, in the packages that `Cargo.lock` pins.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

/// The part of `cargo metadata` that says where things are.
#[derive(Deserialize)]
pub struct Sources {
    packages: Vec<Package>,
    pub target_directory: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    manifest_path: PathBuf,
}

impl Sources {
    /// Asks cargo, which fetches the packages that it does not have yet.
    pub fn locate() -> Result<Self> {
        let output = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
            .args(["metadata", "--format-version=1", "--locked", "--manifest-path"])
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml"))
            .stderr(Stdio::inherit())
            .output()
            .context("cannot start cargo")?;
        ensure!(output.status.success(), "cargo metadata failed ({})", output.status);
        serde_json::from_slice(&output.stdout).context("cannot read what cargo metadata printed")
    }

    pub fn package(&self, name: &str) -> Result<PathBuf> {
        let found = self.packages.iter().find(|candidate| candidate.name == name);
        Ok(found.with_context(|| format!("{name} is not a dependency"))?.manifest_path.with_file_name(""))
    }

    /// The folder of `package` whose name starts with `prefix`, since some names end in a version.
    pub fn folder(&self, package: &str, prefix: &str) -> Result<PathBuf> {
        entries(&self.package(package)?)?
            .into_iter()
            .find(|path| path.is_dir() && file_name(path).starts_with(prefix))
            .with_context(|| format!("{package} has no folder {prefix}*"))
    }
}

/// A file in `benches/workloads`.
pub fn own_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("workloads").join(name)
}

/// The C files in `folder`, sorted so that the layout of the program is the same on every machine.
pub fn c_files(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(entries(folder)?.into_iter().filter(|path| file_name(path).ends_with(".c")).collect())
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listing = fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?;
    let mut paths = listing.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
