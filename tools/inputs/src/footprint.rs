//! The files that one run of a test depended on. Each is looked at before the test can change it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::Access as Permission;
use spectrace_model::inputs::{Aspect, FileInput, FileSet, State, Unwatched};

use crate::Inspector;
use crate::resolve::resolve;

const PSEUDO_FOLDERS: [&str; 3] = ["/proc", "/sys", "/dev"];
const SHARED_MEMORY: &str = "/dev/shm";
/// The kernel follows as many `#!` lines, and then a loader.
const MAX_INTERPRETERS: usize = 5;

/// What a process is about to do with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Status,
    LinkStatus,
    Read,
    Execute,
    List,
    /// Opens it for writing, and learns nothing of what it held.
    Write {
        creates: bool,
        truncates: bool,
    },
    /// Opens it for reading, and creates it if it is absent.
    Update,
    /// Gives the name to something new.
    Make,
    /// Gives it another name, by which it may then be read.
    Alias,
}

pub struct Footprint<'a> {
    inspector: &'a Inspector<'a>,
    scratch: &'a Path,
    seen: HashMap<(PathBuf, Aspect), State>,
    /// What was absent until the test made it.
    created: HashSet<PathBuf>,
    emptied: HashSet<PathBuf>,
    is_incomplete: bool,
}

impl<'a> Footprint<'a> {
    /// `scratch` is a canonical folder that was empty when the test started.
    pub fn new(inspector: &'a Inspector<'a>, scratch: &'a Path) -> Self {
        let (seen, created, emptied) = Default::default();
        Self { inspector, scratch, seen, created, emptied, is_incomplete: false }
    }

    /// `path` is relative to the canonical folder `start`.
    pub fn note(&mut self, process: u32, start: &Path, path: &Path, access: Access) {
        let follows = !matches!(access, Access::LinkStatus | Access::Make | Access::Alias);
        let path = self.follow(process, start, path, follows);
        match access {
            Access::Status => self.look(&path, Aspect::Status),
            Access::LinkStatus => self.look(&path, Aspect::LinkStatus),
            Access::Read => self.look(&path, Aspect::Content),
            Access::List => self.look(&path, Aspect::Listing),
            Access::Execute => self.execute(process, start, path),
            Access::Write { creates, truncates } => self.write(path, creates, truncates),
            Access::Update => {
                self.look(&path, Aspect::Content);
                self.create(&path);
            }
            Access::Make => {
                self.look(&path, Aspect::LinkStatus);
                self.create(&path);
            }
            Access::Alias => {
                self.look(&path, Aspect::LinkStatus);
                self.look(&path, Aspect::Content);
                // What is in a folder would be read under names that say nothing of where it came from.
                self.is_incomplete |= self.counts(&path) && fs::symlink_metadata(&path).is_ok_and(|kind| kind.is_dir());
            }
        }
    }

    /// Notes what the recorder does on the test's behalf. A relative path starts at the root.
    pub fn note_own(&mut self, path: &Path, access: Access) {
        self.note(std::process::id(), self.inspector.scope.root(), path, access);
    }

    /// The test did something whose files cannot be told.
    pub fn lose_track(&mut self) {
        self.is_incomplete = true;
    }

    /// Gives the files outside the project, which most tests have in common, and those inside it. `images` are the
    /// stored paths of the binaries whose models the run names.
    pub fn finish(self, images: &[&str]) -> (Vec<FileSet>, Option<Unwatched>) {
        let root = &self.inspector.scope.root;
        let mut sets = [BTreeMap::new(), BTreeMap::new()];
        for ((path, aspect), &state) in &self.seen {
            let stored = root.to_stored(path);
            let is_image = state != State::Absent && images.iter().any(|image| image.as_bytes() == stored);
            let (aspect, state, left) = match is_image {
                true => (Aspect::Identity, self.inspector.state(path, Aspect::Identity), None),
                false => self.with_leftover(path, *aspect, state),
            };
            let file = FileInput { path: stored.clone(), aspect, state, left };
            sets[usize::from(path.starts_with(root.path()))].insert((stored, aspect), file);
        }
        let sets = sets.into_iter().filter(|set| !set.is_empty()).map(|set| FileSet(set.into_values().collect()));
        (sets.collect(), self.is_incomplete.then_some(Unwatched::Hidden))
    }

