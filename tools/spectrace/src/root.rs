//! Finds the project from one of its subfolders.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs, io};

use clap::builder::{PathBufValueParser, TypedValueParser, ValueParser};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use spectrace_store::DEFAULT_FOLDER;

/// The id of the group of flags that name suites.
pub const SUITE_GROUP: &str = "suites";

/// The file of settings, which marks a project's root.
pub const FILE: &str = "spectrace.toml";

/// The commands that move to the root. The others run the user's programs or read versions, and those start from the
/// working directory.
const COMMANDS: [&str; 12] =
    ["test", "record", "select", "why", "spectra", "diff", "rank", "coverage", "report", "export", "invariants", "gc"];
/// The ids of the flags with which the working directory stays the root: the tests run in it, or `--store`, whose id is
/// `folder`, has said where the store is.
const FLAGS_THAT_STAY: [&str; 4] = ["commands", "gtest", "catch2", "folder"];

static COMMAND_FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// Where a test command runs, from the root. It is where the user typed it, or the root itself for spectrace.toml's.
pub fn command_folder() -> PathBuf {
    COMMAND_FOLDER.get().cloned().unwrap_or(".".into())
}

/// Moves to the project's root, if that is above. The paths on the command line then still mean what they did.
pub fn enter(program: Command, matches: &ArgMatches) -> io::Result<Command> {
    let Some((name, given)) = matches.subcommand().filter(|(name, _)| COMMANDS.contains(name)) else {
        return Ok(program);
    };
    let is_given =
        |id: &str| given.ids().any(|known| known == id) && given.value_source(id) == Some(ValueSource::CommandLine);
    let Ok(here) = env::current_dir() else { return Ok(program) };
    let Some(root) = find(&here).filter(|root| *root != here && !FLAGS_THAT_STAY.into_iter().any(is_given)) else {
        return Ok(program);
    };
    env::set_current_dir(root)?;
    let start = here.strip_prefix(root).expect("the root is an ancestor").to_owned();
    if is_given(SUITE_GROUP) {
        COMMAND_FOLDER.get_or_init(|| start.clone());
    }
    let rebase = |flag: Arg| {
        let is_path = flag.get_value_parser().type_id() == ValueParser::path_buf().type_id();
        if !is_path || !is_given(flag.get_id().as_str()) {
            return flag;
        }
        let start = start.clone();
        flag.value_parser(PathBufValueParser::new().map(move |path| start.join(path).components().collect::<PathBuf>()))
    };
    Ok(program.mut_subcommand(name, |command| command.mut_args(rebase)))
}

/// The nearest folder with settings or a store. The search ends at the top of a repository, and at a folder that
/// others may write or own, since both files name commands that would be run.
fn find(here: &Path) -> Option<&Path> {
    let owner = fs::metadata(here).ok()?.uid();
    for folder in here.ancestors() {
        let metadata = fs::metadata(folder).ok()?;
        if folder != here && (metadata.uid() != owner || metadata.mode() & 0o002 != 0) {
            return None;
        }
        if [FILE, DEFAULT_FOLDER].iter().any(|name| folder.join(name).exists()) {
            return Some(folder);
        }
        if folder.join(".git").exists() {
            return None;
        }
    }
    None
}
