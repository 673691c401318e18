//! Notices when a file that a fork server read while it started has changed, as it may through an earlier test.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::change_time::ChangeTime;

/// Holds paths, each with whether it was opened and with what it led to.
pub struct PathStamps(Vec<(PathBuf, bool, Option<PathStamp>)>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PathStamp {
    pub file: (u64, u64),
    pub mode: u32,
    /// It is zero for a folder that was not opened, in which tests may come and go.
    changed: ChangeTime,
}

impl PathStamp {
    pub fn of(path: &Path, was_opened: bool) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        let changed = if metadata.is_dir() && !was_opened { ChangeTime::default() } else { ChangeTime::of(&metadata) };
        Some(Self { file: (metadata.dev(), metadata.ino()), mode: metadata.mode(), changed })
    }
}

impl PathStamps {
    /// Gives `None` if a file has changed so lately that another change might not show.
    pub fn take(paths: impl IntoIterator<Item = (PathBuf, bool)>) -> Option<Self> {
        let stamp = |(path, was_opened): (PathBuf, bool)| {
            let stamp = PathStamp::of(&path, was_opened);
            stamp.is_none_or(|it| it.changed.is_settled()).then_some((path, was_opened, stamp))
        };
        paths.into_iter().map(stamp).collect::<Option<_>>().map(Self)
    }

    pub fn are_current(&self) -> bool {
        self.0.iter().all(|(path, was_opened, stamp)| PathStamp::of(path, *was_opened) == *stamp)
    }
}