    /// What a test created and left behind is no change when it is found later, unless it has been edited.
    fn with_leftover(&self, path: &Path, aspect: Aspect, state: State) -> (Aspect, State, Option<State>) {
        let left = |aspect| Some(self.inspector.state(path, aspect)).filter(|&left| left != state);
        if state == State::Absent && self.created.contains(path) {
            let aspect = if path.is_symlink() { Aspect::LinkStatus } else { Aspect::Content };
            return (aspect, state, left(aspect));
        }
        let has_own_entries = aspect == Aspect::Listing && self.created.iter().any(|own| own.parent() == Some(path));
        (aspect, state, (has_own_entries && self.state(path, aspect) == state).then(|| left(aspect)).flatten())
    }

    fn follow(&mut self, process: u32, start: &Path, path: &Path, follows_last: bool) -> PathBuf {
        let resolved = resolve(start, path, follows_last, process);
        resolved.links.iter().for_each(|link| self.look(link, Aspect::LinkStatus));
        let root = self.inspector.scope.root();
        for folder in &resolved.left_folders {
            // What lies above the root is stored by absolute path, which holds only while the checkout stays there.
            if folder == root {
                self.look(&root.join(".."), Aspect::Identity);
            } else {
                self.look(folder, Aspect::Status);
            }
        }
        resolved.path
    }

    fn execute(&mut self, process: u32, start: &Path, mut program: PathBuf) {
        for _ in 0..=MAX_INTERPRETERS {
            self.look(&program, Aspect::Content);
            let Some(interpreter) = self.inspector.interpreter(&program) else { return };
            program = self.follow(process, start, &interpreter, true);
        }
    }

    fn write(&mut self, path: PathBuf, creates: bool, truncates: bool) {
        // The content stays, and the descriptor tells its size.
        if !truncates {
            self.look(&path, Aspect::Status);
        }
        if !creates {
            self.look(&path, Aspect::Identity);
        } else if self.create(&path) {
            return;
        }
        if !path.is_file() || rustix::fs::access(&path, Permission::WRITE_OK).is_err() {
            self.look(&path, Aspect::Status);
        } else if truncates {
            self.emptied.insert(path);
        }
    }

    /// Says whether the path is new.
    fn create(&mut self, path: &Path) -> bool {
        if !self.counts(path) {
            return true;
        }
        self.look(path.parent().unwrap_or(path), Aspect::Status);
        let is_new = self.inspector.state(path, Aspect::LinkStatus) == State::Absent;
        is_new && self.created.insert(path.into())
    }

    fn look(&mut self, path: &Path, aspect: Aspect) {
        // The folders above the root exist wherever the checkout is, and `realpath` asks about each.
        let is_given =
            matches!(aspect, Aspect::Status | Aspect::LinkStatus) && self.inspector.scope.root().starts_with(path);
        let key = (path.to_owned(), aspect);
        if !is_given && !self.seen.contains_key(&key) && self.counts(path) {
            self.seen.insert(key, self.state(path, aspect));
        }
    }

    fn state(&self, path: &Path, aspect: Aspect) -> State {
        self.inspector.state_without(path, aspect, |entry| self.created.contains(entry))
    }

    fn counts(&self, path: &Path) -> bool {
        let is_pseudo =
            PSEUDO_FOLDERS.iter().any(|folder| path.starts_with(folder)) && !path.starts_with(SHARED_MEMORY);
        let is_own = path.starts_with(self.scratch)
            || self.emptied.contains(path)
            || (!self.created.is_empty() && path.ancestors().any(|path| self.created.contains(path)));
        !is_pseudo && !is_own && !self.inspector.scope.ignores_file(path)
    }
}
