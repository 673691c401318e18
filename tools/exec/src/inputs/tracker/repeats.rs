//! Recognises a call that tells nothing new.
//!
//! Every process of a script opens the same libraries and locales, and under cargo its loader first tries 80 paths that
//! are absent. To follow one path takes as long as to hold its call. It leads to the same place for as long as the test
//! changes nothing on the way there.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use crate::inputs::FileAccess;
use crate::inputs::resolve::ResolvedPath;

const SYSTEM_DATA: [&str; 6] = ["/usr/lib", "/usr/lib64", "/usr/share", "/lib", "/lib64", "/etc"];

/// Remembers those of one test's looks that add nothing when they are repeated.
#[derive(Default)]
pub struct RepeatedLooks {
    known: FxHashSet<Vec<u8>>,
    /// Every file, folder and link that a known look passes.
    passed: FxHashSet<PathBuf>,
    /// A change is noted before it happens, and nobody says when it has. So these stay in doubt until the test ends.
    changed: FxHashSet<PathBuf>,
}

/// Identifies a call that only looks at an absolute path.
pub struct Look(Vec<u8>);

impl Look {
    pub fn of(path: &Path, access: FileAccess, follows: bool) -> Option<Self> {
        let kind = match access {
            FileAccess::Read { .. } => 0,
            FileAccess::Presence => 1,
            FileAccess::Status => 2,
            _ => return None,
        };
        path.is_absolute().then(|| Self([path.as_os_str().as_bytes(), &[kind, follows.into()]].concat()))
    }
}

impl RepeatedLooks {
    pub fn has(&self, look: &Look) -> bool {
        self.known.contains(&look.0)
    }

    /// Remembers where a look has led, unless it may lead elsewhere the next time.
    pub fn add(&mut self, look: Look, ResolvedPath { path, links, left_folders }: &ResolvedPath) {
        let ends = || [path].into_iter().chain(links).chain(left_folders);
        // What these hold depends on who looks, and changes without a call that names them.
        let is_live = |path: &PathBuf| ["/proc", "/dev", "/sys"].iter().any(|folder| path.starts_with(folder));
        if ends().any(is_live) || ends().flat_map(|end| end.ancestors()).any(|it| self.changed.contains(it)) {
            return;
        }
        self.known.insert(look.0);
        for end in ends() {
            // Those above a known folder are known.
            _ = end.ancestors().all(|it| !self.passed.contains(it) && self.passed.insert(it.into()));
        }
    }

    /// Notes that the test is about to change a path.
    pub fn note_change(&mut self, path: &Path) {
        if self.passed.contains(path) {
            (self.known, self.passed) = Default::default();
        }
        self.changed.insert(path.into());
    }
}

/// Says whether the path is among the system's libraries, settings and other data.
pub fn is_system_data(path: &Path) -> bool {
    let path = path.as_os_str().as_bytes();
    SYSTEM_DATA.iter().any(|folder| matches!(path.strip_prefix(folder.as_bytes()), Some([] | [b'/', ..])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_look_is_forgotten_for_good_when_anything_that_it_passes_changes() {
        let look = || Look::of("/a/link/x".as_ref(), FileAccess::Presence, true).unwrap();
        let resolved =
            ResolvedPath { path: "/b/c/x".into(), links: vec!["/a/link".into()], left_folders: vec!["/d/e".into()] };
        let is_known_after = |change: &str| {
            let mut repeats = RepeatedLooks::default();
            repeats.add(look(), &resolved);
            repeats.note_change(change.as_ref());
            let is_known = repeats.has(&look());
            repeats.add(look(), &resolved);
            assert_eq!(repeats.has(&look()), is_known, "{change}");
            is_known
        };
        assert!(!["/b/c/x", "/b/c", "/b", "/a/link", "/a", "/d/e", "/d"].into_iter().any(is_known_after));
        assert!(["/b/c/y", "/a/other", "/b/c/x2", "/d/e/f"].into_iter().all(is_known_after));
    }
}
