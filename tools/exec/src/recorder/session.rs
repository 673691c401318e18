//! Takes the workers' messages on the calling thread, which alone asks the observer and writes to the store.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam::channel::{self, Sender, TryRecvError};
use spectrace_model::run::{Outcome, Run, Verdict};
use spectrace_model::{Error, ErrorKind, Result, TestId};

use crate::recorder::batch::Batch;
use crate::recorder::message::{Message, send};
use crate::recorder::pass_state::PassState;
use crate::recorder::registry::TestRegistry;
use crate::recorder::run_writer::RunWriter;
use crate::recorder::siblings::{self, RecordedTimes};
use crate::recorder::slow::SlowTests;
use crate::recorder::worker::{RecordingLevel, WorkerContext};
use crate::recorder::{FinishedTest, Observer, Purpose, RecorderError, RunEvent};
use crate::runners::{Runner, Test, VerdictSource};

/// The queue's length for each worker. A frame is at most about a megabyte, which bounds the queue's memory.
const QUEUE_LEN: usize = 32;
/// How long this thread sleeps on an empty queue. To wake it for each message would cost a short test several percent
/// of its time.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Holds the state of one call of [`execute`](super::execute).
pub struct Session<'a, 's> {
    pub context: &'a WorkerContext<'a>,
    pub purpose: Purpose,
    pub recorded_times: RecordedTimes,
    pub observer: &'a mut dyn Observer,
    pub run_writer: RunWriter<'a, 's>,
    pub registry: TestRegistry,
    /// The results that may still change.
    pub pending: BTreeMap<TestId, FinishedTest>,
    pub results: BTreeMap<TestId, FinishedTest>,
    /// The pass of a runner that is under way.
    pub pass_state: PassState,
}

impl Session<'_, '_> {
    /// Runs tests that have no runner, as far as possible in the order given.
    pub fn run_directly(&mut self, chosen: &[TestId]) -> Result<()> {
        // Lines of commands files all overlap, and the cases of each binary keep to themselves.
        let mut batches: Vec<Vec<(TestId, Test)>> = Vec::new();
        let key = |test: &Test| (test.entry.runner != Runner::Shell).then_some(test.entry.id);
        for &test_id in chosen {
            let test = self.registry.tests[test_id].clone();
            match batches.iter_mut().find(|batch| key(&batch[0].1) == key(&test)) {
                Some(batch) => batch.push((test_id, test)),
                None => batches.push(vec![(test_id, test)]),
            }
        }
        let (context, level) = (self.context, self.level(false));
        for tests in &batches {
            self.drive("the tests", |sender| {
                if let Err(error) = (Batch { context, sender, pending_test: None, tests, level }).run()
                    && error.kind != ErrorKind::Interrupted
                {
                    send(sender, Message::Failed(error));
                }
            })?;
            self.settle();
        }
        Ok(())
    }

    pub fn level(&self, is_last_retry: bool) -> RecordingLevel {
        match self.purpose {
            Purpose::Unsplit => RecordingLevel::Unrecorded,
            _ if is_last_retry => RecordingLevel::Unwatched,
            _ => RecordingLevel::Watched,
        }
    }

    /// Does `work` on another thread, and takes its messages until it ends. `label` says what it runs.
    pub fn drive<T: Send>(&mut self, label: &str, work: impl FnOnce(&Sender<Message>) -> T + Send) -> Result<T> {
        let context = self.context;
        let workers = context.options.jobs.or(thread::available_parallelism().ok()).map_or(1, |jobs| jobs.get());
        let (sender, receiver) = channel::bounded(QUEUE_LEN * workers.min(1024));
        thread::scope(|scope| {
            let work = move || {
                let result = work(&sender);
                drop(sender);
                context.receiver.unpark();
                result
            };
            let thread = thread::Builder::new().spawn_scoped(scope, work).map_err(RecorderError::Resources)?;
            let mut slow = SlowTests::new(Instant::now());
            let received = (|| loop {
                match receiver.try_recv() {
                    Ok(message) => self.take(message, &mut slow)?,
                    Err(TryRecvError::Disconnected) => return Ok::<_, Error>(()),
                    Err(TryRecvError::Empty) => thread::park_timeout(POLL_INTERVAL),
                }
                for (test, time) in slow.due(Instant::now()) {
                    let name = test.map_or(label, |test_id| &self.registry.tests[test_id].name);
                    self.observer.notify(RunEvent::Slow { name, time });
                }
                self.run_writer.commit_if_due()?;
            })();
            received.as_ref().inspect_err(|_| context.cancel()).ok();
            // A worker that waits for an answer gets none once its question is dropped.
            receiver.iter().for_each(drop);
            let result = thread.join().expect("a worker does not panic");
            received.map(|()| result)
        })
    }

