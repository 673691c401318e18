//! A version's source is a stack of layers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use spectrace_model::run::Digest;
use spectrace_model::{AtPath, Result};

use crate::versions::{Edits, Repository, TestCode, VersionError, copy_tree, folders, tree_digest};

/// One step in writing a version's source.
#[derive(Clone, Debug)]
pub enum Layer {
    /// Copies a folder's files to a path in the version.
    Folder {
        from: PathBuf,
        to: PathBuf,
    },
    /// The same over an earlier layer. A build must not take what was made from that one for up to date.
    Overlay {
        from: PathBuf,
        to: PathBuf,
    },
    Commit {
        repository: Repository,
        id: String,
        /// A folder in which git notes what it has laid out, so that a later commit rewrites only the files that
        /// differ.
        indices: Option<PathBuf>,
    },
    /// A unified diff. Its path is absolute.
    Patch(PathBuf),
    File {
        path: PathBuf,
        text: String,
    },
    Edits(Arc<Edits>),
    /// Replaces the tests with those of another version.
    TestsOf {
        layers: Vec<Layer>,
        code: TestCode,
    },
}

/// Writes the source of a version to `root`.
pub fn lay_out(layers: &[Layer], root: &Path) -> Result<()> {
    layers.iter().try_for_each(|layer| layer.apply(root))
}

impl Layer {
    fn apply(&self, root: &Path) -> Result<()> {
        fs::create_dir_all(root).at(root)?;
        match self {
            Layer::Folder { from, to } => copy_tree(from, &root.join(to)),
            Layer::Overlay { from, to } => {
                copy_tree(from, &root.join(to)).and_then(|()| folders::touch_copies(from, &root.join(to)))
            }
            Layer::Commit { repository, id, indices: Some(indices) } => repository.check_out(id, root, indices),
            Layer::Commit { repository, id, indices: None } => {
                let indices = tempfile::tempdir().at(std::env::temp_dir())?;
                repository.check_out(id, root, indices.path())
            }
            Layer::Patch(patch) => apply_patch(patch, root),
            Layer::File { path, text } => folders::replace_file(&root.join(path), Some(text.as_bytes())),
            Layer::Edits(edits) => edits.apply(root),
            Layer::TestsOf { layers, code } => {
                let donor = tempfile::tempdir().at(std::env::temp_dir())?;
                lay_out(layers, donor.path()).and_then(|()| code.transplant(donor.path(), root))
            }
        }
    }

    /// Gives a digest that changes when what the layer does changes.
    pub fn digest(&self) -> Result<Digest> {
        Ok(match self {
            Layer::Folder { from, .. } | Layer::Overlay { from, .. } => tree_digest(from)?,
            Layer::Commit { id, .. } => Digest::of(id.as_bytes()),
            Layer::Patch(patch) => Digest::of(&fs::read(patch).at(patch)?),
            Layer::File { .. } | Layer::Edits(_) => Digest::of(format!("{self:?}").as_bytes()),
            Layer::TestsOf { layers, code } => {
                let digests = layers.iter().map(|layer| Ok(layer.digest()?.0)).collect::<Result<Vec<_>>>()?;
                Digest::of(&[digests.as_flattened(), code.globs.join("\n").as_bytes()].concat())
            }
        })
    }
}

fn apply_patch(patch: &Path, root: &Path) -> Result<()> {
    let mut git = Command::new("git");
    // Inside some repository, git would take the patch's paths from that one's root.
    git.current_dir(root).env("GIT_DIR", "/dev/null");
    let output = git.args(["apply", "--ignore-whitespace"]).arg(patch).output();
    let output = output.map_err(|cause| VersionError::CannotStart { program: "git", cause })?;
    match output.status.success() {
        true => Ok(()),
        false => Err(VersionError::Patch {
            patch: patch.into(),
            cause: crate::versions::repository::first_error_line(&output)
                .replace(r#"No valid patches in input (allow with "--allow-empty")"#, "it is no unified diff"),
        }
        .into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_applies_inside_a_repository_whose_path_has_a_colon() {
        let folder = tempfile::tempdir().unwrap();
        let (root, patch) = (folder.path().join("job:7/version"), folder.path().join("patch"));
        assert!(Command::new("git").args(["init", "-q"]).arg(folder.path()).status().unwrap().success());
        folders::replace_file(&root.join("a"), Some(b"old\n")).unwrap();
        fs::write(&patch, "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+new\n").unwrap();
        Layer::Patch(patch).apply(&root).unwrap();
        assert_eq!(fs::read_to_string(root.join("a")).unwrap(), "new\n");
    }
}
