//! Takes the state of what tests inherit: variables, the machine, descriptors and the declared files.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use spectrace_model::inputs::{FileAspect, FileState, PathBytes, SharedEnvironment};
use spectrace_model::run::Digest;

use crate::inputs::variables::entry_of;
use crate::inputs::{FileInspector, InputScope, descriptors, machine};

/// Takes the inputs that all tests share, as they are now.
pub fn shared_environment(scope: &InputScope) -> SharedEnvironment {
    let hashed = |(name, value): (OsString, OsString)| {
        let name = name.to_string_lossy().into_owned();
        let digest = if scope.counts_for_all(&name) { hash(scope, &name, &value) } else { Digest::default() };
        (name, digest)
    };
    SharedEnvironment {
        variables: env::vars_os().chain(machine::facts()).chain(descriptors::files(scope)).map(hashed).collect(),
        ignored: scope.settings.ignore.clone(),
        declared: scope.settings.inputs.is_some().then(|| declared_files(scope)),
    }
}

/// Hashes the names and values of all variables that an entry of the list of volatile variables stands for.
pub fn variable_state(scope: &InputScope, entry: &str) -> FileState {
    let named = env::vars_os().map(|(name, value)| (name.to_string_lossy().into_owned(), value));
    let members = named.filter(|(name, _)| entry_of(name) == Some(entry) && !scope.ignores_variable(name));
    let members: BTreeMap<_, _> = members.collect();
    let hashes: Vec<u8> = members.iter().flat_map(|(name, value)| hash(scope, name, value).0).collect();
    if members.is_empty() { FileState::Absent } else { FileState::Present { mode: 0, detail: Digest::of(&hashes) } }
}

fn declared_files(scope: &InputScope) -> BTreeMap<PathBytes, FileState> {
    let inspector = FileInspector::new(scope);
    let state = |path: PathBuf| (scope.root.to_stored(&path), inspector.state(&path, FileAspect::Content));
    scope.declared_paths().map(state).collect()
}

fn hash(scope: &InputScope, name: &str, value: &OsStr) -> Digest {
    scope.root.masked_digest(&[name.as_bytes(), b"=", value.as_bytes()].concat())
}
