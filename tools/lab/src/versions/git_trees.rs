//! Compares git's trees, and makes new ones for versions that were never committed.

use std::fs;
use std::path::Path;

use spectrace_model::{AtPath, Result};

use crate::versions::{Repository, VersionError};

/// One file of a git tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    pub path: String,
    pub mode: String,
    pub object: String,
}

/// A file before and after, under whatever names.
pub type FileChange = [Option<TreeEntry>; 2];

impl Repository {
    /// Lists the files that differ between two trees, with renames found.
    pub(crate) fn changes(&self, old: &str, new: &str) -> Result<Vec<FileChange>> {
        Ok(parse_changes(&self.text(&["diff-tree", "-r", "-z", "-M", old, new])?))
    }

    /// Gives the old and the new name of each file that was renamed between two commits, in order of time.
    pub(crate) fn renames(&self, old: &str, new: &str) -> Result<Vec<[String; 2]>> {
        let flags = "log -z -M --raw --format= --no-show-signature --diff-filter=R --first-parent -m --reverse";
        let range = format!("{old}..{new}");
        let changes = parse_changes(&self.text(&flags.split(' ').chain([&*range, "--"]).collect::<Vec<_>>())?);
        Ok(changes.into_iter().filter_map(|[old, new]| Some([old?.path, new?.path])).collect())
    }

    /// Reads a file of a tree, or gives `None` if it has none such.
    pub(crate) fn file(&self, tree: &str, path: &str) -> Result<Option<Vec<u8>>> {
        unless_refused(self.bytes(&["cat-file", "blob", &format!("{tree}:{path}")]))
    }

    pub(crate) fn patch(&self, old: &str, new: &str) -> Result<Vec<u8>> {
        self.bytes(&["diff-tree", "-r", "-p", "--binary", "--full-index", old, new])
    }

    /// Makes a tree of the tracked files as they are now in the work tree.
    pub(crate) fn snapshot(&self) -> Result<String> {
        self.make_tree(|index| {
            let own = self.git_folder.join("index");
            // Git trusts the times in an index only if they are older than the index itself.
            let copy =
                fs::copy(&own, index).and_then(|_| fs::File::open(index)?.set_modified(own.metadata()?.modified()?));
            copy.at(&own)?;
            self.with_index(index, &["add", "--update"], b"").map(drop)
        })
    }

    /// Makes the tree that a patch gives, or `None` if it does not apply.
    pub(crate) fn patched(&self, tree: &str, patch: &[u8], flags: &[&str]) -> Result<Option<String>> {
        unless_refused(self.make_tree(|index| {
            self.with_index(index, &["read-tree", tree], b"")?;
            self.with_index(index, &[&["apply", "--cached", "--whitespace=nowarn"], flags].concat(), patch).map(drop)
        }))
    }

    /// Makes a tree that has the second entry of each change in place of the first.
    pub(crate) fn changed(&self, tree: &str, changes: &[FileChange]) -> Result<String> {
        let removals = changes.iter().flat_map(|[old, _]| old).map(|entry| ("0", entry));
        let additions = changes.iter().flat_map(|[_, new]| new).map(|entry| (entry.mode.as_str(), entry));
        let lines: String = removals
            .chain(additions)
            .map(|(mode, entry)| format!("{mode} {}\t{}\0", entry.object, entry.path))
            .collect();
        self.make_tree(|index| {
            self.with_index(index, &["read-tree", tree], b"")?;
            self.with_index(index, &["update-index", "-z", "--index-info"], lines.as_bytes()).map(drop)
        })
    }

    pub(crate) fn add_blob(&self, content: &[u8]) -> Result<String> {
        self.with_index(Path::new("/dev/null"), &["hash-object", "-w", "--stdin"], content)
    }

    fn make_tree(&self, fill: impl FnOnce(&Path) -> Result<()>) -> Result<String> {
        let folder = tempfile::tempdir().at(std::env::temp_dir())?;
        let index = folder.path().join("index");
        fill(&index)?;
        self.with_index(&index, &["write-tree"], b"")
    }
}

fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(error.cause(), Some(VersionError::Git { .. })) => Ok(None),
        result => result.map(Some),
    }
}

/// Git's raw format is `:MODE MODE OBJECT OBJECT STATUS`, a path and, for a rename, another.
fn parse_changes(text: &str) -> Vec<FileChange> {
    let mut fields = text.split('\0');
    let next = || {
        let words: Vec<&str> = fields.next()?.trim_start().strip_prefix(':')?.split(' ').collect();
        let first = fields.next()?;
        let paths = [first, if words.get(4)?.starts_with('R') { fields.next()? } else { first }];
        Some([0, 1].map(|side| {
            let entry =
                TreeEntry { path: paths[side].into(), mode: words[side].into(), object: words[2 + side].into() };
            Some(entry).filter(|entry| entry.mode != "000000")
        }))
    };
    std::iter::from_fn(next).collect()
}
