//! Opens suites, and lists their tests.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use globset::GlobSet;
use spectrace_model::{Suite, quoted};

use crate::runners::framework::Framework;
use crate::runners::{
    EntryId, FilterKind, PassHandler, PendingTest, Runner, RunnerCommand, RunnerEntry, RunnerOptions, SuiteError, Test,
    TestCommand, TestList, commands_file, frameworks, hooks, names, tool,
};

/// Holds what all suites of a project share.
#[derive(Default)]
pub struct SuiteContext {
    /// The project's root. Without it, the working directory is the root.
    pub root: Option<PathBuf>,
    /// The command that stands for cargo, such as `spectrace cargo`.
    pub cargo: Vec<String>,
    /// The names of the tests that are not split into cases.
    pub whole: GlobSet,
}

/// Holds suites that are ready to run.
#[derive(Default)]
pub struct Suites {
    /// The tests that are known so far, in order.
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
    pub fn open(suites: &[Suite], context: &SuiteContext) -> Result<Self, SuiteError> {
        let mut opened = Self { suites: suites.into(), root: context.root.clone(), ..Self::default() };
        let locate = |path: &Path| context.root.as_deref().map_or(path.into(), |root| root.join(path));
        let words = |words: &[&str]| Vec::from_iter(words.iter().map(|word| word.to_string()));
        for (index, suite) in suites.iter().enumerate() {
            let (words, directory) = match suite {
                Suite::Commands(path) => {
                    opened.tests.extend(commands_file::read(index, &locate(path))?);
                    continue;
                }
                Suite::Gtest(binary) | Suite::Catch2(binary) => {
                    let kind = if matches!(suite, Suite::Gtest(_)) { FilterKind::Gtest } else { FilterKind::Catch2 };
                    let tests = read_binary(index, binary, kind, context)?;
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
            let Some(setup) = hooks::recognize(&words, &directory)? else {
                opened.tests.push(opaque_test(index, &words, directory, context));
                continue;
            };
            let (cargo, whole, numbers) = (context.cargo.clone(), context.whole.clone(), Mutex::default());
            opened.runners.push(RunnerCommand { suite: index, setup, words, directory, cargo, whole, numbers }.into());
        }
        for test in opened.tests.iter_mut().filter(|test| test.entry.directory.is_none() && context.root.is_some()) {
            Arc::make_mut(&mut test.entry).directory = context.root.clone();
        }
        if opened.runners.is_empty() {
            opened.dry_run()?;
        }
        Ok(opened)
    }

    /// Says whether all tests must be listed before any runs. Names must not clash between suites, and some runners'
    /// tests bring each other.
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
            entries.sort_by(|a, b| a[0].sort_key().cmp(&b[0].sort_key()));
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

    /// Fails unless this runner may have no tests. The user's own command may, if its runner lets it.
    pub fn check_may_be_empty(&self, runner: &RunnerCommand) -> Result<(), SuiteError> {
        match &self.suites[runner.suite] {
            Suite::Command { .. } => Ok(()),
            short_form => Err(SuiteError::NoTests(short_form.label())),
        }
    }
}

/// Lists the tests of all suites, in order.
pub fn list(suites: &[Suite], context: &SuiteContext) -> Result<TestList, SuiteError> {
    let mut suites = Suites::open(suites, context)?;
    suites.dry_run()?;
    Ok(suites.tests)
}

/// Gives the command that `--cargo` is short for.
pub fn cargo_command(arguments: &[String]) -> Vec<String> {
    let start = ["cargo", "test", "--no-fail-fast"].map(String::from);
    start.iter().chain(arguments.iter().filter(|word| **word != start[2])).cloned().collect()
}

/// Lists the cases of a binary that was named by itself.
fn read_binary(suite: usize, path: &Path, kind: FilterKind, context: &SuiteContext) -> Result<Vec<Test>, SuiteError> {
    let name = Suite::Gtest(path.into()).label();
    let id = EntryId { suite, index: 0 };
    let (directory, stays_whole) = (context.root.clone(), context.whole.is_match(&name));
    let entry = RunnerEntry {
        id,
        runner: Runner::Binary,
        name: name.clone(),
        directory,
        stays_whole,
        ..RunnerEntry::default()
    };
    let found = frameworks::recognize(&entry.locate(path))
        .map_err(|cause| SuiteError::NoBinary { path: path.into(), cause })?;
    if found.map(Framework::filter_kind) != Some(kind) {
        let framework = if kind == FilterKind::Catch2 { "Catch2" } else { "GoogleTest" };
        return Err(SuiteError::OtherBinary { path: path.into(), framework });
    }
    let program = Path::new(".").join(&name).display().to_string();
    let whole = Test::whole(name, TestCommand::from_words(vec![program]), entry);
    Ok(frameworks::split(&whole, &|words| frameworks::run_as(&whole.entry, words))?
        .unwrap_or_else(|| vec![whole.clone()]))
}

/// Makes one test of a command whose own tests spectrace cannot see.
fn opaque_test(suite: usize, words: &[String], directory: PathBuf, context: &SuiteContext) -> Test {
    let id = EntryId { suite, index: 0 };
    let entry = RunnerEntry { id, runner: Runner::Unknown, directory: Some(directory), ..RunnerEntry::default() };
    let command = match words {
        // Cargo still builds with probes.
        [program, arguments @ ..] if program == "cargo" => [&context.cargo, arguments].concat(),
        _ => words.into(),
    };
    Test::whole(quoted(words), TestCommand::from_words(command), entry)
}

/// Skips every entry, and collects the tests of each.
#[derive(Default)]
struct DryRun(Mutex<Vec<Vec<Test>>>);

impl PassHandler for DryRun {
    fn on_test(&self, pending_test: PendingTest) {
        let tests = pending_test.tests();
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(tests);
        pending_test.skip();
    }
}
