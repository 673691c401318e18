//! Runs one case at a time, under limits, and so that no program can tell which of two it is.

use std::ffi::OsStr;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use spectrace_engine::ModelCache;
use spectrace_exec::inputs::InputScope;
use spectrace_exec::recorder::{Executor, ResourceLimits, RunOptions};
use spectrace_exec::runners::{RunnerEntry, Test, TestCommand};
use spectrace_model::run::{Doubt, Outcome, Run};
use spectrace_model::{AtPath, Error, Result, quoted};
use spectrace_store::Store;

use crate::difftest::input::PROGRAM_MARK;
use crate::difftest::program::{INPUT_MARK, names_file};
use crate::difftest::{ProgramUnderTest, TestInput};
use crate::versions::remove_folder;

/// The name of a test's input in its scratch folder.
pub const INPUT_FILE: &str = "input";

/// The time, and the bytes of memory and output, that one run may take.
pub struct SandboxLimits {
    pub timeout: Duration,
    pub memory: u64,
    pub output: u64,
    pub has_sanitizer: bool,
}

/// Runs programs in a scratch folder, and records them.
pub struct Sandbox<'a, 'b> {
    /// It holds the frames of every run until it is told to release them.
    pub models: &'a ModelCache<'a>,
    executor: Executor<'b>,
    /// Programs print their own names, so each is started through this link.
    link: PathBuf,
    folder: PathBuf,
    entry: RunnerEntry,
}

/// A recorded run, with its output.
pub struct SandboxRun {
    pub run: Run,
    pub output: Vec<u8>,
}

/// Does `work` in a new sandbox. `name` is what the programs are to be called. Several sandboxes can share `scratch`.
pub fn with_sandbox<T>(
    scratch: &Path,
    name: &OsStr,
    limits: &SandboxLimits,
    work: impl FnOnce(&mut Sandbox) -> Result<T>,
) -> Result<T> {
    let (store, home) = (Store::open_or_create(&scratch.join("store"))?, tempfile::tempdir_in(scratch).at(scratch)?);
    let scope = InputScope::at(home.path(), Default::default(), store.folder())?;
    let resources =
        ResourceLimits { memory: Some(limits.memory).filter(|_| !limits.has_sanitizer), output: limits.output };
    let options = RunOptions {
        timeout: Some(limits.timeout),
        watches_files: false,
        limits: Some(resources),
        ..RunOptions::default()
    };
    let mut entry = RunnerEntry::default();
    for variable in ["ASAN_OPTIONS", "MSAN_OPTIONS", "TSAN_OPTIONS"].into_iter().filter(|_| limits.has_sanitizer) {
        let own = env::var(variable).unwrap_or_default();
        entry
            .environment
            .insert(variable.into(), Some(format!("abort_on_error=1:hard_rss_limit_mb={}:{own}", limits.memory >> 20)));
    }
    let (link, folder) = (scope.root().join("bin").join(name), scope.root().join("run"));
    fs::create_dir(scope.root().join("bin")).at(scratch)?;
    let models = ModelCache::new(&store);
    let executor = Executor::new(&options, &scope, &store)?;
    let result = work(&mut Sandbox { models: &models, executor, link, folder: folder.clone(), entry });
    remove_folder(&folder)?;
    result
}

impl Sandbox<'_, '_> {
    pub fn run(&mut self, program: &ProgramUnderTest, case: &TestInput) -> Result<SandboxRun> {
        self.start(program, case, true)
    }

    /// Runs a case in a process that shares no addresses with an earlier one, to show whether its result repeats.
    pub fn run_anew(&mut self, program: &ProgramUnderTest, case: &TestInput) -> Result<SandboxRun> {
        self.start(program, case, false)
    }

    fn start(&mut self, program: &ProgramUnderTest, case: &TestInput, may_fork: bool) -> Result<SandboxRun> {
        if !fs::read_link(&self.link).is_ok_and(|target| target == program.path) {
            let _ = fs::remove_file(&self.link);
            symlink(&program.path, &self.link).at(&self.link)?;
        }
        // A script may look for files beside itself.
        let start = if program.content.starts_with(b"#!") { &program.path } else { &self.link };
        let placed = |word: &String| match std::path::absolute(word) {
            Ok(path) if names_file(word) && matches!(case, TestInput::Input(_)) => path.to_string_lossy().into_owned(),
            _ => word.clone(),
        };
        let words: Vec<String> =
            [start.to_string_lossy().into()].into_iter().chain(program.words[1..].iter().map(placed)).collect();
        let (command, directory) = match case {
            TestInput::Line(line) => (TestCommand::from_line(&line.replace(PROGRAM_MARK, &quoted(&words))), None),
            TestInput::Input(input) => {
                self.empty_folder()?;
                fs::write(self.folder.join(INPUT_FILE), &input.content).at(&self.folder)?;
                let words = words.iter().chain(&input.arguments).map(|word| word.replace(INPUT_MARK, INPUT_FILE));
                let input = (!input.is_file_for(program)).then(|| INPUT_FILE.into());
                (TestCommand { input, ..TestCommand::from_words(words.collect()) }, Some(self.folder.clone()))
            }
        };
        let test = Test::whole(command.line.clone(), command, RunnerEntry { directory, ..self.entry.clone() });
        let attempt = self.executor.run(&test, may_fork)?;
        self.models.hold_frames(attempt.frames);
        Ok(SandboxRun { run: attempt.run, output: attempt.output })
    }

    /// Leaves the working folder as if it were new. It stays the same folder if it can, since a fork server is in it.
    fn empty_folder(&self) -> Result<()> {
        let _ = fs::remove_file(self.folder.join(INPUT_FILE));
        let is_writable = fs::metadata(&self.folder).is_ok_and(|folder| folder.mode() & 0o700 == 0o700);
        if is_writable && fs::read_dir(&self.folder).is_ok_and(|mut entries| entries.next().is_none()) {
            return Ok(());
        }
        remove_folder(&self.folder)?;
        fs::create_dir(&self.folder).at(&self.folder)
    }

    /// Gives any run of the program that has probes, which names its binaries.
    pub fn sample(&mut self, program: &ProgramUnderTest, cases: &[TestInput]) -> Result<Run> {
        let mut last = String::new();
        for case in cases.iter().take(10) {
            let SandboxRun { run, output } = self.run(program, case)?;
            if run.doubt != Some(Doubt::NoProbes) {
                return Ok(run);
            }
            last =
                format!("{} {:.100}", run.outcome, String::from_utf8_lossy(&output).lines().next().unwrap_or_default());
        }
        let advice = "Build it with SPECTRACE_PROBES=trace, and CC=spectrace-cc or `spectrace cargo`.";
        Err(Error::input(format!("{} ran no code with probes ({})\n{advice}", program.words[0], last.trim_end())))
    }
}

impl SandboxRun {
    pub fn is_over_limit(&self) -> bool {
        [Outcome::TimedOut, Outcome::Signal(libc::SIGXFSZ)].contains(&self.run.outcome)
    }

    /// Says whether two runs have the same result. How much of its output a crash or a hang leaves is a matter of
    /// chance.
    pub fn is_like(&self, other: &SandboxRun) -> bool {
        self.run.outcome == other.run.outcome && (!self.run.outcome.is_orderly() || self.run.output == other.run.output)
    }
}
