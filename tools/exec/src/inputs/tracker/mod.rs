//! Collects all that one run of a test depended on besides code with probes.

mod files;
mod programs;
mod readers;
mod repeats;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use spectrace_model::inputs::{FileAspect, FileInput, FileSet, FileState, Unwatched};

use crate::inputs::inspector::Originals;
use crate::inputs::loader::LoaderCache;
use crate::inputs::mentions::VariableMentions;
use crate::inputs::peers::Peers;
use crate::inputs::process::KnownProgram;
use crate::inputs::resolve::Origin;
use crate::inputs::starts::{ImageStarts, StartOutcome};
use crate::inputs::{FileAccess, FileInspector, RecordedImage};
use crate::runners::{DoctestStage, RunnerEntry, Test};
use readers::VariableReaders;
use repeats::RepeatedLooks;

/// Notes what one test uses while it runs.
pub struct InputTracker<'a> {
    inspector: &'a FileInspector<'a>,
    scratch: &'a Path,
    seen: HashMap<(PathBuf, FileAspect), Seen>,
    /// What was absent until the test made it.
    created: HashSet<PathBuf>,
    emptied: HashSet<PathBuf>,
    originals: Originals,
    /// For each binary with probes that was opened to be read, the threads that did so.
    readers: HashMap<PathBuf, Vec<u32>>,
    starts: ImageStarts,
    loaders: LoaderCache,
    repeats: RepeatedLooks,
    variable_readers: VariableReaders,
    pub(crate) peers: Peers,
    pub(crate) mentions: VariableMentions,
    unwatched: Option<Unwatched>,
    depends_on_lists: bool,
    /// Its runner orders the tests, and nothing says which of them need this one.
    may_supply_others: bool,
}

#[derive(Clone)]
struct Seen {
    /// As it was when the test first looked.
    state: FileState,
    /// Who asked for the file's status, if only programs of one kind did.
    asker: KnownProgram,
}

/// Holds what a fork server used while it started, and so what each of its tests depends on. It has changed no file.
#[derive(Clone)]
pub struct StartUpInputs {
    seen: HashMap<(PathBuf, FileAspect), Seen>,
    readers: HashMap<PathBuf, Vec<u32>>,
    starts: ImageStarts,
    mentions: VariableMentions,
    variable_readers: VariableReaders,
    unwatched: Option<Unwatched>,
}

/// Holds the inputs of a test that has ended.
pub struct ObservedInputs {
    /// The files outside the project, which most tests have in common, and all else.
    pub sets: Vec<FileSet>,
    pub unwatched: Option<Unwatched>,
    /// The stored path of a binary with probes that started and did not check in.
    pub lost_image: Option<String>,
}

impl<'a> InputTracker<'a> {
    /// Starts to track a test. `scratch` is a canonical folder that was empty when the test started.
    pub fn new(inspector: &'a FileInspector<'a>, scratch: &'a Path, test: &Test) -> Self {
        let mut tracker = Self::of_start_up(inspector, scratch);
        let texts = test.entry.environment.values().flatten().chain([&test.command.line]);
        texts.for_each(|text| tracker.mentions.add(&VariableMentions::in_text(text.as_bytes())));
        tracker.may_supply_others = test.entry.runner_command.is_some() && !test.entry.is_related;
        if let Some(doctest) = &test.entry.doctest {
            // Its binary is made for this run, in a folder of its own. Its libraries are compared by their source.
            tracker.created.extend(doctest.binary.parent().and_then(|folder| folder.canonicalize().ok()));
            tracker.created.extend(
                doctest
                    .library_folders
                    .iter()
                    .filter(|_| doctest.stage != DoctestStage::Run)
                    .filter_map(|it| it.canonicalize().ok()),
            );
        }
        tracker
    }

    /// Starts to track a fork server, which belongs to no one test.
    pub fn of_start_up(inspector: &'a FileInspector<'a>, scratch: &'a Path) -> Self {
        let (seen, created, emptied, originals, readers, starts, loaders, repeats, peers) = Default::default();
        Self {
            inspector,
            scratch,
            seen,
            created,
            emptied,
            originals,
            readers,
            starts,
            loaders,
            repeats,
            variable_readers: VariableReaders::default(),
            peers,
            mentions: inspector.inherited_mentions.clone(),
            unwatched: None,
            depends_on_lists: false,
            may_supply_others: false,
        }
    }

    pub fn into_start_up(mut self) -> StartUpInputs {
        // Each test would look at these when it ends.
        self.starts.clone().paths().for_each(|path| self.look(path, FileAspect::Identity));
        let Self { seen, readers, starts, mentions, variable_readers, unwatched, .. } = self;
        StartUpInputs { seen, readers, starts, mentions, variable_readers, unwatched }
    }

    /// Adds the inputs of the fork server from which the test's first `process` comes.
    pub fn inherit(
        &mut self,
        StartUpInputs { seen, readers, starts, mentions, variable_readers, unwatched }: StartUpInputs,
        process: u32,
    ) {
        self.seen.extend(seen);
        self.readers.extend(readers);
        (self.starts, self.variable_readers) = (starts, variable_readers);
        self.starts.pass_to(process);
        self.mentions.add(&mentions);
        unwatched.into_iter().for_each(|why| self.lose_track(why));
    }

    /// Notes what the recorder does on the test's behalf. A relative path starts at the root.
    pub fn note_own(&mut self, path: &Path, access: FileAccess) {
        self.note(Origin::new(std::process::id(), self.inspector.scope.root()), path, access, true);
    }

