//! What differs between two versions' sources, as hunks that can be applied in any combination.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffOp, DiffTag};
use spectrace_model::{AtPath, Result};

use crate::versions::folders;

/// All the hunks between two source trees.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edits {
    /// In order of file and line.
    pub hunks: Vec<Hunk>,
}

/// A run of lines in one file, and what replaces it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hunk {
    pub file: PathBuf,
    /// Lines from 0.
    pub old: Range<usize>,
    pub new: Range<usize>,
    /// The new lines, or `None` if the file is gone.
    pub text: Option<Vec<u8>>,
}

impl Hunk {
    /// Finds the hunks between two versions of a file, either of which may be absent.
    pub fn between(file: &Path, old: Option<&[u8]>, new: Option<&[u8]>) -> Vec<Self> {
        let (before, after) = (lines(old.unwrap_or_default()), lines(new.unwrap_or_default()));
        let hunk = |old, lines: Range<usize>| Self {
            file: file.into(),
            old,
            text: new.map(|_| after[lines.clone()].concat()),
            new: lines,
        };
        if old.is_some() != new.is_some() {
            return vec![hunk(0..before.len(), 0..after.len())];
        }
        let (mut hunks, mut position) = (Vec::<Self>::new(), (0, 0));
        let operations = similar::capture_diff_slices(Algorithm::Patience, &before, &after);
        let is_equal = |operation: &DiffOp| operation.tag() == DiffTag::Equal;
        for run in operations.chunk_by(|one, other| is_equal(one) == is_equal(other)) {
            let start = position;
            for operation in run {
                position = (position.0 + operation.old_range().len(), position.1 + operation.new_range().len());
            }
            hunks.extend((!is_equal(&run[0])).then(|| hunk(start.0..position.0, start.1..position.1)));
        }
        hunks
    }

    /// An insertion clashes with whatever it borders on, since their order would be a guess.
    fn clashes_with(&self, other: &Self) -> bool {
        let (start, end) = (self.old.start.max(other.old.start), self.old.end.min(other.old.end));
        self.file == other.file && (start < end || start == end && (self.old.is_empty() || other.old.is_empty()))
    }
}

impl Edits {
    pub fn between(old: &Path, new: &Path) -> Result<Self> {
        let mut files = BTreeSet::new();
        for found in folders::walk(old).chain(folders::walk(new)) {
            let (path, entry) = found?;
            files.extend(entry.file_type().is_file().then_some(path));
        }
        let mut hunks = Vec::new();
        for file in files {
            let (before, after) = (read_if_any(&old.join(&file))?, read_if_any(&new.join(&file))?);
            if before != after {
                hunks.extend(Hunk::between(&file, before.as_deref(), after.as_deref()));
            }
        }
        Ok(Self { hunks })
    }

    /// Says whether no hunk of one clashes with a hunk of the other.
    pub fn is_independent_of(&self, other: &Self) -> bool {
        !self.hunks.iter().any(|own| other.hunks.iter().any(|other| own.clashes_with(other)))
    }

    /// Takes the hunks that all of several edits have out of each, and gives those.
    pub fn take_common(all: &mut [&mut Edits]) -> Self {
        let [first, rest @ ..] = &*all else { return Self::default() };
        // Where a hunk ends up depends on the other hunks of its edit.
        let is_same =
            |one: &Hunk, other: &Hunk| (&one.file, &one.old, &one.text) == (&other.file, &other.old, &other.text);
        let has = |hunks: &[Hunk], hunk: &Hunk| hunks.iter().any(|own| is_same(own, hunk));
        let is_common = |hunk: &&Hunk| !rest.is_empty() && rest.iter().all(|edits| has(&edits.hunks, hunk));
        let hunks = Vec::from_iter(first.hunks.iter().filter(is_common).cloned());
        all.iter_mut().for_each(|edits| edits.hunks.retain(|hunk| !has(&hunks, hunk)));
        Self { hunks }
    }

    /// Joins edits of one version, which must be independent of each other.
    pub fn merged<'a>(parts: impl IntoIterator<Item = &'a Edits>) -> Self {
        let mut hunks: Vec<Hunk> = parts.into_iter().flat_map(|part| part.hunks.clone()).collect();
        hunks.sort_by(|one, other| (&one.file, one.old.start).cmp(&(&other.file, other.old.start)));
        Self { hunks }
    }

    /// Applies the edits to a folder that holds the old version.
    pub fn apply(&self, root: &Path) -> Result<()> {
        for hunks in self.hunks.chunk_by(|one, other| one.file == other.file) {
            let path = root.join(&hunks[0].file);
            folders::replace_file(&path, edited(&read_if_any(&path)?.unwrap_or_default(), hunks).as_deref())?;
        }
        Ok(())
    }
}

/// Applies the hunks of one file, which must be in order. Gives `None` if they remove it.
pub fn edited(old: &[u8], hunks: &[Hunk]) -> Option<Vec<u8>> {
    let (old, mut new, mut done) = (lines(old), Vec::new(), 0);
    for hunk in hunks {
        new.extend(old.iter().take(hunk.old.start).skip(done).copied().flatten());
        new.extend(hunk.text.as_ref()?);
        done = hunk.old.end;
    }
    new.extend(old.iter().skip(done).copied().flatten());
    Some(new)
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

/// Reads a file, unless there is none.
pub fn read_if_any(path: &Path) -> Result<Option<Vec<u8>>> {
    use io::ErrorKind::{IsADirectory, NotADirectory, NotFound};
    match fs::read(path) {
        Err(error) if matches!(error.kind(), NotFound | IsADirectory | NotADirectory) => Ok(None),
        content => content.map(Some).at(path),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn edits(old: &str, new: &str) -> Edits {
        Edits { hunks: Hunk::between("a.c".as_ref(), Some(old.as_bytes()), Some(new.as_bytes())) }
    }

    #[test]
    fn edits_merge_unless_they_share_a_line_or_a_gap() {
        let old = "a\nb\nc\n";
        let [first, second, gone, added] =
            ["A\nb\nc\n", "a\nB\nc\n", "a\nc\n", "a\nb\n+\nc\n"].map(|new| edits(old, new));
        assert!(first.is_independent_of(&second) && first.is_independent_of(&added));
        assert!(
            !second.is_independent_of(&gone) && !second.is_independent_of(&added) && !added.is_independent_of(&added)
        );
        assert_eq!(edited(old.as_bytes(), &Edits::merged([&added, &first]).hunks).unwrap(), b"A\nb\n+\nc\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn all_the_hunks_together_give_the_new_text(old in "[ab\n]{0,30}", new in "[ab\n]{0,30}") {
            prop_assert_eq!(edited(old.as_bytes(), &edits(&old, &new).hunks), Some(new.into_bytes()));
        }
    }
}
