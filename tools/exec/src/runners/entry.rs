//! Describes one process as the project's own runner would start it.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::runners::{Doctest, Runner, RunnerCommand};

/// Identifies a [`RunnerEntry`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryId {
    /// The index among the suites that were listed together.
    pub suite: usize,
    /// The index in its suite, from 0.
    pub index: usize,
}

/// Says what a runner's verdict on an entry may depend on.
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

/// Describes one process as the project's own runner would start it. Its cases share its properties.
#[derive(Clone, Debug, Default)]
pub struct RunnerEntry {
    pub id: EntryId,
    pub runner: Runner,
    /// The command that runs it. Without one, spectrace starts the test itself.
    pub runner_command: Option<Arc<RunnerCommand>>,
    pub name: String,
    /// What the runner's own filter calls it.
    pub filter: String,
    /// The absolute working directory. Without one, the test runs in the project's root.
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

impl RunnerEntry {
    /// Makes an entry of the command's suite, with no properties yet.
    pub(crate) fn new(runner_command: &RunnerCommand, index: usize, name: &str) -> Self {
        let id = EntryId { suite: runner_command.suite, index };
        Self { id, runner: runner_command.setup.runner(), name: name.into(), ..Self::default() }
    }

    /// Resolves a path from this entry's working directory.
    pub fn locate(&self, path: impl AsRef<Path>) -> PathBuf {
        self.directory.clone().unwrap_or_default().join(path)
    }

    /// Gives a variable's value as this entry's tests get it.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        self.environment.get(name).map_or_else(|| env::var_os(name), |value| value.clone().map(OsString::from))
    }

    /// Lists all that the suite says about how this entry runs and is judged besides its command, each part with its
    /// name.
    pub fn definition(&self) -> Vec<(String, String)> {
        let directory = self.directory.iter().map(|path| ("working directory".into(), path.to_string_lossy().into()));
        let variables = self.environment.iter().map(|(name, value)| (format!("variable {name}"), format!("{value:?}")));
        let kind = if matches!(self.runner, Runner::Ctest | Runner::Meson) { "property " } else { "" };
        let properties = self.properties.iter().map(|(name, value)| (format!("{kind}{name}"), value.clone()));
        let needs = (!self.needs.is_empty()).then(|| ("list of prerequisites".into(), format!("{:?}", self.needs)));
        directory.chain(variables).chain(properties).chain(needs).collect()
    }
}
