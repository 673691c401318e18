//! A test, and what its runner says about it.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, process, thread};

use spectrace_model::run::{Outcome, Verdict};

use crate::{Command, Rules, frameworks};

#[derive(Clone, Debug)]
pub struct Test {
    /// Unique among the tests that were listed together.
    pub name: String,
    pub command: Command,
    pub entry: Arc<Entry>,
    /// Which part of the entry this is, unless it is all of it.
    pub case: Option<Case>,
    /// Such a test always runs.
    pub unrecordable: Option<Unrecordable>,
    /// A caller's limit on its time. Unlike the entry's, it is no part of the test's definition.
    pub limit: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unrecordable {
    #[error("doctests are compiled when they run")]
    Doctests,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub framework: Framework,
    /// As the framework knows it.
    pub name: String,
    /// The program and the arguments that all cases of the entry share.
    pub(crate) base: Arc<[String]>,
    /// What runs all of those cases.
    pub whole: Arc<Command>,
}

impl Case {
    /// Whether the output of the case's own command shows that it ran. A filter that matches nothing exits with 0 too.
    pub fn is_shown_in(&self, output: &[u8]) -> bool {
        frameworks::ran_a_case(self.framework, output)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framework {
    GoogleTest,
    Catch2,
    Libtest,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Runner {
    #[default]
    Shell,
    Ctest,
    Meson,
    Cargo,
    /// A GoogleTest or Catch2 binary that was named by itself.
    Binary,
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
pub struct Entry {
    pub id: EntryId,
    pub runner: Runner,
    /// As the runner knows it. For cargo, that is nextest's binary id.
    pub name: String,
    /// Absolute. Without one, the test runs in the project's root.
    pub directory: Option<PathBuf>,
    /// Changes to the inherited environment. `None` removes a variable.
    pub environment: BTreeMap<String, Option<String>>,
    pub timeout: Option<Duration>,
    pub rules: Rules,
    /// Absolute. The test fails without running if one is missing.
    pub required_files: Vec<PathBuf>,
    pub is_serial: bool,
    pub locks: Vec<String>,
    /// What such a test leaves running is there for other tests.
    pub is_setup: bool,
    /// Entries that end before this one starts, if they run at all.
    pub after: Vec<EntryId>,
    /// Those of `after` that must run whenever this one does, with their names.
    pub needs: Vec<(EntryId, String)>,
    /// Those of `needs` that must also pass.
    pub setups: Vec<EntryId>,
    /// Entries that must run once this one has.
    pub cleanups: Vec<EntryId>,
}

impl Test {
    pub fn whole(name: String, command: Command, entry: Entry) -> Self {
        Self { name, command, entry: Arc::new(entry), case: None, unrecordable: None, limit: None }
    }

    /// Whether a test framework is known to write the output.
    pub fn has_framework(&self) -> bool {
        let is_filter = |word: &String| word.starts_with(crate::frameworks::gtest::FILTER);
        self.case.is_some() || self.command.words.iter().flatten().any(is_filter)
    }

    /// The test for one of this one's cases.
    pub(crate) fn part(&self, case: Case) -> Self {
        let command =
            Command::from_words([&case.base[..], &frameworks::selector(case.framework, &[&case.name])].concat());
        let name = format!("{}::{}", self.name, case.name);
        Self { name, command, entry: self.entry.clone(), case: Some(case), unrecordable: None, limit: None }
    }

    /// All that the suite says about how this test runs and is judged, and nothing about its place in the suite.
    pub fn definition(&self) -> String {
        let Entry { directory, environment, timeout, rules, required_files, is_serial, locks, needs, .. } =
            &*self.entry;
        let paths: Vec<_> = directory.iter().chain(required_files).map(|path| path.to_string_lossy()).collect();
        let mut needs: Vec<&String> = needs.iter().map(|(_, name)| name).collect();
        needs.sort();
        let parts = (&self.command.line, paths, environment, timeout, rules, is_serial, locks, needs);
        serde_json::to_string(&parts).expect("every key is a string")
    }

    /// `output` is both streams: all of them if [`Rules::reads_output`], or else their end.
    pub fn judge(&self, outcome: Outcome, output: &[u8]) -> Verdict {
        let verdict = self.entry.rules.judge(outcome, output);
        let skipped_itself = |case: &Case| frameworks::was_skipped(case.framework, outcome, verdict, output);
        if self.case.as_ref().is_some_and(skipped_itself) { Verdict::Skipped } else { verdict }
    }

    /// Why the test cannot start now, if it cannot.
    pub fn obstacle(&self) -> Option<String> {
        if self.command.line.is_empty() {
            return Some("the runner cannot find the test's program".into());
        }
        let missing = self.entry.directory.iter().chain(&self.entry.required_files).find(|path| !path.exists());
        missing.map(|path| format!("the test needs {}, which does not exist", path.display()))
    }
}

impl Entry {
    /// Whether the project's own runner could have tests of these two entries running at once.
    pub fn overlaps_by_default(&self, other: &Entry) -> bool {
        let (is_same_suite, is_same_entry) = (self.id.suite == other.id.suite, self.id == other.id);
        match self.runner {
            Runner::Shell => other.runner == Runner::Shell,
            Runner::Ctest | Runner::Meson => is_same_suite && !is_same_entry,
            Runner::Cargo => is_same_entry,
            Runner::Binary => false,
        }
    }

    /// A path that this entry's tests name, as the working directory would.
    pub fn locate(&self, path: impl AsRef<Path>) -> PathBuf {
        self.directory.clone().unwrap_or_default().join(path)
    }

    /// A command that runs where and as this entry's tests do.
    pub(crate) fn process(&self, words: &[String]) -> process::Command {
        let mut command = process::Command::new(words.first().map_or("", String::as_str));
        command.args(words.iter().skip(1));
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}

impl Runner {
    /// How many tests the runner would run at once if it were given no flag.
    pub fn default_jobs(self) -> NonZeroUsize {
        let variable = |name| env::var(name).ok().and_then(|value| value.parse().ok());
        let cores = || thread::available_parallelism().ok();
        let jobs = match self {
            Self::Shell => cores(),
            Self::Ctest => variable("CTEST_PARALLEL_LEVEL"),
            Self::Meson => variable("MESON_TESTTHREADS").or_else(cores),
            Self::Cargo => variable("RUST_TEST_THREADS").or_else(cores),
            Self::Binary => None,
        };
        jobs.unwrap_or(NonZeroUsize::MIN)
    }
}
