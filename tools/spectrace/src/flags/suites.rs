//! The flags that several commands share.

use std::env;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, Args};
use spectrace_engine::{Project, VerdictOptions};
use spectrace_exec::inputs::InputSettings;
use spectrace_exec::recorder::{DEFAULT_TRACE_LIMIT, RunOptions};
use spectrace_exec::runners::cargo_command;
use spectrace_model::{Result, Suite};
use spectrace_store::{DEFAULT_FOLDER, Store, StoreError};

use crate::root::{self, SUITE_GROUP};

#[derive(Args)]
pub struct StoreFlags {
    /// The folder that holds the recordings
    #[arg(long = "store", value_name = "DIR", default_value = DEFAULT_FOLDER)]
    pub folder: PathBuf,
}

impl StoreFlags {
    pub fn open(&self) -> Result<Store, StoreError> {
        Store::open(&self.folder)
    }

    pub fn open_or_create(&self) -> Result<Store, StoreError> {
        Store::open_or_create(&self.folder)
    }
}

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
    pub fn project(&self, store: &StoreFlags, recording: &str) -> Project {
        let InputFlags { inputs, ignore, ignore_env, always_run } = &self.inputs;
        let globs = |globs: &Vec<String>| globs.iter().filter(|glob| !glob.is_empty()).cloned().collect();
        let inputs = InputSettings {
            inputs: inputs.as_ref().map(globs),
            ignore: globs(ignore),
            ignore_env: globs(ignore_env),
            always_run: globs(always_run),
        };
        let (suites, whole) = (self.sources.suites(), self.whole.clone());
        Project { store: store.folder.clone(), recording: recording.into(), suites, whole, inputs }
    }
}

#[derive(Args)]
pub struct VerdictFlags {
    /// A test passes if its output and status are as in this recording [default: if its runner says so]
    #[arg(long, value_name = "RECORDING")]
    oracle: Option<String>,
    /// A file with a test's name and `pass`, `fail` or `skip` on each line. It overrules all else for those tests
    #[arg(long, value_name = "FILE")]
    verdicts: Option<PathBuf>,
}

impl VerdictFlags {
    pub fn options(&self) -> VerdictOptions {
        VerdictOptions { oracle: self.oracle.clone(), file: self.verdicts.clone() }
    }
}

#[derive(Args)]
pub struct RunFlags {
    /// How many tests run at once [default: as many as the suite's own runner would]
    #[arg(long, short, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    jobs: Option<NonZeroUsize>,
    /// How long a test may take before all its processes are killed [default: the runner's limit, or 600 where
    /// there is no runner]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_negative_numbers = true)]
    timeout: Option<Duration>,
    /// How many more times a failing test may try to pass
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    retries: u32,
    /// Whether to watch which files the tests use
    #[arg(long, value_name = "on|off", default_value = "on", action = ArgAction::Set, hide_possible_values = true)]
    #[arg(value_parser = BoolishValueParser::new())]
    files: bool,
    /// How much of one test's compressed trace may be stored, such as 500M or 2G. Past it the test is always chosen
    /// [default: 256M]
    #[arg(long, value_name = "SIZE", value_parser = parse_size, allow_negative_numbers = true)]
    trace_limit: Option<u64>,
}

impl RunFlags {
    pub fn options(&self) -> RunOptions {
        RunOptions {
            jobs: self.jobs,
            timeout: self.timeout,
            retries: self.retries,
            watches_files: self.files,
            trace_limit: self.trace_limit.unwrap_or(DEFAULT_TRACE_LIMIT),
            ..RunOptions::default()
        }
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

/// Takes a number of bytes, or of KiB, MiB, GiB or TiB after their first letter.
fn parse_size(text: &str) -> Result<u64, &'static str> {
    let (digits, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.trim().to_uppercase();
    let power = ["", "K", "M", "G", "T"]
        .iter()
        .position(|letter| ["", "B", "IB"].iter().any(|end| unit == format!("{letter}{end}")));
    let size = digits.parse().ok().zip(power).and_then(|(count, power): (u64, _)| count.checked_mul(1 << (10 * power)));
    size.filter(|&size| size > 0).ok_or("give a size above 0, such as 500M or 2G")
}

pub fn parse_count(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "give a whole number, 1 or more")
}

pub fn parse_words(text: &str) -> Result<Vec<String>, &'static str> {
    shlex::split(text).ok_or("close the quote")
}

/// Takes the name of a variant, and lists them all in the help.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantNames + std::str::FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a number of seconds above 0, such as 30 or 0.5")
}
