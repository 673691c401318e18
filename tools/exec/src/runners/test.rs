//! A test, and what its runner says about it.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use spectrace_model::run::{Outcome, Verdict};
use spectrace_model::{IdVec, TestId, Unrecordable};

use crate::runners::{Case, Doctest, RunnerCommand, TestCommand};

/// The tests that one command has listed.
pub type TestList = IdVec<TestId, Test>;

#[derive(Clone, Debug)]
pub struct Test {
    /// Unique among the tests that were listed together.
    pub name: String,
    pub command: TestCommand,
    pub entry: Arc<RunnerEntry>,
    /// Which case of a framework's binary this is, if it is one.
    pub case: Option<Case>,
    /// Such a test always runs.
    pub unrecordable: Option<Unrecordable>,
    /// A caller's limit on its time. It is no part of the test's definition.
    pub limit: Option<Duration>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Runner {
    /// A line of a commands file.
    #[default]
    Shell,
    /// A GoogleTest or Catch2 binary that was named by itself.
    Binary,
    /// A command whose tests spectrace cannot see, and which is one test.
    Unknown,
    Ctest,
    Meson,
    Cargo,
    Nextest,
    Automake,
}

/// What a runner's verdict on an entry may depend on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum VerdictSource {
    /// Status 0 passes.
    #[default]
    Status,
    /// The output can fail it too.
    StatusAndOutput,
    /// Anything, so that only the runner can tell and a part cannot be judged alone.
    Whole,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryId {
    /// Among the suites that were listed together.
    pub suite: usize,
    /// In its suite, from 0.
    pub index: usize,
}

/// One process as the project's own runner would start it. Its cases share its properties.
#[derive(Clone, Debug, Default)]
pub struct RunnerEntry {
    pub id: EntryId,
    pub runner: Runner,
    /// Without one, spectrace starts the test itself.
    pub runner_command: Option<Arc<RunnerCommand>>,
    pub name: String,
    /// What the runner's own filter calls it.
    pub filter: String,
    /// Absolute. Without one, the test runs in the project's root.
    pub directory: Option<PathBuf>,
    /// Changes to the inherited environment. `None` removes a variable.
    pub environment: BTreeMap<String, Option<String>>,
    /// All else that the runner says about it. These are only compared.
    pub properties: BTreeMap<String, String>,
    /// How many of the command's words are the user's wrapper, such as valgrind.
    pub wrapper_len: usize,
    pub verdict_source: VerdictSource,
    /// The status with which a case asks to be skipped.
    pub skip_status: Option<i32>,
    /// It is run and chosen as one.
    pub stays_whole: bool,
    /// Its tests never overlap.
    pub is_serial: bool,
    /// It may pass files to other entries, and so keeps the inherited temporary folder.
    pub is_related: bool,
    /// The names of the entries that must run whenever this one does, and before it.
    pub needs: Vec<String>,
    /// The names of those that must run once this one has.
    pub cleanups: Vec<String>,
    pub doctest: Option<Doctest>,
}

impl Test {
    pub fn whole(name: String, command: TestCommand, entry: RunnerEntry) -> Self {
        Self { name, command, entry: Arc::new(entry), case: None, unrecordable: None, limit: None }
    }

    /// Whether a test framework is known to write the output.
    pub fn has_framework(&self) -> bool {
        let is_filter = |word: &String| word.starts_with(crate::runners::frameworks::gtest::FILTER);
        self.case.is_some() || self.command.words.iter().flatten().any(is_filter)
    }

    /// The command of all the entry's cases, if spectrace has taken this one out of it.
    pub fn split_from(&self) -> Option<&TestCommand> {
        self.case.as_ref()?.whole.as_deref()
    }

    /// The test that this one was taken out of.
    pub fn unsplit(&self) -> Option<Self> {
        Some(Self { name: self.entry.name.clone(), command: self.split_from()?.clone(), case: None, ..self.clone() })
    }

    /// The command as it is compared. A filter on the other cases of the binary is no part of it.
    pub fn defining_command(&self) -> String {
        match self.case.as_ref().filter(|case| case.whole.is_some()) {
            Some(case) => format!("{:?} {} {}", case.base, case.name, case.copies),
            None => self.command.line.clone(),
        }
    }

    /// What the test's own process says. Unless it is judged by [`VerdictSource::Status`], its runner may see it otherwise.
    pub fn judge(&self, outcome: Outcome, output: &[u8]) -> Verdict {
        match outcome {
            Outcome::Exit(0) if self.case.as_ref().is_some_and(|case| case.is_skipped_in(output)) => Verdict::Skipped,
            Outcome::Exit(0) => Verdict::Passed,
            Outcome::Exit(status) if Some(status) == self.entry.skip_status => Verdict::Skipped,
            _ => Verdict::Failed,
        }
    }

    /// Sorts entries in an order that does not depend on which of them the runner happened to start first.
    pub fn place(&self) -> (usize, usize, &str) {
        let RunnerEntry { id, runner, name, .. } = &*self.entry;
        match runner {
            Runner::Nextest => (id.suite, 0, &self.name),
            Runner::Automake => (id.suite, 0, name),
            _ => (id.suite, id.index, ""),
        }
    }

    /// Why the test cannot start now, if it cannot.
    pub fn why_unstartable(&self) -> Option<String> {
        if self.command.line.is_empty() {
            return Some("the runner cannot find the test's program, or another thing that it needs".into());
        }
        let missing = self.entry.directory.as_ref().filter(|path| !path.exists());
        missing.map(|path| format!("the test needs {}, which does not exist", path.display()))
    }
}

impl RunnerEntry {
    /// A path that this entry's tests name, as the working directory would.
    pub fn locate(&self, path: impl AsRef<Path>) -> PathBuf {
        self.directory.clone().unwrap_or_default().join(path)
    }

    /// As this entry's tests get it.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        self.environment.get(name).map_or_else(|| env::var_os(name), |value| value.clone().map(OsString::from))
    }

    /// All that the suite says about how this entry runs and is judged besides its command, each part with its name.
    pub fn definition(&self) -> Vec<(String, String)> {
        let directory = self.directory.iter().map(|path| ("working directory".into(), path.to_string_lossy().into()));
        let variables = self.environment.iter().map(|(name, value)| (format!("variable {name}"), format!("{value:?}")));
        let kind = if matches!(self.runner, Runner::Ctest | Runner::Meson) { "property " } else { "" };
        let properties = self.properties.iter().map(|(name, value)| (format!("{kind}{name}"), value.clone()));
        let needs = (!self.needs.is_empty()).then(|| ("list of prerequisites".into(), format!("{:?}", self.needs)));
        directory.chain(variables).chain(properties).chain(needs).collect()
    }
}
