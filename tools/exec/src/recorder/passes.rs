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
use crate::recorder::{Purpose, RunEvent, RunnerResult};
use crate::runners::{EntryId, PassHandler, PendingTest, RunnerCommand, RunnerOptions, with_prerequisites};

impl Session<'_, '_> {
    /// Runs the runner until no test is left that needs another pass.
    pub fn run_through(&mut self, runner: &Arc<RunnerCommand>, chosen: Vec<TestId>) -> Result<RunnerResult> {
        let options = self.context.options;
        let runner_options = RunnerOptions {
            jobs: options.jobs,
            overrides_timeout: options.timeout.is_some(),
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
            let (context, level) = (self.context, self.level(is_retry && retries == options.retries));
            let fixed = (self.purpose == Purpose::Fixed).then(|| self.due_entries());
            let pass = self.drive(&runner.label(), |sender| {
                runner.run(
                    &runner_options,
                    &LauncherServer { context, sender, level, fixed: fixed.as_ref(), unsplit: &unsplit },
                )
            })?;
            let pass = pass?;
            if self.context.should_stop() {
                self.settle();
                return Ok(RunnerResult::default());
            }
            let runner_result = self.judge(runner, pass, is_retry)?;
            let mut unfinished = self.unsplit_timed_out(&mut unsplit);
            let failed = self.pending.values().filter(|it| it.verdict == Verdict::Failed).map(|it| it.test_id);
            let mut again = Vec::from_iter(failed.filter(|_| retries < options.retries));
            is_retry = !again.is_empty();
            retries += u32::from(is_retry);
            again.append(&mut self.pass_state.deferred);
            again.append(&mut unfinished);
            due = with_prerequisites(&self.registry.tests, &again);
            due.retain(|test_id| !self.registry.gone.contains(test_id));
            if due.is_empty() || runner_result.failure.is_some() {
                self.settle();
                return Ok(runner_result);
            }
        }
    }

    /// Finds the binaries that the runner stopped after some of their cases, and adds them to `unsplit`. In one process
    /// they may well be in time. Gives their cases that did not end.
    fn unsplit_timed_out(&mut self, unsplit: &mut HashSet<EntryId>) -> Vec<TestId> {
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

    /// Gives the entries of the tests that are due, each with whether it is one test.
    fn due_entries(&self) -> BTreeMap<EntryId, bool> {
        let tests = self.pass_state.due.iter().map(|&test_id| &self.registry.tests[test_id]);
        tests.map(|test| (test.entry.id, test.case.is_none())).collect()
    }
}

/// Serves each launcher on a thread of its own.
struct LauncherServer<'a> {
    context: &'a WorkerContext<'a>,
    sender: &'a Sender<Message>,
    level: RecordingLevel,
    /// The only entries that are to run, if those are known beforehand, each with whether it is one test.
    fixed: Option<&'a BTreeMap<EntryId, bool>>,
    /// The entries whose binaries run once for all their chosen cases.
    unsplit: &'a HashSet<EntryId>,
}

impl PassHandler for LauncherServer<'_> {
    fn on_test(&self, pending_test: PendingTest) {
        let tests = match self.fixed.map(|fixed| fixed.get(&pending_test.test.entry.id)) {
            Some(None) => return pending_test.skip(),
            Some(Some(true)) => vec![pending_test.test.clone()],
            _ => pending_test.tests(),
        };
        let (answer, answered) = channel::bounded(1);
        send(self.sender, Message::Ask(tests, answer));
        self.context.receiver.unpark();
        let Ok(tests) = answered.recv() else { return };
        if tests.is_empty() {
            return pending_test.skip();
        }
        let Self { context, sender, level, .. } = *self;
        let batch = Batch { context, sender, pending_test: Some(&pending_test), tests: &tests, level };
        let outcome = if self.unsplit.contains(&pending_test.test.entry.id) { batch.run_whole() } else { batch.run() };
        let termination = match outcome {
            // The runner could take a status for a failure that it expects, so these end the launcher by a signal.
            Ok(Outcome::TimedOut) => Termination::Signal(libc::SIGKILL),
            Ok(_) if tests[0].1.command.is_missing() => Termination::Signal(libc::SIGKILL),
            Err(error) if error.kind == ErrorKind::Interrupted => Termination::Signal(libc::SIGKILL),
            Ok(Outcome::Exit(status)) => Termination::Exit(status),
            Ok(Outcome::Signal(signal)) => Termination::Signal(signal),
            Err(error) => return send(sender, Message::Failed(error)),
        };
        pending_test.launcher.end(termination);
    }

    fn on_line(&self, line: &str) {
        send(self.sender, Message::Line(line.into()));
    }

    fn should_stop(&self) -> bool {
        self.context.should_stop()
    }
}
