//! What the plugin learns other than through the compiler's arguments and sources, which no compiler cache hashes.

use std::env;
use std::ffi::OsStr;
use std::process::Command;

use spectrace_model::{Fingerprint, Fingerprinter, PassSettings};

/// What the plugin reads from its environment.
const PLUGIN_VARIABLES: [&str; 7] = [
    PassSettings::FLAGS_VARIABLE,
    PassSettings::DROP_LINES_VARIABLE,
    PassSettings::DROP_COUNTERS_VARIABLE,
    PassSettings::PREFIX_MAPS_VARIABLE,
    PassSettings::SHARED_VARIABLE,
    "CARGO_CRATE_NAME",
    "OUT_DIR",
];

/// Fingerprints the compiler's working directory, and the variables that it inherits or is given.
pub fn fingerprint(command: &Command) -> Fingerprint {
    let mut all = Fingerprinter::default();
    // A model's paths are absolute.
    all.bytes(env::current_dir().unwrap_or_default().as_os_str().as_encoded_bytes());
    let mut add = |name: &OsStr, value: &OsStr| _ = all.bytes(name.as_encoded_bytes()).bytes(value.as_encoded_bytes());
    for name in PLUGIN_VARIABLES {
        env::var_os(name).inspect(|value| add(name.as_ref(), value));
    }
    for (name, value) in command.get_envs() {
        value.inspect(|value| add(name, value));
    }
    all.finish()
}