    /// Notes the folder and the programs that a process used before there was anyone to listen.
    pub fn note_start(&mut self, entry: &RunnerEntry, programs: &[PathBuf]) {
        entry.directory.iter().for_each(|path| self.note_own(path, FileAccess::Presence));
        programs.iter().for_each(|program| self.note_own(&entry.locate(program), FileAccess::Execute));
    }

    /// Notes that the test depends on something that cannot be compared. Of several reasons, one that asks for more is
    /// kept.
    pub fn lose_track(&mut self, why: Unwatched) {
        let rank = |why: &Unwatched| (matches!(why, Unwatched::Privileged(_)), !why.is_about_files());
        if self.unwatched.as_ref().is_none_or(|known| rank(&why) > rank(known)) {
            self.unwatched = Some(why);
        }
    }

    /// Notes that the test may run other cases once a binary's list of them changes.
    pub fn depend_on_lists(&mut self) {
        self.depends_on_lists = true;
    }

    /// Notes that the test uses a port, an abstract socket or the like.
    pub(crate) fn note_endpoint(&mut self, name: &str, process: u32) {
        if self.peers.is_outside(name, process) {
            self.note_outsider(Path::new(name));
        }
    }

    /// Notes that the test talks to a process or a device outside it.
    pub(crate) fn note_outsider(&mut self, name: &Path) {
        let scope = self.inspector.scope;
        if !scope.ignores_file(&scope.root().join(name)) {
            self.lose_track(Unwatched::Outsider(self.stored(name)));
        }
    }

    pub fn finish(mut self, images: &[RecordedImage]) -> ObservedInputs {
        let root = &self.inspector.scope.root;
        let lost_image = self.settle_images(images);
        if self.unwatched.is_some() {
            self.mentions.add(self.inspector.declared_mentions());
            self.variable_readers.add_unknown();
        }
        let mut sets = [BTreeMap::new(), BTreeMap::new()];
        let mut add = |is_shared: bool, path: Vec<u8>, aspect, state, left| {
            sets[usize::from(!is_shared)].insert((path.clone(), aspect), FileInput { path, aspect, state, left });
        };
        for ((path, aspect), seen) in &self.seen {
            let left = self.equivalent_leftover(path, *aspect, seen);
            add(!path.starts_with(root.path()), root.to_stored(path), *aspect, seen.state, left);
        }
        for path in self.created.iter().chain(&self.emptied).filter(|_| self.may_supply_others) {
            if path.starts_with(root.path()) && path.symlink_metadata().is_ok() {
                add(false, root.to_stored(path), FileAspect::Output, FileState::Absent, None);
            }
        }
        for library in self.variable_readers.known_libraries() {
            add(true, root.to_stored(library), FileAspect::KnownLibrary, FileState::Absent, None);
        }
        for name in &self.peers.free {
            add(false, name.clone().into(), FileAspect::Endpoint, FileState::Absent, None);
        }
        for image in images.iter().filter(|image| image.starts > 1 || self.depends_on_lists) {
            add(false, root.to_stored(&image.path), FileAspect::Restart, FileState::Absent, None);
        }
        for &entry in &self.mentions.variables {
            add(false, entry.into(), FileAspect::Variable, self.inspector.variable(entry), None);
        }
        let sets = sets.into_iter().filter(|set| !set.is_empty()).map(|set| FileSet(set.into_values().collect()));
        ObservedInputs { sets: sets.collect(), unwatched: self.unwatched, lost_image }
    }

    /// Decides how each binary is compared: by its model if it only ran, and else by its bytes. Gives one that was
    /// lost.
    fn settle_images(&mut self, images: &[RecordedImage]) -> Option<String> {
        let mut lost = None;
        for (path, outcome) in std::mem::take(&mut self.starts).outcomes(images) {
            self.look(path, if outcome == StartOutcome::Recorded { FileAspect::Identity } else { FileAspect::Content });
            if outcome != StartOutcome::Recorded {
                self.variable_readers.add_unknown();
            }
            lost = lost.or((outcome == StartOutcome::Lost).then(|| self.stored(path)));
        }
        for RecordedImage { path, .. } in images {
            fs::metadata(path).iter().for_each(|metadata| self.mentions.add(&self.inspector.mentions(path, metadata)));
            if self.readers.get(path).is_some_and(Vec::is_empty) {
                self.seen.remove(&(path.clone(), FileAspect::Content));
            }
            // Without `-nt` or `-ot`, a shell learns no more of a program than that it is there.
            for key in [FileAspect::Status, FileAspect::LinkStatus].map(|aspect| (path.clone(), aspect)) {
                if self
                    .seen
                    .get(&key)
                    .is_some_and(|seen| seen.asker == KnownProgram::Shell && !self.mentions.compares_times)
                {
                    self.seen.remove(&key);
                }
            }
        }
        lost
    }

    /// What the test left in place of a file that only `rm` or the like asked about. Its next run may find that
    /// instead, and so an output with a time in it does not choose the test for ever.
    fn equivalent_leftover(&self, path: &Path, aspect: FileAspect, seen: &Seen) -> Option<FileState> {
        let left = (seen.asker == KnownProgram::FileTool).then(|| self.inspector.state(path, aspect))?;
        let mode = |state| if let FileState::Present { mode, .. } = state { Some(mode) } else { None };
        let was_replaced = self.emptied.contains(path) || self.originals.contains_key(path);
        (was_replaced && left != seen.state && mode(left) == mode(seen.state)).then_some(left)
    }

    fn stored(&self, path: &Path) -> String {
        self.inspector.scope.root.relative(path).display().to_string()
    }
}
