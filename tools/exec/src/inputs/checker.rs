//! Compares the inputs of recorded runs with what is there now.

use std::cell::OnceCell;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use spectrace_model::inputs::{FileAspect, FileInput, FileSet, FileState, PathBytes, SharedEnvironment};
use spectrace_model::run::{Digest, Run};
use spectrace_model::{InputChange, InputDifference, Result};
use spectrace_store::Store;

use crate::inputs::environment::shared_environment;
use crate::inputs::inspector::FileInspector;
use crate::inputs::unread::{LibrarySearch, is_read_by_runner};
use crate::inputs::{InputScope, RenamedRuns, endpoints};
use crate::runners::Test;

/// Bounds the memory of a long run under a runner.
const MAX_HELD_SETS: usize = 1024;

/// Finds the inputs that have changed since a run. It looks at each file and each shared set once, so it must
/// [forget](Self::forget_files) them when they may have changed.
pub struct InputChecker<'a> {
    scope: &'a InputScope,
    inspector: FileInspector<'a>,
    /// The shared environment. It is taken for the first test, since a runner may build declared inputs.
    now: OnceCell<SharedEnvironment>,
    environments: HashMap<Digest, EnvironmentDiff>,
    /// The stored sets that have been read.
    sets: HashMap<Digest, Rc<StoredSet>>,
    /// The first change in each of them.
    changes: HashMap<Digest, Option<InputChange>>,
    /// Whether each has a file that was edited after a time.
    edited: HashMap<(Digest, SystemTime), bool>,
    states: HashMap<(PathBytes, FileAspect), FileState>,
    libraries: LibrarySearch,
    pub renamed: RenamedRuns,
}

/// Holds a decoded set of files.
struct StoredSet {
    files: Vec<FileInput>,
    /// Those that may be executables or shared libraries.
    programs: Vec<(PathBuf, FileAspect)>,
}

/// Says how a recorded environment differs from today's.
struct EnvironmentDiff {
    variables: Vec<(String, InputDifference)>,
    files: Option<InputChange>,
    has_declared_inputs: bool,
}

impl<'a> InputChecker<'a> {
    pub fn new(scope: &'a InputScope) -> Self {
        Self {
            scope,
            inspector: FileInspector::new(scope),
            now: OnceCell::new(),
            environments: HashMap::new(),
            sets: HashMap::new(),
            changes: HashMap::new(),
            edited: HashMap::new(),
            states: HashMap::new(),
            libraries: LibrarySearch::default(),
            renamed: RenamedRuns::default(),
        }
    }

    pub fn forget_files(&mut self) {
        self.changes.clear();
        self.states.clear();
        if self.sets.len() > MAX_HELD_SETS {
            self.sets.clear();
        }
    }

    /// Gives a test's run as if its binary had had the name that it has now, if that is another.
    pub fn rename(&mut self, test: &Test, run: &Run, store: &Store) -> Result<Option<Run>> {
        self.renamed.rename(test, run, (self.scope, store))
    }

