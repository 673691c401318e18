//! Finds the rustc that cargo would run, and the program that it would put before that if spectrace did not.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};

use cargo_config2::Walk;
use toml::{Table, Value};

use crate::rustc;

/// Cargo refuses files that include each other, but only after this has read them.
const MAX_INCLUDE_DEPTH: u32 = 16;
/// The options before a subcommand whose value can be the next argument.
const TAKE_A_VALUE: [&str; 5] = ["--config", "--color", "--explain", "-C", "-Z"];

/// Finds the user's wrapper. An empty path says that the user has turned wrappers off.
pub fn wrapper(arguments: &[OsString], folder: &Path) -> Option<PathBuf> {
    // Inside another `spectrace cargo`, the variable names that one.
    let is_nested = env::var_os("RUSTC_WRAPPER").is_some_and(|program| Path::new(&program).ends_with(rustc::ALIAS));
    program(if is_nested { rustc::USER_WRAPPER_VARIABLE } else { "RUSTC_WRAPPER" }, "rustc-wrapper", arguments, folder)
}

/// Finds the compiler, if the user has named one.
pub fn rustc(arguments: &[OsString], folder: &Path) -> Option<PathBuf> {
    program("RUSTC", "rustc", arguments, folder).filter(|program| !program.as_os_str().is_empty())
}

/// Finds the program that a variable or a key of `[build]` names, in cargo's order of precedence.
///
/// A setting that cannot be read is passed over, since cargo reads it too and says what is wrong.
fn program(variable: &str, key: &str, arguments: &[OsString], folder: &Path) -> Option<PathBuf> {
    let words: Vec<String> =
        arguments.iter().map(|word| word.to_string_lossy().into_owned()).take_while(|word| word != "--").collect();
    let from_variable = |name: &str| env::var_os(name).map(|program| resolve(&program, folder));
    let from_option = |setting: &str| match folder.join(setting) {
        file if file.is_file() => in_file(key, &file, 0),
        _ => in_table(key, &setting.parse().ok()?, folder, folder, 0),
    };
    from_variable(variable)
        .or_else(|| rustc::values(&words, "--config").filter_map(from_option).last())
        .or_else(|| from_variable(&format!("CARGO_BUILD_{}", key.to_uppercase().replace('-', "_"))))
        .or_else(|| Walk::new(&start_of_search(&words, folder)?).find_map(|file| in_file(key, &file, 0)))
}

/// `cargo install` ignores the configuration of the working directory.
fn start_of_search(words: &[String], folder: &Path) -> Option<PathBuf> {
    let is_value = |index: usize| index > 0 && TAKE_A_VALUE.contains(&words[index - 1].as_str());
    let subcommand = words.iter().enumerate().find(|(index, word)| !word.starts_with(['-', '+']) && !is_value(*index));
    if subcommand.is_none_or(|(_, word)| word != "install") {
        return Some(folder.into());
    }
    match rustc::values(words, "--path").next() {
        Some(package) => folder.join(package).canonicalize().ok(),
        None => env::var_os("CARGO_HOME").map(|home| folder.join(home)).or_else(dirs::home_dir),
    }
}

fn in_file(key: &str, file: &Path, depth: u32) -> Option<PathBuf> {
    let folder = file.parent()?;
    in_table(key, &fs::read_to_string(file).ok()?.parse().ok()?, folder, folder.parent().unwrap_or(folder), depth)
}

/// Included files are relative to `folder`, and programs to `root`. `cargo_config2` does not follow `include`.
fn in_table(key: &str, table: &Table, folder: &Path, root: &Path, depth: u32) -> Option<PathBuf> {
    if let Some(program) = table.get("build").and_then(|build| build.get(key)) {
        return Some(resolve(program.as_str()?.as_ref(), root));
    }
    let included = table.get("include").and_then(Value::as_array).filter(|_| depth < MAX_INCLUDE_DEPTH)?;
    let mut files = included.iter().rev().filter_map(|entry| entry.get("path").unwrap_or(entry).as_str());
    files.find_map(|file| in_file(key, &folder.join(file), depth + 1))
}

/// A name without a slash is left to be found on `PATH`.
fn resolve(program: &OsStr, root: &Path) -> PathBuf {
    if program.as_encoded_bytes().contains(&b'/') { root.join(program) } else { program.into() }
}
