//! Where tests come from, and how they are listed.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use globset::GlobSet;
use spectrace_model::{Suite, quoted};

use crate::runners::pass::PassHandler;
use crate::runners::{
    EntryId, Framework, PendingTest, Runner, RunnerCommand, RunnerEntry, RunnerOptions, SuiteError, Test, TestCommand,
    TestList, commands_file, frameworks, names, tool,
};

/// What all suites of a project share.
#[derive(Default)]
pub struct SuiteContext {
    /// Without it, the working directory is the root.
    pub root: Option<PathBuf>,
    /// The command that stands for cargo, such as `spectrace cargo`.
    pub cargo: Vec<String>,
    /// The names of the tests that are not split into cases.
    pub whole: GlobSet,
}

/// Suites that are ready to run.
#[derive(Default)]
pub struct Suites {
    /// Those that are known so far, in order.
    pub tests: TestList,
    /// The runners of the suites that have one.
    pub runners: Vec<Arc<RunnerCommand>>,
    /// Whether `tests` has the runners' tests.
    pub is_listed: bool,
    suites: Vec<Suite>,
    root: Option<PathBuf>,
}

impl Suites {
    /// Lists the tests of the suites that have no runner.
    pub fn open(suites: &[Suite], project: &SuiteContext) -> Result<Self, SuiteError> {
        let mut opened = Self { suites: suites.into(), root: project.root.clone(), ..Self::default() };
        let locate = |path: &Path| project.root.as_deref().map_or(path.into(), |root| root.join(path));
        let words = |words: &[&str]| Vec::from_iter(words.iter().map(|word| word.to_string()));
        for (index, suite) in suites.iter().enumerate() {
            let (words, directory) = match suite {
                Suite::Commands(path) => {
                    opened.tests.extend(commands_file::read(index, &locate(path))?);
                    continue;
                }
                Suite::Gtest(binary) | Suite::Catch2(binary) => {
                    let framework =
                        if matches!(suite, Suite::Gtest(_)) { Framework::GoogleTest } else { Framework::Catch2 };
                    let tests = frameworks::read_binary(index, binary, framework, project)?;
                    opened.tests.extend(
                        Some(tests).filter(|it| !it.is_empty()).ok_or_else(|| SuiteError::NoTests(suite.label()))?,
                    );
                    continue;
                }
                Suite::Ctest(folder) => {
                    (words(&["ctest"]), tool::build_folder(&locate(folder), "CTestTestfile.cmake")?)
                }
                Suite::Meson(folder) => {
                    (words(&["meson", "test"]), tool::build_folder(&locate(folder), "meson-private/build.dat")?)
                }
                Suite::Cargo(arguments) => (cargo_command(arguments), tool::folder(&locate(".".as_ref()))?),
                Suite::Command { words, directory } => (words.clone(), tool::folder(&locate(directory))?),
            };
            match RunnerCommand::recognize(index, &words, &directory, project)? {
                Some(runner_command) => opened.runners.push(runner_command.into()),
                None => {
                    let id = EntryId { suite: index, index: 0 };
                    let entry = RunnerEntry {
                        id,
                        runner: Runner::Unknown,
                        directory: Some(directory),
                        ..RunnerEntry::default()
                    };
                    // Cargo still builds with probes.
                    let start = if words.first().is_some_and(|it| it == "cargo") {
                        &project.cargo
                    } else {
                        words.get(..1).unwrap_or_default()
                    };
                    let command = TestCommand::from_words([start, words.get(1..).unwrap_or_default()].concat());
                    opened.tests.push(Test::whole(quoted(&words), command, entry));
                }
            }
        }
        for test in opened.tests.iter_mut().filter(|test| test.entry.directory.is_none() && project.root.is_some()) {
            Arc::make_mut(&mut test.entry).directory = project.root.clone();
        }
        if opened.runners.is_empty() {
            opened.dry_run()?;
        }
        Ok(opened)
    }

    /// Names must not clash between suites, and some runners' tests bring each other.
    pub fn needs_dry_run(&self) -> bool {
        self.suites.len() > 1 || self.runners.iter().any(|runner| runner.needs_dry_run())
    }

    /// Lists the runners' tests, by running each runner with launchers that skip every test.
    pub fn dry_run(&mut self) -> Result<(), SuiteError> {
        if std::mem::replace(&mut self.is_listed, true) {
            return Ok(());
        }
        for runner in &self.runners {
            let dry_run = DryRun::default();
            let pass = runner
                .run(&RunnerOptions { keeps_going: true, is_dry_run: true, ..RunnerOptions::default() }, &dry_run)?;
            if !pass.has_succeeded() && pass.report.unstarted.is_empty() {
                return Err(pass.failure(runner, false));
            }
            let mut entries = dry_run.0.into_inner().unwrap_or_else(PoisonError::into_inner);
            entries.extend(pass.report.unstarted.into_iter().map(|test| vec![test]));
            entries.retain(|tests| !tests.is_empty());
            entries.sort_by(|a, b| a[0].place().cmp(&b[0].place()));
            // The runner may repeat its tests.
            entries.dedup_by_key(|tests| tests[0].entry.id);
            if entries.is_empty() {
                self.check_may_be_empty(runner)?;
            }
            self.tests.extend(entries.into_iter().flatten());
        }
        self.tests.sort_by_key(|test| test.entry.id.suite);
        if let Some(root) = &self.root {
            let prefix = format!("{}/", root.display());
            self.tests.iter_mut().for_each(|test| test.name = test.name.replace(&prefix, ""));
        }
        names::make_unique(&mut self.tests.raw, &self.suites);
        Ok(())
    }

    /// The user's own command may have no tests, if its runner lets it.
    pub fn check_may_be_empty(&self, runner: &RunnerCommand) -> Result<(), SuiteError> {
        match &self.suites[runner.suite] {
            Suite::Command { .. } => Ok(()),
            short_form => Err(SuiteError::NoTests(short_form.label())),
        }
    }
}

/// The tests of all suites, in order.
pub fn list(suites: &[Suite], project: &SuiteContext) -> Result<TestList, SuiteError> {
    let mut suites = Suites::open(suites, project)?;
    suites.dry_run()?;
    Ok(suites.tests)
}

/// What `--cargo` is short for.
pub fn cargo_command(arguments: &[String]) -> Vec<String> {
    let start = ["cargo", "test", "--no-fail-fast"].map(String::from);
    start.iter().chain(arguments.iter().filter(|word| **word != start[2])).cloned().collect()
}

/// Has the tests of each launch.
#[derive(Default)]
struct DryRun(Mutex<Vec<Vec<Test>>>);

impl PassHandler for DryRun {
    fn launch(&self, launch: PendingTest) {
        let tests = launch.tests();
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(tests);
        launch.skip();
    }
}
