//! Hashes the values of environment variables.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use spectrace_model::inputs::FileState;
use spectrace_model::run::Digest;

use crate::inputs::InputScope;
use crate::inputs::variables::entry_of;

/// Hashes the names and values of all variables that an entry of the list of volatile variables stands for.
pub fn variable_state(scope: &InputScope, entry: &str) -> FileState {
    let named = env::vars_os().map(|(name, value)| (name.to_string_lossy().into_owned(), value));
    let members = named.filter(|(name, _)| entry_of(name) == Some(entry) && !scope.ignores_variable(name));
    let members: BTreeMap<_, _> = members.collect();
    let hashes: Vec<u8> = members.iter().flat_map(|(name, value)| hash(scope, name, value).0).collect();
    if members.is_empty() { FileState::Absent } else { FileState::Present { mode: 0, detail: Digest::of(&hashes) } }
}

pub fn hash(scope: &InputScope, name: &str, value: &OsStr) -> Digest {
    scope.root.masked_digest(&[name.as_bytes(), b"=", value.as_bytes()].concat())
}
