//! Holds one [`Hook`] for each runner, and picks the one for a command.
//!
//! To add a runner, copy `meson.rs`, give the runner a variant in `RunnerSetup` and in `Runner`, and add an arm to
//! each function here. The compiler then asks for its kind of filter.

mod automake;
mod cargo;
mod ctest;
mod meson;
mod nextest;
mod rustdoc;

use std::path::Path;

use crate::runners::ctest_listing::CtestListing;
use crate::runners::folder::HookFolder;
use crate::runners::hook::Hook;
use crate::runners::runner_command::RunnerSetup;
use crate::runners::words::own_words;
use crate::runners::{RunnerCommand, RunnerOptions, SuiteError};
use automake::Automake;
use cargo::{Cargo, TargetRunner};
use ctest::Ctest;
use meson::Meson;
use nextest::Nextest;

/// Finds the runner that a command starts. Gives `None` if it is no runner's, or does more than run tests.
pub fn recognize(words: &[String], directory: &Path) -> Result<Option<RunnerSetup>, SuiteError> {
    let Some((program, arguments)) = words.split_first() else { return Ok(None) };
    Ok(match Path::new(program).file_name().and_then(|name| name.to_str()).unwrap_or_default() {
        "ctest" | "ctest3" if ctest::only_tests(arguments) => {
            Some(RunnerSetup::Ctest(CtestListing::read(words, directory)?))
        }
        "meson" if arguments.first().is_some_and(|word| word == "test") => Some(RunnerSetup::Meson),
        "cargo" if !cargo::sets_runner(arguments, directory) => match cargo::subcommands(arguments)[..] {
            ["test" | "t", ..] => Some(RunnerSetup::Cargo),
            ["nextest", "run" | "r", ..] if !nextest::wraps_runner(arguments, directory) => Some(RunnerSetup::Nextest),
            _ => None,
        },
        "make" | "gmake" => {
            automake::top_folder(arguments, directory).map(|top_folder| RunnerSetup::Automake { top_folder })
        }
        _ => None,
    })
}

/// Makes the hook for one pass of the command's runner.
pub fn new<'a>(
    command: &'a RunnerCommand,
    folder: &'a HookFolder,
    options: &RunnerOptions,
) -> Result<Box<dyn Hook + 'a>, SuiteError> {
    Ok(match &command.setup {
        RunnerSetup::Ctest(listing) => Box::new(Ctest::new(command, listing, folder)),
        RunnerSetup::Meson => Box::new(Meson { runner_command: command, folder }),
        RunnerSetup::Cargo => Box::new(Cargo::new(command, TargetRunner::new(command, folder)?, options.keeps_whole)),
        RunnerSetup::Nextest => Box::new(Nextest::new(command, TargetRunner::new(command, folder)?)),
        RunnerSetup::Automake { top_folder } => Box::new(Automake::new(command, top_folder, folder)),
    })
}

/// Says whether the runner goes on to its other tests after a failure.
pub fn keeps_going(command: &RunnerCommand, options: &RunnerOptions) -> bool {
    let has = |flags: &[&str]| own_words(&command.words).iter().any(|word| flags.iter().any(|it| word.starts_with(it)));
    match command.setup {
        RunnerSetup::Ctest(_) | RunnerSetup::Meson => !has(&["--stop-on-failure", "--maxfail"]),
        RunnerSetup::Cargo | RunnerSetup::Nextest | RunnerSetup::Automake { .. } => {
            has(&nextest::NO_FAIL_FAST)
                || has(&["--keep-going", "-k"])
                || (options.keeps_going && !has(&nextest::FAIL_FAST))
        }
    }
}