    /// Finds the first reason why `test` may not get the inputs that it had in `run`. `code_may_read` says whether
    /// the run's code with probes may have read a variable.
    pub fn change(
        &mut self,
        test: &Test,
        run: &Run,
        store: &Store,
        code_may_read: &dyn Fn(&str) -> Result<bool>,
    ) -> Result<Option<InputChange>> {
        let (inputs, scope) = (&run.inputs, self.scope);
        let sets = inputs.files.iter().map(|&digest| self.set(digest, store)).collect::<Result<Vec<_>>>()?;
        let files = |aspect| sets.iter().flat_map(|set| &set.files).filter(move |file| file.aspect == aspect);
        let known_libraries = OnceCell::new();
        let mut may_read = |name: &str| -> Result<bool> {
            // A doctest's compiler can read any variable.
            let libraries = || files(FileAspect::KnownLibrary).filter(|_| test.entry.doctest.is_none());
            let libraries = known_libraries.get_or_init(|| Vec::from_iter(libraries().map(|file| file.path.clone())));
            Ok(self.libraries.may_read(scope, libraries, name) || code_may_read(name)?)
        };

        let (definition, parts) = scope.definition(test);
        if inputs.definition != definition {
            let old = FileSet(files(FileAspect::Definition).cloned().collect());
            for (part, difference) in changed_parts(&old, &parts) {
                if part.strip_prefix("variable ").map_or(Ok(true), &mut may_read)? {
                    return Ok(Some(InputChange::Definition { part, difference }));
                }
            }
            if inputs.definition != scope.definition_digest(&test.defining_command(), &old) {
                let part = if test.entry.doctest.is_some() { "text" } else { "command" }.into();
                return Ok(Some(InputChange::Definition { part, difference: InputDifference::Changed }));
            }
        }
        let now = self.now.get_or_init(|| shared_environment(scope));
        let diff = match self.environments.entry(inputs.environment) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(compare(scope, &store.inputs(inputs.environment)?, now)),
        };
        for (name, difference) in diff.variables.iter().filter(|(name, _)| !test.entry.environment.contains_key(name)) {
            if is_read_by_runner(test, name) || may_read(name)? {
                return Ok(Some(InputChange::Variable { name: name.clone(), difference: *difference }));
            }
        }
        if diff.files.is_some() {
            return Ok(diff.files.clone());
        }
        let unwatched = inputs.unwatched.clone().filter(|why| !(diff.has_declared_inputs && why.is_about_files()));
        let change = inputs.files.iter().zip(&sets).find_map(|(&digest, set)| self.set_change(digest, set));
        Ok(change.or(unwatched.map(|why| InputChange::Unwatched { why })))
    }

    /// Says whether a run read a file of the project that has other content now, and that was edited or deleted after
    /// a time.
    pub fn read_edited_file(&mut self, run: &Run, store: &Store, after: SystemTime) -> Result<bool> {
        for &key in &run.inputs.files {
            if !self.edited.contains_key(&(key, after)) {
                let (set, root) = (self.set(key, store)?, self.scope.root());
                let is_edited = |file: &&FileInput| {
                    let path = root.join(OsStr::from_bytes(&file.path));
                    let time = || path.ancestors().find_map(|path| path.metadata().ok()?.modified().ok());
                    file.aspect == FileAspect::Content && path.starts_with(root) && time() > Some(after)
                };
                let change = set.files.iter().filter(is_edited).find_map(|file| self.file_change(file.clone()));
                self.edited.insert((key, after), change.is_some());
            }
        }
        Ok(run.inputs.files.iter().any(|&key| self.edited[&(key, after)]))
    }

    /// Lists the executables and shared libraries that a run may have loaded, once [`Self::change`] has found its
    /// inputs unchanged.
    pub fn programs(&self, run: &Run) -> impl Iterator<Item = &Path> {
        self.sets_of(run).flat_map(|set| &set.programs).map(|(path, _)| path.as_path())
    }

    /// Says whether one of [`Self::programs`] has probes and started more than once.
    pub fn was_restarted(&self, run: &Run, binary: &Path) -> bool {
        let mut programs = self.sets_of(run).flat_map(|set| &set.programs);
        programs.any(|(path, aspect)| *aspect == FileAspect::Restart && path == binary)
    }

    /// Lists the files that the run left behind and that are gone, once [`Self::change`] has found its inputs
    /// unchanged.
    pub fn lost_outputs(&self, run: &Run) -> impl Iterator<Item = &Path> {
        let outputs = self.sets_of(run).flat_map(|set| &set.files).filter(|file| file.aspect == FileAspect::Output);
        let paths = outputs.map(|file| Path::new(OsStr::from_bytes(&file.path)));
        paths.filter(|path| self.scope.root().join(path).symlink_metadata().is_err())
    }

    fn sets_of(&self, run: &Run) -> impl Iterator<Item = &Rc<StoredSet>> {
        run.inputs.files.iter().filter_map(|digest| self.sets.get(digest))
    }

    fn set(&mut self, key: Digest, store: &Store) -> Result<Rc<StoredSet>> {
        if let Some(known) = self.sets.get(&key) {
            return Ok(known.clone());
        }
        let FileSet(files) = self.renamed.set(key).cloned().map_or_else(|| store.inputs(key), Ok)?;
        let programs = files.iter().filter(|file| may_be_program(file));
        let programs = programs.map(|file| (OsStr::from_bytes(&file.path).into(), file.aspect)).collect();
        Ok(self.sets.entry(key).or_insert(Rc::new(StoredSet { files, programs })).clone())
    }

    fn set_change(&mut self, key: Digest, set: &StoredSet) -> Option<InputChange> {
        if let Some(known) = self.changes.get(&key) {
            return known.clone();
        }
        let change = set.files.iter().find_map(|file| self.file_change(file.clone()));
        self.changes.entry(key).or_insert(change).clone()
    }

    fn file_change(&mut self, FileInput { path, aspect, state, left }: FileInput) -> Option<InputChange> {
        let (name, absolute) = (String::from_utf8_lossy(&path).into_owned(), self.scope.root.locate(&path));
        let is_ignored = match aspect {
            FileAspect::Definition | FileAspect::Body | FileAspect::Output | FileAspect::KnownLibrary => true,
            FileAspect::Variable => self.scope.ignores_variable(&name),
            _ => self.scope.ignores_file(&absolute),
        };
        if is_ignored {
            return None;
        }
        let now = *self.states.entry((path, aspect)).or_insert_with(|| match aspect {
            FileAspect::Variable => self.inspector.variable(&name),
            FileAspect::Endpoint => endpoints::state(&name),
            FileAspect::Restart => FileState::Absent,
            _ => self.inspector.state(&absolute, aspect),
        });
        let existing = |state| Some(state).filter(|&state| state != FileState::Absent);
        let difference = InputDifference::between(existing(state), existing(now)).filter(|_| left != Some(now))?;
        Some(match (aspect, difference) {
            (FileAspect::Variable, _) => InputChange::Variable { name, difference },
            (FileAspect::Endpoint, _) => InputChange::Endpoint { name },
            (FileAspect::Listing, InputDifference::Changed) => InputChange::Listing { path: name },
            (FileAspect::Size, InputDifference::Changed) => InputChange::Appended { path: name },
            (FileAspect::Obstacle, _) => InputChange::File { path: name, difference: InputDifference::Changed },
            _ => InputChange::File { path: name, difference },
        })
    }
}

