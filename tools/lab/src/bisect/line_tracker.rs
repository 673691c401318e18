//! Follows the lines of an earlier version to the source that the user has now.

use spectrace_analyzer::Location;
use spectrace_model::Result;

use crate::bisect::CulpritHunk;
use crate::bisect::delta::Delta;
use crate::versions::{Commit, Hunk, Repository};

/// The latest source, to which earlier lines are followed.
pub struct LineTracker<'a> {
    repository: &'a Repository,
    commit: Commit,
    /// With what is not committed yet.
    tree: String,
}

/// Maps one version's lines to the latest source.
pub struct LineMap<'a> {
    latest: &'a LineTracker<'a>,
    tree: &'a str,
    renames: Vec<[String; 2]>,
}

/// Maps one file's lines to the latest source.
struct FileLineMap {
    path: String,
    /// `None` if the file is gone.
    text: Option<Vec<u8>>,
    hunks: Vec<Hunk>,
}

impl<'a> LineTracker<'a> {
    /// Takes the work tree as the latest source if it descends from the bad revision, and otherwise that revision.
    pub fn new(repository: &'a Repository, bad: &Commit) -> Result<Self> {
        match repository.commit("HEAD") {
            Ok(commit) if repository.is_ancestor(&bad.id, &commit.id)? => {
                Ok(Self { repository, commit, tree: repository.snapshot()? })
            }
            _ => Ok(Self { repository, commit: bad.clone(), tree: bad.tree.clone() }),
        }
    }

    /// Makes the map for a commit. `tree` is the commit's, perhaps with reflected fixes.
    pub fn line_map(&'a self, commit: &Commit, tree: &'a str) -> Result<LineMap<'a>> {
        let mut renames = self.repository.renames(&commit.id, &self.commit.id)?;
        let uncommitted = self.repository.changes(&self.commit.tree, &self.tree)?;
        renames.extend(uncommitted.into_iter().filter_map(|[old, new]| Some([old?.path, new?.path])));
        Ok(LineMap { latest: self, tree, renames })
    }
}

impl LineMap<'_> {
    /// Moves a location to the latest source, unless its file is gone.
    pub fn locate(&self, location: &mut Location) -> Result<()> {
        let followed = self.follow(&location.file)?;
        if followed.text.is_some() && location.line > 0 {
            *location = Location { line: followed.line(location.line as usize - 1) as u32 + 1, file: followed.path };
        }
        Ok(())
    }

    /// Describes pieces of a delta, which must be in order, as they stand in the latest source.
    pub fn culprit_hunks(&self, delta: &Delta, pieces: &[usize]) -> Result<Vec<CulpritHunk>> {
        let mut culprit_hunks = Vec::new();
        for of_file in pieces.chunk_by(|&one, &other| delta.file(one) == delta.file(other)) {
            let [old, new] =
                delta.file(of_file[0]).each_ref().map(|entry| entry.as_ref().map(|entry| entry.path.as_str()));
            let followed = self.follow(new.or(old).unwrap_or_default())?;
            let text = String::from_utf8_lossy(followed.text.as_deref().unwrap_or_default());
            let source: std::rc::Rc<[String]> = text.lines().filter(|_| !text.contains('\0')).map(Into::into).collect();
            for hunk in of_file.iter().map(|&piece| delta.pieces[piece].undoing.as_ref()) {
                let change = match (hunk, old, new) {
                    (Some(hunk), ..) if hunk.old.is_empty() => "deleted",
                    (Some(hunk), ..) if hunk.new.is_empty() => "added",
                    (None, None, _) => "added",
                    (None, _, None) => "deleted",
                    (None, ..) if old != new => "renamed",
                    _ => "changed",
                };
                let lines = hunk.map_or(0..0, |hunk| hunk.old.clone());
                let shown = |line: usize| (followed.line(line) + 1).min(source.len()).max(1) as u32;
                let is_touched = |later: &Hunk| later.old.start.max(lines.start) < later.old.end.min(lines.end);
                let removed = hunk.and_then(|hunk| hunk.text.as_deref()).unwrap_or_default();
                culprit_hunks.push(CulpritHunk {
                    location: Location { file: followed.path.clone(), line: shown(lines.start) },
                    last_line: shown(lines.end.saturating_sub(1).max(lines.start)),
                    change,
                    former_file: old.or(new).filter(|&name| name != followed.path).map(Into::into),
                    since: match &followed.text {
                        None if new.is_some() => Some("gone"),
                        _ => followed.hunks.iter().any(is_touched).then_some("rewritten"),
                    },
                    removed: String::from_utf8_lossy(removed).lines().map(Into::into).collect(),
                    source: source.clone(),
                });
            }
        }
        Ok(culprit_hunks)
    }

    fn follow(&self, path: &str) -> Result<FileLineMap> {
        let LineTracker { repository, tree, .. } = self.latest;
        let latest = self.renames.iter().fold(path, |name, [old, new]| if name == old { new } else { name });
        let (before, text) = (repository.file(self.tree, path)?, repository.file(tree, latest)?);
        let hunks = if text.is_some() {
            Hunk::between(latest.as_ref(), before.as_deref(), text.as_deref())
        } else {
            Vec::new()
        };
        Ok(FileLineMap { path: latest.into(), text, hunks })
    }
}

impl FileLineMap {
    /// Gives a line's place in the latest source. Lines count from 0. One that was rewritten stays within what replaced
    /// it.
    fn line(&self, line: usize) -> usize {
        match self.hunks.iter().rfind(|hunk| hunk.old.start <= line) {
            None => line,
            Some(hunk) if line >= hunk.old.end => hunk.new.end + (line - hunk.old.end),
            Some(hunk) => hunk.new.start + (line - hunk.old.start).min(hunk.new.len().saturating_sub(1)),
        }
    }
}
