//! Recognises a call that tells nothing new about the system's own files.
//!
//! Every process of a script opens the same libraries and locales, and to follow one path takes as long as to hold its
//! call. Such a path leads to the same file for as long as the test leaves the system's folders alone.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::inputs::FileAccess;
use crate::inputs::resolve::ResolvedPath;

const SYSTEM_DATA: [&str; 6] = ["/usr/lib", "/usr/lib64", "/usr/share", "/lib", "/lib64", "/etc"];

/// Remembers the looks at system files that one test has made.
#[derive(Default)]
pub struct RepeatedLooks {
    known: HashSet<Vec<u8>>,
    has_changed_system: bool,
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

    /// Says whether a path and all that it passes are the system's.
    pub fn can_remember(&self, ResolvedPath { path, links, left_folders }: &ResolvedPath) -> bool {
        !self.has_changed_system
            && is_system_data(path)
            && links.iter().chain(left_folders).all(|it| is_system_data(it))
    }

    pub fn add(&mut self, look: Look) {
        self.known.insert(look.0);
    }

    /// Notes that the test is about to change a path. Nobody says when it has, so nothing is remembered from then on.
    pub fn note_change(&mut self, path: &Path) {
        if is_system_data(path) || SYSTEM_DATA.iter().any(|folder| Path::new(folder).starts_with(path)) {
            *self = Self { known: HashSet::new(), has_changed_system: true };
        }
    }
}

fn is_system_data(path: &Path) -> bool {
    let path = path.as_os_str().as_bytes();
    SYSTEM_DATA.iter().any(|folder| matches!(path.strip_prefix(folder.as_bytes()), Some([] | [b'/', ..])))
}