/// Names the parts of a definition that differ.
fn changed_parts(old: &FileSet, new: &FileSet) -> Vec<(String, InputDifference)> {
    let [old, new] = [old, new].map(|FileSet(parts)| {
        BTreeMap::from_iter(parts.iter().map(|part| (String::from_utf8_lossy(&part.path).into_owned(), part.state)))
    });
    differences(&old, &new).collect()
}

/// A shared library need not be executable, and may be known only by the name of a symbolic link to it.
fn may_be_program(file: &FileInput) -> bool {
    let FileState::Present { mode, .. } = file.state else { return file.aspect == FileAspect::Restart };
    let is_library = memchr::memmem::find(&file.path, b".so").is_some();
    match mode & libc::S_IFMT {
        libc::S_IFREG => file.aspect == FileAspect::Content && (mode & 0o111 != 0 || is_library),
        libc::S_IFLNK => is_library,
        _ => false,
    }
}

fn compare(scope: &InputScope, old: &SharedEnvironment, new: &SharedEnvironment) -> EnvironmentDiff {
    let variables = differences(&old.variables, &new.variables).filter(|(name, _)| scope.counts_for_all(name));
    let unignored = old.ignored.iter().find(|glob| !new.ignored.contains(glob));
    let none = BTreeMap::new();
    let declared = new.declared.as_ref().and_then(|new| {
        let mut changed = differences(old.declared.as_ref().unwrap_or(&none), new);
        let (path, difference) = changed.find(|(path, _)| !scope.ignores_file(&scope.root.locate(path)))?;
        Some(InputChange::Declared { path: String::from_utf8_lossy(&path).into(), difference })
    });
    EnvironmentDiff {
        variables: variables.collect(),
        files: unignored.map(|glob| InputChange::NoLongerIgnored { glob: glob.clone() }).or(declared),
        has_declared_inputs: new.declared.is_some(),
    }
}

fn differences<'a, K: Ord + Clone, V: PartialEq>(
    old: &'a BTreeMap<K, V>,
    new: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (K, InputDifference)> {
    let keys = old.keys().chain(new.keys().filter(|key| !old.contains_key(key)));
    keys.filter_map(|key| {
        InputDifference::between(old.get(key), new.get(key)).map(|difference| (key.clone(), difference))
    })
}
