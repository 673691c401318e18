//! What differs between a correct tree and a wrong one, in pieces that can be undone in any combination.

use spectrace_model::Result;

use crate::versions::{FileChange, Hunk, Repository, TreeEntry, edited};

/// The changes from a correct tree to a wrong one.
pub struct Delta {
    wrong: String,
    /// Each with the wrong tree's content, if it is split into hunks.
    files: Vec<(FileChange, Vec<u8>)>,
    pub pieces: Vec<DeltaPiece>,
}

/// A hunk, or a whole file's change, that can be undone by itself.
pub struct DeltaPiece {
    file: usize,
    /// The hunk from the wrong version to the correct one. Without it, the piece is all of the file's change.
    pub undoing: Option<Hunk>,
}

impl Delta {
    pub fn new(repository: &Repository, correct: &str, wrong: &str) -> Result<Self> {
        let mut delta = Self { wrong: wrong.into(), files: Vec::new(), pieces: Vec::new() };
        for (file, change) in repository.changes(correct, wrong)?.into_iter().enumerate() {
            let (mut hunks, mut content) = (Vec::new(), Vec::new());
            if let [Some(old), Some(new)] = &change
                && old.mode == new.mode
                && let (Some(before), Some(after)) =
                    (repository.file(correct, &old.path)?, repository.file(wrong, &new.path)?)
                && !after.contains(&0)
            {
                hunks = Hunk::between(new.path.as_ref(), Some(&after), Some(&before));
                content = after;
            }
            delta.pieces.extend(hunks.is_empty().then_some(DeltaPiece { file, undoing: None }));
            delta.pieces.extend(hunks.into_iter().map(|hunk| DeltaPiece { file, undoing: Some(hunk) }));
            delta.files.push((change, content));
        }
        Ok(delta)
    }

    /// Gives the change of the file that a piece is in.
    pub fn file(&self, piece: usize) -> &FileChange {
        &self.files[self.pieces[piece].file].0
    }

    /// Makes the wrong tree without these pieces, which must be in order.
    pub fn without(&self, repository: &Repository, pieces: &[usize]) -> Result<String> {
        let mut changes = Vec::new();
        for of_file in pieces.chunk_by(|&one, &other| self.pieces[one].file == self.pieces[other].file) {
            let ([old, new], content) = &self.files[self.pieces[of_file[0]].file];
            let hunks: Vec<Hunk> = of_file.iter().filter_map(|&piece| self.pieces[piece].undoing.clone()).collect();
            let undone = match new.clone().zip(edited(content, &hunks)).filter(|_| !hunks.is_empty()) {
                Some((entry, content)) => Some(TreeEntry { object: repository.add_blob(&content)?, ..entry }),
                None => old.clone(),
            };
            changes.push([new.clone(), undone]);
        }
        repository.changed(&self.wrong, &changes)
    }
}
