//! Runs a runner's tests through the runner, and chooses among them as it comes to each.
//!
//! One pass is usual. Another follows for `--retries`, for a test that was chosen only after a test that it needs had
//! been skipped, and for a binary whose time ran out because each case had a process of its own.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use crossbeam::channel::{self, Sender};
use spectrace_launcher::Termination;
use spectrace_model::run::{Outcome, Verdict};
use spectrace_model::{ErrorKind, Result};

use crate::recorder::batch::Batch;
use crate::recorder::session::Session;
use crate::recorder::worker::{Message, RecordingLevel, WorkerContext, send};
use crate::recorder::{FinishedTest, Observer, Purpose, RunEvent, RunnerResult};
use crate::runners::{EntryId, PassHandler, PendingTest, RunnerCommand, RunnerOptions, Test, with_prerequisites};

/// What is known of one pass.
#[derive(Default)]
pub struct PassState {
    /// The tests that were to run when it began.
    pub due: BTreeSet<usize>,
    /// Those, and the ones that it has chosen since.
    pub running: BTreeSet<usize>,
    pub launched: BTreeSet<usize>,
    /// The verdict of each test that has ended, by its own process alone.
    pub ended: BTreeMap<usize, Verdict>,
    /// The last failure of each test that its runner then started again.
    pub earlier_failures: BTreeMap<usize, FinishedTest>,
    deferred: Vec<usize>,
    /// The names of the entries that were skipped, and of those that must clean up.
    skipped: HashSet<String>,
    cleanups: HashSet<String>,
}

impl PassState {
    /// `previous` is the result that this one replaces. Says whether the test has proved flaky.
    pub fn note_attempt(&mut self, finished: &FinishedTest, previous: Option<FinishedTest>) -> bool {
        let is_repeat = self.ended.insert(finished.index, finished.verdict);
        let has_failed = previous.filter(|it| is_repeat.unwrap_or(it.verdict) == Verdict::Failed);
        self.earlier_failures.extend(has_failed.map(|failure| (finished.index, failure)));
        self.earlier_failures.contains_key(&finished.index) && finished.verdict != Verdict::Failed
    }
}

impl<O: Observer> Session<'_, '_, O> {
    pub fn run_through(&mut self, runner: &Arc<RunnerCommand>, chosen: Vec<usize>) -> Result<RunnerResult> {
        let options = self.shared.options;
        let runner_options = RunnerOptions {
            jobs: options.jobs,
            times_tests: options.timeout.is_some(),
            keeps_going: matches!(self.purpose, Purpose::Record | Purpose::Fixed),
            keeps_whole: self.purpose == Purpose::Unsplit,
        };
        let (mut due, mut retries, mut is_retry) = (chosen, 0, false);
        let mut unsplit = HashSet::new();
        loop {
            self.pass_state = PassState {
                due: due.iter().copied().collect(),
                running: due.into_iter().collect(),
                ..PassState::default()
            };
            let (shared, level) = (self.shared, self.level(is_retry && retries == options.retries));
            let fixed = (self.purpose == Purpose::Fixed).then(|| self.due_entries());
            let pass = self.drive(&runner.label(), |sender| {
                runner.run(
                    &runner_options,
                    &LauncherServer { shared, sender, level, fixed: fixed.as_ref(), unsplit: &unsplit },
                )
            })?;
            let pass = pass?;
            if self.shared.should_stop() {
                self.settle();
                return Ok(RunnerResult::default());
            }
            let end = self.judge(runner, pass, is_retry)?;
            let mut unfinished = self.take_back_overtime(&mut unsplit);
            let failed = self.pending.values().filter(|it| it.verdict == Verdict::Failed).map(|it| it.index);
            let mut again = Vec::from_iter(failed.filter(|_| retries < options.retries));
            is_retry = !again.is_empty();
            retries += u32::from(is_retry);
            again.append(&mut self.pass_state.deferred);
            again.append(&mut unfinished);
            due = with_prerequisites(&self.registry.tests, &again);
            due.retain(|index| !self.registry.gone.contains(index));
            if due.is_empty() || end.failure.is_some() {
                self.settle();
                return Ok(end);
            }
        }
    }

