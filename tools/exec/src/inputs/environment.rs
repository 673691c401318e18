//! Takes the state of what tests inherit: variables, the machine, descriptors and the declared files.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use spectrace_model::inputs::{FileAspect, FileState, PathBytes, SharedEnvironment};
use spectrace_model::run::Digest;

use crate::inputs::variable_states::hash;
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

fn declared_files(scope: &InputScope) -> BTreeMap<PathBytes, FileState> {
    let inspector = FileInspector::new(scope);
    let state = |path: PathBuf| (scope.root.to_stored(&path), inspector.state(&path, FileAspect::Content));
    scope.declared_paths().map(state).collect()
}
