//! What searches and reflections of one repository leave for each other. docs/formats.md has the layout.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use spectrace_model::run::Digest;
use spectrace_model::{AtPath, Error, Result};

use crate::bisect::BuildRecipe;
use crate::versions::{Commit, Repository};

const VERSION: u32 = 1;
const FILE: &str = "bisect.json";

/// The last search, and the fixes that have been reflected.
#[derive(Default, Serialize, Deserialize)]
pub struct BisectState {
    version: u32,
    pub last_search: Option<LastSearch>,
    /// In the order in which they were reflected.
    pub fixes: Vec<Fix>,
}

/// What `reflect` needs to know of the last search.
#[derive(Clone, Serialize, Deserialize)]
pub struct LastSearch {
    pub good: String,
    pub recipe: BuildRecipe,
    /// The earliest commit that may hold each fault that was found.
    pub culprits: Vec<String>,
}

/// A reflected patch, with the commits that it mends and those that it makes searches leave out.
#[derive(Default, Serialize, Deserialize)]
pub struct Fix {
    /// The name of a file beside the state's own.
    pub patch: String,
    /// The commit whose file names the patch has.
    pub base: String,
    pub mended: BTreeSet<String>,
    pub left_out: BTreeSet<String>,
}

fn path(repository: &Repository, name: &str) -> PathBuf {
    repository.git_folder.join("spectrace").join(name)
}

impl BisectState {
    pub fn load(repository: &Repository) -> Result<Self> {
        let path = path(repository, FILE);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            bytes => bytes.at(&path)?,
        };
        let refusal = |why: &str| Error::input(format!("{} {why}", path.display()));
        let json: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if json["version"].as_u64() > Some(VERSION.into()) {
            return Err(refusal("has a newer format than this spectrace reads\nUpgrade spectrace."));
        }
        serde_json::from_value(json).map_err(|_| refusal("is damaged\nDelete it, and reflect the fixes again."))
    }

    pub fn save(mut self, repository: &Repository) -> Result<()> {
        self.version = VERSION;
        write(repository, FILE, &serde_json::to_vec_pretty(&self).map_err(io::Error::from).at(FILE)?)
    }

    /// Gives the commit's tree with every fix, or `None` if it is left out.
    pub fn tree_of(&self, repository: &Repository, commit: &Commit) -> Result<Option<String>> {
        let mut tree = Some(commit.tree.clone());
        for fix in &self.fixes {
            tree = match tree.filter(|_| !fix.left_out.contains(&commit.id)) {
                Some(tree) if fix.mended.contains(&commit.id) => fix.apply(repository, commit, &tree, &[])?,
                tree => tree,
            };
        }
        Ok(tree)
    }
}

impl Fix {
    /// Saves a patch that has the file names of the commit `base`.
    pub fn new(repository: &Repository, patch: &[u8], base: &str) -> Result<Self> {
        let name = format!("{}.patch", Digest::of(patch));
        write(repository, &name, patch)?;
        Ok(Self { patch: name, base: base.into(), ..Self::default() })
    }

    /// Applies the fix to a tree that has the commit's file names. Gives `None` if it does not apply.
    pub fn apply(
        &self,
        repository: &Repository,
        commit: &Commit,
        tree: &str,
        flags: &[&str],
    ) -> Result<Option<String>> {
        let file = path(repository, &self.patch);
        let mut patch = fs::read(&file).at(&file)?;
        for [old, new] in repository.renames(&commit.id, &self.base)?.iter().rev() {
            patch = with_name(&patch, new, old);
        }
        // A merge copes with distant changes, and less context with near ones.
        for strategy in ["--3way", "-C1"] {
            if let Some(tree) = repository.patched(tree, &patch, &[flags, &[strategy]].concat())? {
                return Ok(Some(tree));
            }
        }
        Ok(None)
    }
}

fn with_name(patch: &[u8], from: &str, to: &str) -> Vec<u8> {
    let headers = |name| [format!("diff --git a/{name} b/{name}"), format!("--- a/{name}"), format!("+++ b/{name}")];
    let (old, new) = (headers(from), headers(to));
    let renamed = |line: &[u8]| match old.iter().position(|header| header.as_bytes() == line.trim_ascii_end()) {
        Some(index) => format!("{}\n", new[index]).into_bytes(),
        None => line.to_vec(),
    };
    patch.split_inclusive(|&byte| byte == b'\n').flat_map(renamed).collect()
}

/// Writes a file, which gets its name only once it is whole.
fn write(repository: &Repository, name: &str, content: &[u8]) -> Result<()> {
    let (draft, file) = (path(repository, "draft"), path(repository, name));
    let written = fs::create_dir_all(path(repository, "")).and_then(|()| fs::write(&draft, content));
    written.and_then(|()| fs::rename(&draft, &file)).at(&file)
}
