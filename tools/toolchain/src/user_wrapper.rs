//! Finds the program that cargo would put before rustc, if spectrace did not take that place.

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

/// Finds the user's wrapper, in cargo's order of precedence. An empty path says that the user has turned wrappers off.
///
/// A setting that cannot be read is passed over, since cargo reads it too and says what is wrong.
pub fn find(arguments: &[OsString]) -> Option<PathBuf> {
    let folder = env::current_dir().ok()?;
    let words: Vec<String> =
        arguments.iter().map(|word| word.to_string_lossy().into_owned()).take_while(|word| word != "--").collect();
    let from_variable = |name| env::var_os(name).map(|program| resolve(&program, &folder));
    let from_option = |setting: &str| match folder.join(setting) {
        file if file.is_file() => in_file(&file, 0),
        _ => in_table(&setting.parse().ok()?, &folder, &folder, 0),
    };
    // Inside another `spectrace cargo`, the variable names that one.
    let is_spectrace = |program: &PathBuf| program.ends_with(rustc::ALIAS);
    from_variable("RUSTC_WRAPPER")
        .and_then(
            |program| if is_spectrace(&program) { from_variable(rustc::USER_WRAPPER_VARIABLE) } else { Some(program) },
        )
        .or_else(|| rustc::values(&words, "--config").filter_map(from_option).last())
        .or_else(|| from_variable("CARGO_BUILD_RUSTC_WRAPPER"))
        .or_else(|| Walk::new(&start_of_search(&words, &folder)?).find_map(|file| in_file(&file, 0)))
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

fn in_file(file: &Path, depth: u32) -> Option<PathBuf> {
    let folder = file.parent()?;
    in_table(&fs::read_to_string(file).ok()?.parse().ok()?, folder, folder.parent().unwrap_or(folder), depth)
}

/// Included files are relative to `folder`, and programs to `root`. `cargo_config2` does not follow `include`.
fn in_table(table: &Table, folder: &Path, root: &Path, depth: u32) -> Option<PathBuf> {
    if let Some(program) = table.get("build").and_then(|build| build.get("rustc-wrapper")) {
        return Some(resolve(program.as_str()?.as_ref(), root));
    }
    let included = table.get("include").and_then(Value::as_array).filter(|_| depth < MAX_INCLUDE_DEPTH)?;
    let mut files = included.iter().rev().filter_map(|entry| entry.get("path").unwrap_or(entry).as_str());
    files.find_map(|file| in_file(&folder.join(file), depth + 1))
}

/// A name without a slash is left to be found on `PATH`.
fn resolve(program: &OsStr, root: &Path) -> PathBuf {
    if program.as_encoded_bytes().contains(&b'/') { root.join(program) } else { program.into() }
}
