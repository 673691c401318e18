//! Defines a test, which is a runner's entry or one case of it.

use std::sync::Arc;
use std::time::Duration;

use spectrace_model::run::{Outcome, Verdict};
use spectrace_model::{IdVec, TestId, Unrecordable};

use crate::runners::framework::Framework;
use crate::runners::{Runner, RunnerEntry, TestCommand};

/// Holds the tests that one command has listed.
pub type TestList = IdVec<TestId, Test>;

/// Describes what is chosen, run and recorded as one: a runner's entry, or one case of it.
#[derive(Clone, Debug)]
pub struct Test {
    /// Unique among the tests that were listed together.
    pub name: String,
    pub command: TestCommand,
    pub entry: Arc<RunnerEntry>,
    /// Which case of a framework's binary this is, if it is one.
    pub case: Option<Case>,
    /// Why it cannot be recorded, if it cannot. Such a test always runs.
    pub unrecordable: Option<Unrecordable>,
    /// A caller's limit on its time. It is no part of the test's definition.
    pub timeout: Option<Duration>,
}

impl Test {
    /// Makes a test of a whole entry.
    pub fn whole(name: String, command: TestCommand, entry: RunnerEntry) -> Self {
        Self { name, command, entry: Arc::new(entry), case: None, unrecordable: None, timeout: None }
    }

    /// Gives the command of all the entry's cases, if spectrace has taken this one out of it.
    pub fn split_from(&self) -> Option<&TestCommand> {
        self.case.as_ref()?.whole.as_deref()
    }

    /// Gives the test that this one was taken out of.
    pub fn unsplit(&self) -> Option<Self> {
        Some(Self { name: self.entry.name.clone(), command: self.split_from()?.clone(), case: None, ..self.clone() })
    }

    /// Gives the command as it is compared. A filter on the other cases of the binary is no part of it.
    pub(crate) fn defining_command(&self) -> String {
        match self.case.as_ref().filter(|case| case.whole.is_some()) {
            Some(case) => format!("{:?} {} {}", case.base, case.name, case.copies),
            None => self.command.line.clone(),
        }
    }

    /// Gives the verdict of the test's own process. Unless it is judged by [`VerdictSource::Status`], its runner may
    /// see it otherwise.
    pub(crate) fn judge(&self, outcome: Outcome, output: &[u8]) -> Verdict {
        match outcome {
            Outcome::Exit(0) if self.case.as_ref().is_some_and(|case| case.framework.is_skipped_in(output)) => {
                Verdict::Skipped
            }
            Outcome::Exit(0) => Verdict::Passed,
            Outcome::Exit(status) if Some(status) == self.entry.skip_status => Verdict::Skipped,
            _ => Verdict::Failed,
        }
    }

    /// Gives a key that orders entries the same, whichever of them the runner happened to start first.
    pub(crate) fn sort_key(&self) -> (usize, usize, &str) {
        let RunnerEntry { id, runner, name, .. } = &*self.entry;
        match runner {
            Runner::Nextest => (id.suite, 0, &self.name),
            Runner::Automake => (id.suite, 0, name),
            _ => (id.suite, id.index, ""),
        }
    }

    /// Says why the test cannot start now, if it cannot.
    pub fn why_unstartable(&self) -> Option<String> {
        if self.command.is_missing() {
            return Some("the runner cannot find the test's program, or another thing that it needs".into());
        }
        let missing = self.entry.directory.as_ref().filter(|path| !path.exists());
        missing.map(|path| format!("the test needs {}, which does not exist", path.display()))
    }
}

/// Describes one case of a test framework's binary.
#[derive(Clone, Debug)]
pub struct Case {
    pub(crate) framework: &'static dyn Framework,
    /// As the framework knows it.
    pub name: String,
    /// The program and the arguments that all cases of the entry share.
    pub(crate) base: Arc<[String]>,
    /// What runs all of those cases, unless the runner itself has asked for just this one.
    pub(crate) whole: Option<Arc<TestCommand>>,
    /// How many cases have this name, and so run together.
    pub(crate) copies: usize,
    /// How many other cases `whole` runs.
    pub(super) siblings: usize,
}

impl Case {
    /// Makes a case for which the runner itself starts a process.
    pub(crate) fn alone(framework: &'static dyn Framework, name: &str, base: &[String]) -> Self {
        Self { framework, name: name.into(), base: base.into(), whole: None, copies: 1, siblings: 0 }
    }

    /// Says whether the case skipped itself with a status that fails its binary if every other case skips too.
    pub fn is_bare_skip(&self, verdict: Verdict, outcome: Outcome) -> bool {
        verdict == Verdict::Skipped && matches!(outcome, Outcome::Exit(status) if self.may_be_skipped_by(status))
    }

    /// Says whether a process that ran only this case, and exited with `status`, may have skipped it.
    pub(crate) fn may_be_skipped_by(&self, status: i32) -> bool {
        self.framework.may_skip_with(status)
    }

    /// Gives the framework's own suite or module that holds the case.
    pub fn class(&self) -> Option<&str> {
        Some(self.name.rsplit_once(self.framework.class_separator()?)?.0)
    }

    /// Says whether spectrace has taken it out of a binary that would run other cases too.
    pub(crate) fn has_siblings(&self) -> bool {
        self.siblings > 0
    }
}