    /// Finds the binaries that the runner stopped after some of their cases, and adds them to `unsplit`. In one process
    /// they may well be in time. Gives their cases that did not end.
    fn take_back_overtime(&mut self, unsplit: &mut HashSet<EntryId>) -> Vec<usize> {
        let (mut stopped, mut begun) = (BTreeMap::<EntryId, HashSet<usize>>::new(), HashSet::new());
        for &index in self.pass_state.ended.keys() {
            let (test, finished) = (&self.registry.tests[index], &self.pending[&index]);
            if finished.outcome != Outcome::TimedOut {
                begun.insert(test.entry.id);
            } else if test.split_from().is_some() && finished.time < self.shared.options.timeout_for(test) {
                stopped.entry(test.entry.id).or_default().insert(index);
            }
        }
        let mut unfinished = Vec::new();
        for (id, stopped) in stopped.into_iter().filter(|(id, _)| begun.contains(id) && unsplit.insert(*id)) {
            let cases = self.registry.of_entry(id).iter().filter(|index| self.pass_state.running.contains(index));
            unfinished
                .extend(cases.filter(|index| stopped.contains(index) || !self.pass_state.ended.contains_key(index)));
            self.pending.retain(|index, _| !stopped.contains(index));
            let name = &self.registry.tests[self.registry.of_entry(id)[0]].entry.name;
            self.observer.notify(RunEvent::Line(&format!(
                "note: {name} ran out of time with a process for each case, and now runs whole. To spare that, add \
                 `whole = [{name:?}]` to spectrace.toml."
            )));
        }
        unfinished
    }

    /// Each with whether it is one test.
    fn due_entries(&self) -> BTreeMap<EntryId, bool> {
        let tests = self.pass_state.due.iter().map(|&index| &self.registry.tests[index]);
        tests.map(|test| (test.entry.id, test.case.is_none())).collect()
    }

    /// Gives those of an entry's tests that are to run now.
    pub fn decide(&mut self, tests: Vec<Test>) -> Result<Vec<(usize, Test)>> {
        let Some(entry) = tests.first().map(|test| test.entry.clone()) else { return Ok(Vec::new()) };
        let indices = self.registry.update(tests);
        for &index in &indices {
            let is_open = self.pass_state.launched.insert(index) && !self.pass_state.running.contains(&index);
            let is_asked = is_open && !self.pending.contains_key(&index);
            if is_asked && self.observer.choose(index, &self.registry.tests[index])?
                || self.pass_state.cleanups.contains(&entry.name)
            {
                self.pass_state.running.insert(index);
            } else if is_asked {
                // A part of a suite may well have no probes, but all of it must have some.
                self.run_writer.trust_build()?;
            }
        }
        let PassState { due, running, deferred, skipped, cleanups, .. } = &mut self.pass_state;
        let mut wanted = Vec::from_iter(indices.into_iter().filter(|index| running.contains(index)));
        if entry.needs.iter().any(|name| skipped.contains(name)) && !wanted.iter().any(|index| due.contains(index)) {
            wanted.iter().for_each(|index| _ = running.remove(index));
            deferred.append(&mut wanted);
        }
        if wanted.is_empty() {
            skipped.insert(entry.name.clone());
        } else {
            cleanups.extend(entry.cleanups.iter().cloned());
        }
        Ok(wanted.into_iter().map(|index| (index, self.registry.tests[index].clone())).collect())
    }
}

/// Serves each launcher on a thread of its own.
struct LauncherServer<'a> {
    shared: &'a WorkerContext<'a>,
    sender: &'a Sender<Message>,
    level: RecordingLevel,
    /// The only entries that are to run, if those are known beforehand, each with whether it is one test.
    fixed: Option<&'a BTreeMap<EntryId, bool>>,
    /// The entries whose binaries run once for all their chosen cases.
    unsplit: &'a HashSet<EntryId>,
}

impl PassHandler for LauncherServer<'_> {
    fn launch(&self, launch: PendingTest) {
        let tests = match self.fixed.map(|fixed| fixed.get(&launch.test.entry.id)) {
            Some(None) => return launch.skip(),
            Some(Some(true)) => vec![launch.test.clone()],
            _ => launch.tests(),
        };
        let (answer, answered) = channel::bounded(1);
        send(self.sender, Message::Ask(tests, answer));
        self.shared.receiver.unpark();
        let Ok(tests) = answered.recv() else { return };
        if tests.is_empty() {
            return launch.skip();
        }
        let Self { shared, sender, level, .. } = *self;
        let group = Batch { shared, sender, launch: Some(&launch), tests: &tests, level };
        match if self.unsplit.contains(&launch.test.entry.id) { group.run_whole() } else { group.run() } {
            // The runner could take a status for a failure that it expects, so these end the launcher by a signal.
            Ok(Outcome::TimedOut) => launch.launcher.end(Termination::Signal(libc::SIGKILL)),
            Ok(_) if tests[0].1.command.line.is_empty() => {
                launch.launcher.end(Termination::Signal(libc::SIGKILL));
            }
            Ok(Outcome::Exit(status)) => launch.launcher.end(Termination::Exit(status)),
            Ok(Outcome::Signal(signal)) => launch.launcher.end(Termination::Signal(signal)),
            Err(error) if error.kind == ErrorKind::Interrupted => {
                launch.launcher.end(Termination::Signal(libc::SIGKILL))
            }
            Err(error) => send(sender, Message::Failed(error)),
        }
    }

    fn line(&self, line: &str) {
        send(self.sender, Message::Line(line.into()));
    }

    fn should_stop(&self) -> bool {
        self.shared.should_stop()
    }
}
