//! A project's store and suites, as the user has named them.

use std::env;
use std::path::PathBuf;

use spectrace_exec::inputs::{InputScope, InputSettings};
use spectrace_exec::runners::{Runner, SuiteContext, Suites, TestList, compile_names};
use spectrace_model::{Error, Result, Suite, printable};
use spectrace_store::{Store, StoreError, StoreProblem};

use crate::{ProgressEvent, ProgressFn};

/// What every workflow that lists tests starts from. The working directory is the project's root.
pub struct ProjectConfig {
    pub store: PathBuf,
    pub recording: String,
    /// If there are none, those that were last recorded count.
    pub suites: Vec<Suite>,
    /// The names of the test binaries that are not split into cases.
    pub whole: Vec<String>,
    pub inputs: InputSettings,
}

impl ProjectConfig {
    /// Says what counts as an input of the tests.
    pub fn scope(&self) -> Result<InputScope> {
        Ok(InputScope::new(self.inputs.clone(), &self.store)?)
    }

    /// Gives the suites that were named, or else those that the store remembers for the recording.
    pub fn resolve_suites(&self, progress: ProgressFn) -> Result<Vec<Suite>> {
        if !self.suites.is_empty() {
            return Ok(self.suites.clone());
        }
        let suites = match Store::open(&self.store).and_then(|store| store.remembered_suites(&self.recording)) {
            Err(StoreError { problem: StoreProblem::Missing | StoreProblem::NoRecordings, .. }) => {
                return Err(Error::input(
                    "no suite was given, and none has been recorded\n\
                     Give your test command after `--`, as in `spectrace test -- ctest --test-dir build`, or \
                     --commands FILE, which has one shell command a line.",
                ));
            }
            remembered => remembered?,
        };
        // The last run may have been of a part.
        for suite in suites.iter().filter(|suite| matches!(suite, Suite::Command { .. })) {
            progress(ProgressEvent::Note(&format!("using the last command: {}", suite.label())));
        }
        Ok(suites)
    }

    /// Gets the suites ready to run. The tests of a cargo suite are built by this very executable.
    pub(crate) fn open_suites(&self, suites: &[Suite], progress: ProgressFn) -> Result<Suites> {
        let own = env::current_exe().map_or("spectrace".into(), |path| path.to_string_lossy().into_owned());
        let whole = compile_names(&self.whole).map_err(Error::input)?;
        let opened = Suites::open(suites, &SuiteContext { root: None, cargo: vec![own, "cargo".into()], whole })?;
        for test in opened.tests.iter().filter(|test| test.entry.runner == Runner::Unknown) {
            progress(ProgressEvent::Note(&format!(
                "note: `{}` is one test. spectrace sees the tests inside ctest, meson test, cargo test, cargo nextest \
                 run and automake's make check.",
                printable(&test.name)
            )));
        }
        Ok(opened)
    }

    /// Lists every test of the suites, and runs none.
    pub fn list_tests(&self, suites: &[Suite], progress: ProgressFn) -> Result<TestList> {
        let mut opened = self.open_suites(suites, progress)?;
        opened.dry_run()?;
        Ok(opened.tests)
    }
}
