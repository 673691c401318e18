//! The flags that name a project's suites and the inputs of their tests.

use std::env;
use std::path::{Path, PathBuf};

use clap::Args;
use spectrace_engine::ProjectConfig;
use spectrace_exec::inputs::InputSettings;
use spectrace_exec::runners::cargo_command;
use spectrace_model::{Result, Suite};

use crate::flags::{StoreFlags, parse_words};
use crate::root::{self, SUITE_GROUP};

#[derive(Args)]
pub struct SuiteFlags {
    #[command(flatten)]
    sources: Sources,
    /// Test binaries that are not split into cases, because those need each other. `*` stands for any text
    #[arg(long, value_name = "NAME")]
    whole: Vec<String>,
    #[command(flatten)]
    inputs: InputFlags,
}

#[derive(Args)]
#[group(id = SUITE_GROUP)]
struct Sources {
    /// Your own test command: ctest, meson test, cargo test, cargo nextest run or automake's make check, with all its
    /// flags. Any other command is one test [default: the suites last recorded]
    #[arg(last = true, value_name = "COMMAND")]
    words: Vec<String>,
    /// The same in one string, as spectrace.toml holds it. Any number of suites may be given
    #[arg(long, value_name = "LINE", value_parser = parse_command)]
    command: Vec<std::vec::Vec<String>>,
    /// A file with one shell command a line, each a test
    #[arg(long, value_name = "FILE")]
    commands: Vec<PathBuf>,
    /// Short for `ctest` in a CMake build folder
    #[arg(long, value_name = "DIR")]
    ctest: Vec<PathBuf>,
    /// The cases of a GoogleTest executable
    #[arg(long, value_name = "BINARY")]
    gtest: Vec<PathBuf>,
    /// The cases of a Catch2 executable
    #[arg(long, value_name = "BINARY")]
    catch2: Vec<PathBuf>,
    /// Short for `meson test` in a build folder
    #[arg(long, value_name = "DIR")]
    meson: Vec<PathBuf>,
    /// Short for `cargo test --no-fail-fast ARGS`. Write --cargo='--workspace --release'
    #[arg(long, value_name = "ARGS", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    #[arg(value_parser = parse_cargo)]
    cargo: Vec<std::vec::Vec<String>>,
}

#[derive(Args)]
struct InputFlags {
    /// Files that every test depends on. With it, tests whose files were not watched can be skipped
    #[arg(long, value_name = "GLOB")]
    inputs: Option<Vec<String>>,
    /// Files that no test depends on
    #[arg(long, value_name = "GLOB")]
    ignore: Vec<String>,
    /// Environment variables that no test depends on
    #[arg(long, value_name = "GLOB")]
    ignore_env: Vec<String>,
    /// Variables and functions whose data no test depends on, such as a commit's hash. `*` stands for any text
    #[arg(long, value_name = "NAME")]
    ignore_data: Vec<String>,
    /// Tests that are never skipped. `*` stands for any text
    #[arg(long, value_name = "NAME")]
    always_run: Vec<String>,
}

impl Sources {
    fn suites(&self) -> Vec<Suite> {
        // A path relative to the project still works when the store is restored in another checkout.
        let root = env::current_dir().unwrap_or_default();
        let suites = |paths: &[PathBuf], kind: fn(PathBuf) -> Suite| -> Vec<Suite> {
            let relative = paths.iter().map(|path| path.strip_prefix(&root).unwrap_or(path));
            relative.map(|path| kind(if path.as_os_str().is_empty() { ".".into() } else { path.into() })).collect()
        };
        let directory = root::command_folder();
        let command = |words: &Vec<String>| Suite::Command { words: words.clone(), directory: directory.clone() };
        let cargo = |arguments: &Vec<String>| match directory == Path::new(".") {
            true => Suite::Cargo(arguments.clone()),
            false => command(&cargo_command(arguments)),
        };
        [
            self.command.iter().chain([&self.words]).filter(|words| !words.is_empty()).map(command).collect(),
            suites(&self.commands, Suite::Commands),
            suites(&self.ctest, Suite::Ctest),
            suites(&self.gtest, Suite::Gtest),
            suites(&self.catch2, Suite::Catch2),
            suites(&self.meson, Suite::Meson),
            self.cargo.iter().map(cargo).collect(),
        ]
        .concat()
    }
}

impl SuiteFlags {
    pub fn project(&self, store: &StoreFlags, recording: &str) -> ProjectConfig {
        let InputFlags { inputs, ignore, ignore_env, ignore_data, always_run } = &self.inputs;
        let globs = |globs: &Vec<String>| globs.iter().filter(|glob| !glob.is_empty()).cloned().collect();
        let inputs = InputSettings {
            inputs: inputs.as_ref().map(globs),
            ignore: globs(ignore),
            ignore_env: globs(ignore_env),
            ignore_data: globs(ignore_data),
            always_run: globs(always_run),
        };
        let (suites, whole) = (self.sources.suites(), self.whole.clone());
        ProjectConfig { store: store.folder.clone(), recording: recording.into(), suites, whole, inputs }
    }
}

fn parse_cargo(text: &str) -> Result<Vec<String>, &'static str> {
    shlex::split(text).ok_or("close the quote in cargo's arguments")
}

/// A line that needs a shell gets one, and is then no runner's command.
fn parse_command(text: &str) -> Result<Vec<String>, &'static str> {
    let words = Some(parse_words(text)?).filter(|words| !words.is_empty()).ok_or("give a command, such as `ctest`")?;
    let unquoted = String::from_iter(text.split('\'').step_by(2));
    let expands = |after: &str| after.starts_with(|letter: char| letter.is_alphabetic() || "({_".contains(letter));
    let needs_shell = words[0].contains('=')
        || unquoted.contains('`')
        || unquoted.split('$').skip(1).any(expands)
        || unquoted.split('"').step_by(2).any(|bare| bare.contains([';', '&', '|', '<', '>', '\n']));
    Ok(if needs_shell { ["sh", "-c", text].map(String::from).into() } else { words })
}
