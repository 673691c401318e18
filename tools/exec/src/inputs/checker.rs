//! Compares the inputs of recorded runs with what is there now.

use std::cell::OnceCell;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use spectrace_model::inputs::{FileAspect, FileInput, FileSet, FileState, PathBytes, SharedEnvironment};
use spectrace_model::run::{Digest, Run};
use spectrace_model::{InputChange, InputDifference};
use spectrace_store::{Store, StoreError};

use crate::inputs::environment::{shared_environment, variable_state};
use crate::inputs::inspector::FileInspector;
use crate::inputs::{InputScope, endpoints};
use crate::runners::Test;

/// Finds the inputs that have changed since a run. It looks at each file and each shared set once, so it must
/// [forget](Self::forget_files) them when they may have changed.
pub struct InputChecker<'a> {
    scope: &'a InputScope,
    inspector: FileInspector<'a>,
    /// The shared environment. It is taken for the first test, since a runner may build declared inputs.
    now: OnceCell<SharedEnvironment>,
    environments: HashMap<Digest, EnvironmentDiff>,
    file_sets: HashMap<Digest, Option<InputChange>>,
    /// The files of each set that may be executables or shared libraries.
    programs: HashMap<Digest, Vec<(PathBuf, FileAspect)>>,
    /// The files of each set that its test left behind.
    outputs: HashMap<Digest, Vec<PathBuf>>,
    states: HashMap<(PathBytes, FileAspect), FileState>,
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
            file_sets: HashMap::new(),
            programs: HashMap::new(),
            outputs: HashMap::new(),
            states: HashMap::new(),
        }
    }

    pub fn forget_files(&mut self) {
        self.file_sets.clear();
        self.states.clear();
    }

    /// Finds the first reason why `test` may not get the inputs that it had in `run`.
    pub fn change(&mut self, test: &Test, run: &Run, store: &Store) -> Result<Option<InputChange>, StoreError> {
        let inputs = &run.inputs;
        let (definition, parts) = self.scope.definition(test);
        if inputs.definition != definition {
            let old = inputs.files.last().map(|&digest| store.inputs(digest)).transpose()?;
            let text = if test.entry.doctest.is_some() { "text" } else { "command" };
            return Ok(Some(changed_part(old.unwrap_or_default(), parts, text)));
        }
        let now = self.now.get_or_init(|| shared_environment(self.scope));
        let diff = match self.environments.entry(inputs.environment) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(compare(self.scope, &store.inputs(inputs.environment)?, now)),
        };
        let is_inherited = |(name, _): &&(String, _)| !test.entry.environment.contains_key(name);
        if let Some((name, difference)) = diff.variables.iter().find(is_inherited).cloned() {
            return Ok(Some(InputChange::Variable { name, difference }));
        }
        if diff.files.is_some() {
            return Ok(diff.files.clone());
        }
        let unwatched = inputs.unwatched.clone().filter(|why| !(diff.has_declared_inputs && why.is_about_files()));
        for &digest in &inputs.files {
            if let Some(change) = self.file_set_change(digest, store)? {
                return Ok(Some(change));
            }
        }
        Ok(unwatched.map(|why| InputChange::Unwatched { why }))
    }

    /// Lists the executables and shared libraries that a run may have loaded, once [`Self::change`] has found its
    /// inputs unchanged.
    pub fn programs(&self, run: &Run) -> impl Iterator<Item = &Path> {
        self.programs_in(run).map(|(path, _)| path.as_path())
    }

    /// Says whether one of [`Self::programs`] has probes and started more than once.
    pub fn was_restarted(&self, run: &Run, binary: &Path) -> bool {
        self.programs_in(run).any(|(path, aspect)| *aspect == FileAspect::Restart && path == binary)
    }

    /// Lists the files that the run left behind and that are gone, once [`Self::change`] has found its inputs
    /// unchanged.
    pub fn lost_outputs(&self, run: &Run) -> impl Iterator<Item = &Path> {
        let outputs = run.inputs.files.iter().filter_map(|digest| self.outputs.get(digest)).flatten();
        outputs.map(PathBuf::as_path).filter(|path| self.scope.root().join(path).symlink_metadata().is_err())
    }

    fn programs_in(&self, run: &Run) -> impl Iterator<Item = &(PathBuf, FileAspect)> {
        run.inputs.files.iter().filter_map(|digest| self.programs.get(digest)).flatten()
    }

    fn file_set_change(&mut self, digest: Digest, store: &Store) -> Result<Option<InputChange>, StoreError> {
        if let Some(known) = self.file_sets.get(&digest) {
            return Ok(known.clone());
        }
        let FileSet(files) = store.inputs(digest)?;
        let outputs = files.iter().filter(|file| file.aspect == FileAspect::Output);
        self.outputs.insert(digest, outputs.map(|file| OsStr::from_bytes(&file.path).into()).collect());
        let programs = files.iter().filter(|file| may_be_program(file));
        self.programs
            .insert(digest, programs.map(|file| (OsStr::from_bytes(&file.path).into(), file.aspect)).collect());
        let change = files.into_iter().find_map(|file| self.file_change(file));
        self.file_sets.insert(digest, change.clone());
        Ok(change)
    }

    fn file_change(&mut self, FileInput { path, aspect, state, left }: FileInput) -> Option<InputChange> {
        let (name, absolute) = (String::from_utf8_lossy(&path).into_owned(), self.scope.root.locate(&path));
        let is_ignored = match aspect {
            FileAspect::Definition | FileAspect::Body | FileAspect::Output => true,
            FileAspect::Variable => self.scope.ignores_variable(&name),
            _ => self.scope.ignores_file(&absolute),
        };
        if is_ignored {
            return None;
        }
        let now = *self.states.entry((path, aspect)).or_insert_with(|| match aspect {
            FileAspect::Variable => variable_state(self.scope, &name),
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

/// Names the part of a definition that differs. A run's last set has the parts, if there are any. `text` names the one
/// that no set holds.
fn changed_part(old: FileSet, new: FileSet, text: &str) -> InputChange {
    let [old, new] = [old, new].map(|FileSet(parts)| {
        let parts = parts.into_iter().filter(|part| part.aspect == FileAspect::Definition);
        BTreeMap::from_iter(parts.map(|part| (String::from_utf8_lossy(&part.path).into_owned(), part.state)))
    });
    let (part, difference) = differences(&old, &new).next().unwrap_or((text.into(), InputDifference::Changed));
    InputChange::Definition { part, difference }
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
