//! Fingerprints of text that may name the project's folder.
//!
//! A moved checkout is no change, but a compiler does not know which folder is the project's. The text itself cannot
//! wait for someone who does, since it may be a secret. So it is hashed once for each folder that may be the one.

use std::collections::BTreeSet;
use std::path::Path;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::{Fingerprint, Fingerprinter};

/// The fingerprints of a text, from which any one of the [`PossibleRoots`] can be left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MaskedText {
    whole: Fingerprint,
    /// The fingerprint of each folder that the text names, and that of the text without it.
    without: Vec<(Fingerprint, Fingerprint)>,
}

/// The folders that may turn out to be the project's.
#[derive(Default)]
pub struct PossibleRoots(BTreeSet<String>);

impl PossibleRoots {
    /// Adds an absolute path in the project, and every folder above it.
    pub fn add(&mut self, path: &Path) {
        let folders = path.ancestors().filter(|folder| folder.is_absolute() && folder.parent().is_some());
        self.0.extend(folders.map(|folder| folder.to_string_lossy().into_owned()));
    }

    /// Hashes the text as it is, and once without each of these folders that it names.
    pub fn mask(&self, text: &[u8]) -> MaskedText {
        let named = self.0.iter().filter(|folder| memmem::find(text, folder.as_bytes()).is_some());
        let without = named.map(|folder| (Fingerprint::of(folder), without_root(text, folder))).collect();
        MaskedText { whole: without_root(text, ""), without }
    }
}

impl MaskedText {
    /// Gives a fingerprint that is the same in any checkout, unless `root` was not among the possible ones.
    pub fn without_root(&self, root: &str) -> Fingerprint {
        let root = Fingerprint::of(root);
        self.without.iter().find(|(folder, _)| *folder == root).map_or(self.whole, |&(_, rest)| rest)
    }
}

/// Hashes the pieces between the mentions of the root.
pub fn without_root(text: &[u8], root: &str) -> Fingerprint {
    let (mut pieces, mut done) = (Fingerprinter::default(), 0);
    for start in memmem::find_iter(text, root).take_while(|_| root.len() > 1) {
        pieces.bytes(&text[done..start]);
        done = start + root.len();
    }
    pieces.bytes(&text[done..]).finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(text: &str, root: &str) -> Fingerprint {
        let mut roots = PossibleRoots::default();
        roots.add(&Path::new(root).join("build"));
        let masked = roots.mask(text.as_bytes()).without_root(root);
        assert_eq!(masked, without_root(text.as_bytes(), root));
        masked
    }

    #[test]
    fn only_the_root_is_left_out() {
        let here = seen("file:///a/b/data and /a/b/build", "/a/b");
        assert_eq!(here, seen("file:///elsewhere/data and /elsewhere/build", "/elsewhere"));
        assert_ne!(here, seen("file:///a/b/date and /a/b/build", "/a/b"));
        assert_ne!(here, seen("file:///data and /build", "/a/b"));
        assert_eq!(seen("/a/other", "/a/b"), seen("/a/other", "/elsewhere"));
    }
}
