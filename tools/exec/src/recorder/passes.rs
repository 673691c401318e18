//! Runs a runner's tests through the runner, and chooses among them as it comes to each.
//!
//! One pass is usual. Another follows for `--retries`, for a test that was chosen only after a test that it needs had
//! been skipped, and for a binary whose time ran out because each case had a process of its own.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use crossbeam::channel::{self, Sender};
use spectrace_launcher::Termination;
use spectrace_model::run::{Outcome, Verdict};
use spectrace_model::{ErrorKind, Result, TestId};

use crate::recorder::batch::Batch;
use crate::recorder::message::{Message, send};
use crate::recorder::pass_state::PassState;
use crate::recorder::session::Session;
use crate::recorder::worker::{RecordingLevel, WorkerContext};
use crate::recorder::{Observer, Purpose, RunEvent, RunnerResult};
use crate::runners::{EntryId, PassHandler, PendingTest, RunnerCommand, RunnerOptions, with_prerequisites};

impl<O: Observer> Session<'_, '_, O> {
    pub fn run_through(&mut self, runner: &Arc<RunnerCommand>, chosen: Vec<TestId>) -> Result<RunnerResult> {
        let options = self.shared.options;
        let runner_options = RunnerOptions {
            jobs: options.jobs,
            times_tests: options.timeout.is_some(),
            keeps_going: matches!(self.purpose, Purpose::Record | Purpose::Fixed),
            keeps_whole: self.purpose == Purpose::Unsplit,
            is_dry_run: false,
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
            let failed = self.pending.values().filter(|it| it.verdict == Verdict::Failed).map(|it| it.test_id);
            let mut again = Vec::from_iter(failed.filter(|_| retries < options.retries));
            is_retry = !again.is_empty();
            retries += u32::from(is_retry);
            again.append(&mut self.pass_state.deferred);
            again.append(&mut unfinished);
            due = with_prerequisites(&self.registry.tests, &again);
            due.retain(|test_id| !self.registry.gone.contains(test_id));
            if due.is_empty() || end.failure.is_some() {
                self.settle();
                return Ok(end);
            }
        }
    }

    /// Finds the binaries that the runner stopped after some of their cases, and adds them to `unsplit`. In one process
    /// they may well be in time. Gives their cases that did not end.
    fn take_back_overtime(&mut self, unsplit: &mut HashSet<EntryId>) -> Vec<TestId> {
        let (mut stopped, mut begun) = (BTreeMap::<EntryId, HashSet<TestId>>::new(), HashSet::new());
        for &test_id in self.pass_state.ended.keys() {
            let (test, finished) = (&self.registry.tests[test_id], &self.pending[&test_id]);
            if finished.outcome != Outcome::TimedOut {
                begun.insert(test.entry.id);
            } else if test.split_from().is_some() && !self.hit_own_timeout(test_id) {
                stopped.entry(test.entry.id).or_default().insert(test_id);
            }
        }
        let mut unfinished = Vec::new();
        for (id, stopped) in stopped.into_iter().filter(|(id, _)| begun.contains(id) && unsplit.insert(*id)) {
            let cases = self.registry.of_entry(id).iter().filter(|test_id| self.pass_state.running.contains(test_id));
            unfinished.extend(
                cases.filter(|test_id| stopped.contains(test_id) || !self.pass_state.ended.contains_key(test_id)),
            );
            self.pending.retain(|test_id, _| !stopped.contains(test_id));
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
        let tests = self.pass_state.due.iter().map(|&test_id| &self.registry.tests[test_id]);
        tests.map(|test| (test.entry.id, test.case.is_none())).collect()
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
        let outcome = if self.unsplit.contains(&launch.test.entry.id) { group.run_whole() } else { group.run() };
        let termination = match outcome {
            // The runner could take a status for a failure that it expects, so these end the launcher by a signal.
            Ok(Outcome::TimedOut) => Termination::Signal(libc::SIGKILL),
            Ok(_) if tests[0].1.command.is_missing() => Termination::Signal(libc::SIGKILL),
            Err(error) if error.kind == ErrorKind::Interrupted => Termination::Signal(libc::SIGKILL),
            Ok(Outcome::Exit(status)) => Termination::Exit(status),
            Ok(Outcome::Signal(signal)) => Termination::Signal(signal),
            Err(error) => return send(sender, Message::Failed(error)),
        };
        launch.launcher.end(termination);
    }

    fn line(&self, line: &str) {
        send(self.sender, Message::Line(line.into()));
    }

    fn should_stop(&self) -> bool {
        self.shared.should_stop()
    }
}
