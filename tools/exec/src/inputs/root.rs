//! Keeps the place of the checkout out of what is stored.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use memchr::memmem::Finder;
use spectrace_model::inputs::PathBytes;
use spectrace_model::run::Digest;

/// Holds the project's root, and removes it from paths and texts.
#[derive(Clone, Debug)]
pub struct Root {
    path: PathBuf,
    finder: Finder<'static>,
}

impl Root {
    /// Takes the root's canonical path.
    pub fn new(path: PathBuf) -> Self {
        Self { finder: Finder::new(path.as_os_str().as_bytes()).into_owned(), path }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        match path.strip_prefix(&self.path) {
            Ok(rest) if rest.as_os_str().is_empty() => Path::new("."),
            Ok(rest) => rest,
            Err(_) => path,
        }
    }

    /// Gives the path as it is stored: relative, if it lies in the project.
    pub fn to_stored(&self, path: &Path) -> PathBytes {
        self.relative(path).as_os_str().as_bytes().into()
    }

    /// Undoes [`Self::to_stored`].
    pub fn locate(&self, stored: &[u8]) -> PathBuf {
        self.path.join(OsStr::from_bytes(stored))
    }

    /// Feeds a hash with the pieces between mentions of the root. Their lengths keep different texts apart.
    fn mask(&self, text: &[u8], mut update: impl FnMut(&[u8])) {
        let mut start = 0;
        for end in self.finder.find_iter(text).chain([text.len()]) {
            update(&(end - start).to_le_bytes());
            update(&text[start..end]);
            start = end + self.finder.needle().len();
        }
    }

    /// Hashes a text so that the root's place does not matter. The text may be a secret and a store may be shared, so
    /// this hash is a cryptographic one.
    pub fn masked_digest(&self, text: &[u8]) -> Digest {
        let (mut hasher, mut digest) = (blake3::Hasher::new(), Digest::default());
        self.mask(text, |piece| _ = hasher.update(piece));
        hasher.finalize_xof().fill(&mut digest.0);
        digest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_root_is_masked() {
        let digest = |root: &str, text: &str| Root::new(root.into()).masked_digest(text.as_bytes());
        assert_eq!(digest("/a", "x=/a/lib:/a"), digest("/other", "x=/other/lib:/other"));
        assert_ne!(digest("/a", "x=/a/lib"), digest("/a", "x=/lib"));
        assert_ne!(digest("/a", "x/ay"), digest("/a", "xy/a"));
    }
}