    fn take(&mut self, message: Message, slow: &mut SlowTests) -> Result<()> {
        match message {
            Message::Started(test_id) => slow.start(Some(test_id), Instant::now()),
            Message::Ended(finished, run) => {
                slow.end(finished.test_id, Instant::now());
                self.end(finished, *run)?;
            }
            Message::Advice(test_id, advice) => {
                self.pending.get_mut(&test_id).into_iter().for_each(|it| it.advise(&advice))
            }
            Message::Overruled(test_id, outcome) => {
                self.pending.entry(test_id).and_modify(|finished| finished.outcome = outcome);
                self.revise(test_id, Verdict::Failed)?;
            }
            Message::Ask(tests, answer) => _ = answer.send(self.decide(tests)?),
            Message::AskWholeRun(failed, answer) => {
                _ = answer.send(self.purpose == Purpose::Test && self.wants_whole_run(&failed))
            }
            Message::Line(line) => {
                slow.start(None, Instant::now());
                self.observer.notify(RunEvent::Line(&line));
            }
            Message::Failed(error) => return Err(error),
            Message::Content(content) => self.run_writer.add_content(content)?,
        }
        Ok(())
    }

    /// Says whether to try some failed cases beside their siblings. If that takes too long, they get advice without it.
    fn wants_whole_run(&mut self, failed: &[TestId]) -> bool {
        let tests = &self.registry.tests;
        if siblings::is_worth_a_whole_run(failed, tests, &self.recorded_times) {
            return true;
        }
        for test_id in failed {
            let advice = siblings::advice("it ran without its siblings", &tests[*test_id].entry.name);
            self.pending.entry(*test_id).and_modify(|finished| finished.advise(&advice));
        }
        false
    }

    /// Gives those of an entry's tests that are to run now.
    fn decide(&mut self, tests: Vec<Test>) -> Result<Vec<(TestId, Test)>> {
        let Some(entry) = tests.first().map(|test| test.entry.clone()) else { return Ok(Vec::new()) };
        let test_ids = self.registry.update(tests);
        for &test_id in &test_ids {
            self.pass_state.launched.insert(test_id);
            // A test that was skipped is asked about each time that it starts, since it may then have other inputs.
            let is_asked = !self.pass_state.running.contains(&test_id) && !self.pending.contains_key(&test_id);
            if is_asked && self.observer.choose(test_id, &self.registry.tests[test_id])?
                || self.pass_state.cleanups.contains(&entry.name)
            {
                self.pass_state.running.insert(test_id);
            } else if is_asked {
                // A part of a suite may well have no probes, but all of it must have some.
                self.run_writer.trust_build()?;
            }
        }
        let PassState { due, running, deferred, skipped, cleanups, .. } = &mut self.pass_state;
        let mut wanted = Vec::from_iter(test_ids.into_iter().filter(|test_id| running.contains(test_id)));
        if entry.needs.iter().any(|name| skipped.contains(name)) && !wanted.iter().any(|test_id| due.contains(test_id))
        {
            wanted.iter().for_each(|test_id| _ = running.remove(test_id));
            deferred.append(&mut wanted);
        }
        if wanted.is_empty() {
            skipped.insert(entry.name.clone());
        } else {
            cleanups.extend(entry.cleanups.iter().cloned());
        }
        Ok(wanted.into_iter().map(|test_id| (test_id, self.registry.tests[test_id].clone())).collect())
    }

    /// Stores the run of a test that has ended. Its result stays pending while it may still change.
    pub fn end(&mut self, mut finished: FinishedTest, run: Run) -> Result<()> {
        let (test_id, test) = (finished.test_id, &self.registry.tests[finished.test_id]);
        self.observer.notify(RunEvent::Ended(test, &finished));
        finished.is_flaky |= self.pass_state.note_attempt(&finished, self.pending.remove(&test_id));
        // Only the runner can say that such a test has passed. A kill before it does must leave the test to run again.
        if test.entry.verdict_source != VerdictSource::Status {
            finished.verdict = Verdict::Failed;
        }
        (finished.doubt, finished.unwatched) = (run.doubt.clone(), run.inputs.unwatched.clone());
        self.run_writer.add_run(test_id, &test.name, Run { verdict: finished.verdict, ..run })?;
        if finished.verdict != Verdict::Failed {
            finished.output = Vec::new();
        }
        let is_final =
            test.entry.runner_command.is_none() && (test.case.is_none() || finished.verdict == Verdict::Passed);
        if is_final {
            self.observer.notify(RunEvent::Finished(test, &finished));
        }
        if is_final { &mut self.results } else { &mut self.pending }.insert(test_id, finished);
        Ok(())
    }

    /// Gives a pending result another verdict, in the store too.
    pub fn revise(&mut self, test_id: TestId, verdict: Verdict) -> Result<()> {
        if let Some(finished) = self.pending.get_mut(&test_id).filter(|finished| finished.verdict != verdict) {
            finished.verdict = verdict;
            self.run_writer.amend(test_id, &self.registry.tests[test_id].name, |run| run.verdict = verdict)?;
        }
        Ok(())
    }

    /// Says whether spectrace's own timeout ended a pending test. Any other timeout is its runner's.
    pub fn hit_own_timeout(&self, test_id: TestId) -> bool {
        let (test, finished) = (&self.registry.tests[test_id], &self.pending[&test_id]);
        finished.outcome == Outcome::TimedOut && finished.time >= self.context.options.timeout_for(test)
    }

    /// Makes the pending results final.
    pub fn settle(&mut self) {
        for test_id in self.registry.order() {
            if let Some(finished) = self.pending.remove(&test_id) {
                self.observer.notify(RunEvent::Finished(&self.registry.tests[test_id], &finished));
                self.results.insert(test_id, finished);
            }
        }
        self.results.append(&mut self.pending);
    }
}
