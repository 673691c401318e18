//! A user's test command, for a runner that spectrace can stand behind.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::{Mutex, PoisonError};

use globset::GlobSet;
use spectrace_model::quoted;

use crate::runners::folder::HookFolder;
use crate::runners::hooks::automake::{self, Automake};
use crate::runners::hooks::cargo::{self, Cargo, TargetRunner};
use crate::runners::hooks::ctest::{self, Ctest, CtestListing};
use crate::runners::hooks::meson::Meson;
use crate::runners::hooks::nextest::{self, Nextest};
use crate::runners::hooks::{Hook, own_words};
use crate::runners::{EntryId, Runner, RunnerEntry, SuiteContext, SuiteError, Test, TestCommand, tool};

/// The options before cargo's or nextest's subcommand that take the next word.
const CARGO_OPTIONS: &str = "--config --color -Z --manifest-path --config-file --tool-config-file -P --profile";

#[derive(Debug)]
pub struct RunnerCommand {
    /// Among the suites that were given together.
    pub suite: usize,
    pub runner: Runner,
    pub(crate) words: Vec<String>,
    /// Where the command runs. It is absolute.
    pub(crate) directory: PathBuf,
    /// What stands for cargo, to build with probes.
    pub(crate) cargo: Vec<String>,
    /// The names of the tests that are not split into cases.
    pub(crate) whole: GlobSet,
    /// What automake's tests are named from.
    pub(crate) top_folder: Option<PathBuf>,
    listing: Option<CtestListing>,
    /// The indices of the entries, for a runner that does not number them.
    numbers: Mutex<HashMap<String, usize>>,
}

/// What spectrace asks of a runner, besides the user's own flags.
#[derive(Clone, Copy, Debug, Default)]
pub struct RunnerOptions {
    pub jobs: Option<NonZeroUsize>,
    /// The user has given spectrace a timeout, which replaces the runner's.
    pub times_tests: bool,
    /// A failure is not to keep other tests from running.
    pub keeps_going: bool,
    /// No test is split into its cases.
    pub keeps_whole: bool,
    /// The tests are only listed, so none may run.
    pub is_dry_run: bool,
}

impl RunnerCommand {
    /// Gives `None` if the command is no runner's, or does more than run tests.
    pub(crate) fn recognize(
        suite: usize,
        words: &[String],
        directory: &Path,
        project: &SuiteContext,
    ) -> Result<Option<Self>, SuiteError> {
        let Some((program, arguments)) = words.split_first() else { return Ok(None) };
        let (mut listing, mut top_folder) = (None, None);
        let runner = match Path::new(program).file_name().and_then(|name| name.to_str()).unwrap_or_default() {
            "ctest" | "ctest3" if ctest::only_tests(arguments) => {
                listing = Some(CtestListing::read(words, directory)?);
                Runner::Ctest
            }
            "meson" if arguments.first().is_some_and(|word| word == "test") => Runner::Meson,
            "cargo" if !cargo::sets_runner(arguments, directory) => match subcommands(arguments)[..] {
                ["test" | "t", ..] => Runner::Cargo,
                ["nextest", "run" | "r", ..] if !nextest::wraps_runner(arguments, directory) => Runner::Nextest,
                _ => return Ok(None),
            },
            "make" | "gmake" => {
                top_folder = automake::top_folder(arguments, directory);
                let Some(_) = top_folder else { return Ok(None) };
                Runner::Automake
            }
            _ => return Ok(None),
        };
        let (words, directory, numbers) = (words.into(), directory.into(), Mutex::default());
        let (cargo, whole) = (project.cargo.clone(), project.whole.clone());
        Ok(Some(Self { suite, runner, words, directory, cargo, whole, top_folder, listing, numbers }))
    }

    /// The command, for messages.
    pub fn label(&self) -> String {
        quoted(&self.words)
    }

    /// Stands for the whole command, when that fails and none of its tests does.
    pub fn as_test(&self) -> Test {
        Test::whole(self.label(), TestCommand::from_words(self.words.clone()), self.entry(usize::MAX, &self.label()))
    }

    /// Whether all its tests must be known before the first one starts.
    pub fn needs_dry_run(&self) -> bool {
        self.listing.as_ref().is_some_and(CtestListing::needs_dry_run)
            || (self.runner == Runner::Nextest && !self.whole.is_empty())
    }

    /// Whether the runner goes on to its other tests after a failure.
    pub(crate) fn keeps_going(&self, options: &RunnerOptions) -> bool {
        let has =
            |flags: &[&str]| own_words(&self.words).iter().any(|word| flags.iter().any(|it| word.starts_with(it)));
        match self.runner {
            Runner::Ctest | Runner::Meson => !has(&["--stop-on-failure", "--maxfail"]),
            _ => {
                has(&nextest::GOING_ON)
                    || has(&["--keep-going", "-k"])
                    || (options.keeps_going && !has(&nextest::STOPPING))
            }
        }
    }

    pub(crate) fn hook<'a>(
        &'a self,
        folder: &'a HookFolder,
        options: &RunnerOptions,
    ) -> Result<Box<dyn Hook + 'a>, SuiteError> {
        Ok(match (self.runner, &self.listing) {
            (_, Some(listing)) => Box::new(Ctest::new(self, listing, folder)),
            (Runner::Meson, _) => Box::new(Meson { runner_command: self, folder }),
            (Runner::Automake, _) => Box::new(Automake::new(self, folder)),
            (Runner::Nextest, _) => Box::new(Nextest::new(self, TargetRunner::new(self, folder)?)),
            _ => Box::new(Cargo::new(self, TargetRunner::new(self, folder)?, options.keeps_whole)),
        })
    }

    pub(crate) fn command(&self, words: &[String]) -> process::Command {
        tool::command(words, &self.directory)
    }

    pub(crate) fn entry(&self, index: usize, name: &str) -> RunnerEntry {
        RunnerEntry {
            id: EntryId { suite: self.suite, index },
            runner: self.runner,
            name: name.into(),
            ..RunnerEntry::default()
        }
    }

    /// The same key has the same number in every pass.
    pub(crate) fn number(&self, key: &str) -> usize {
        let mut numbers = self.numbers.lock().unwrap_or_else(PoisonError::into_inner);
        let next = numbers.len();
        *numbers.entry(key.into()).or_insert(next)
    }
}

/// The first two of cargo's arguments that are no options.
fn subcommands(arguments: &[String]) -> Vec<&str> {
    let (mut words, mut found) = (own_words(arguments).iter(), Vec::new());
    while let Some(word) = words.next().filter(|_| found.len() < 2) {
        if CARGO_OPTIONS.split(' ').any(|option| option == word) {
            words.next();
        } else if !word.starts_with(['-', '+']) {
            found.push(word.as_str());
        }
    }
    found
}
