//! Runs tests one after another on one thread.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::thread::{self, Thread};

use crossbeam::channel::{self, Receiver, Sender};
use spectrace_collector::FrameCompressor;
use spectrace_model::inputs::Unwatched;
use spectrace_model::run::{Doubt, Outcome, Run, Verdict};
use spectrace_model::{Result, TestId};

use crate::inputs::InputScope;
use crate::recorder::fork::ForkServers;
use crate::recorder::job::{IDLE_TIMEOUT, Job, JobResult, JobRunner};
use crate::recorder::message::{Message, send};
use crate::recorder::retry::{Settled, settle};
use crate::recorder::run_recorder::RunRecorder;
use crate::recorder::spawn::RunnerHost;
use crate::recorder::{FinishedTest, RunOptions};
use crate::runners::{CaseReport, CaseResult, DoctestStage, Test, TestCommand};

const RETRY_ADVICE: &str = "spectrace: it passed when it ran again without the file watcher. Use --retries if it is \
                            flaky, --files off if the watcher disturbs it, or --fork off if forking does.";

/// Holds what all workers have in common.
pub struct WorkerContext<'a> {
    pub options: &'a RunOptions,
    pub recorder: RunRecorder<'a>,
    /// The thread that takes the messages.
    pub receiver: Thread,
    /// A semaphore for `--jobs`: a test holds a slot of this queue while it runs.
    permits: Option<(Sender<()>, Receiver<()>)>,
    /// The buffers of workers that have ended, since a runner's tests each come on a new thread.
    spare: Mutex<Vec<(JobRunner, FrameCompressor)>>,
}

impl<'a> WorkerContext<'a> {
    pub fn new(options: &'a RunOptions, scope: &'a InputScope) -> Result<Self> {
        Ok(Self {
            options,
            recorder: RunRecorder::new(scope, options)?,
            receiver: thread::current(),
            permits: options.jobs.map(|jobs| channel::bounded(jobs.get().min(u16::MAX.into()))),
            spare: Mutex::default(),
        })
    }

    pub fn cancel(&self) {
        self.recorder.job_context.cancel();
    }

    pub fn should_stop(&self) -> bool {
        self.recorder.job_context.should_stop()
    }

    /// Calls `work` with a worker for this thread.
    pub fn with_worker<T>(
        &self,
        (sender, host): (&Sender<Message>, Option<RunnerHost>),
        work: impl FnOnce(&mut Worker) -> Result<T>,
    ) -> Result<T> {
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let found = spare().pop();
        let (job_runner, compressor) =
            found.map_or_else(|| JobRunner::new().map(|it| (it, FrameCompressor::default())), Ok)?;
        let mut worker =
            Worker { context: self, sender, host, job_runner, compressor, servers: ForkServers::default() };
        let result = work(&mut worker);
        spare().push((worker.job_runner, worker.compressor));
        result
    }
}

/// Runs tests, and sends their runs to the thread that stores them.
pub struct Worker<'a> {
    context: &'a WorkerContext<'a>,
    sender: &'a Sender<Message>,
    host: Option<RunnerHost<'a>>,
    job_runner: JobRunner,
    compressor: FrameCompressor,
    servers: ForkServers<'a>,
}

/// Says how closely a test is followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RecordingLevel {
    Watched,
    /// It is the last retry, and the watcher may be what makes the test fail.
    Unwatched,
    Unrecorded,
}

type Attempt = (FinishedTest, Run);

impl Worker<'_> {
    /// Runs a test, sends its result, and gives its verdict and outcome.
    pub fn run(&mut self, test_id: TestId, test: &Test, level: RecordingLevel) -> Result<(Verdict, Outcome)> {
        let permits = self.context.permits.as_ref();
        permits.inspect(|(take, _)| _ = take.send(()));
        send(self.sender, Message::Started(test_id));
        let attempt = match test.why_unstartable() {
            Some(why) => Ok(self.unrecorded(test_id, test, JobResult::unstarted(&why), Doubt::NoProbes)),
            // A runner sees every attempt, so its tests are retried by another pass.
            None if self.host.is_some() || level == RecordingLevel::Unrecorded => self.attempt(test_id, test, level),
            None => self.run_until_settled(test_id, test),
        };
        permits.inspect(|(_, give_back)| _ = give_back.recv());
        let (finished, run) = attempt?;
        let result = (finished.verdict, finished.outcome);
        let goes_on = stage_of(test) == Some(DoctestStage::Build) && finished.verdict == Verdict::Passed;
        if !goes_on {
            send(self.sender, Message::Ended(finished, run.into()));
        }
        Ok(result)
    }

    /// Runs the cases' whole binary, and gives each of them its run. A failure is the first one's, and the others get
    /// no result.
    pub fn run_whole(&mut self, cases: &[(TestId, Test)], level: RecordingLevel) -> Result<Outcome> {
        let (first, test) = &cases[0];
        send(self.sender, Message::Started(*first));
        let (mut finished, run) = self.attempt_with(*first, test, test.split_from().unwrap_or(&test.command), level)?;
        let cases = if finished.verdict == Verdict::Failed { &cases[..1] } else { cases };
        // The output may tell of another case's skip.
        finished.verdict = if finished.outcome == Outcome::Exit(0) { Verdict::Passed } else { finished.verdict };
        finished.time /= cases.len() as u32;
        for (test_id, case) in cases {
            let mut run = run.clone();
            (run.inputs.definition, run.micros) =
                (self.context.recorder.job_context.scope.definition(case).0, finished.time.as_micros() as u64);
            send(self.sender, Message::Ended(FinishedTest { test_id: *test_id, ..finished.clone() }, run.into()));
        }
        Ok(finished.outcome)
    }

    /// Runs a command that has the test's case among those that it runs, and gives what the framework says of each.
    pub fn report(&mut self, test: &Test, command: &TestCommand) -> Result<(JobResult, HashMap<String, CaseResult>)> {
        let file = self.job_runner.fresh_scratch()?.join("spectrace-report.xml");
        let report = CaseReport::new(test, command, file);
        let command = report.as_ref().map_or(command, |report| &report.command);
        let job = Job { command, is_relayed: false, keeps_all_output: true, ..Job::new(test, self.host) };
        let result = self.run_unrecorded(job)?;
        let case_results = report.map(|report| report.results(&result.output)).unwrap_or_default();
        Ok((result, case_results))
    }

    fn run_unrecorded(&mut self, job: Job) -> Result<JobResult> {
        self.servers.free_launcher();
        self.job_runner.run(&self.context.recorder.job_context, job, (None, None), || IDLE_TIMEOUT)
    }

    fn run_until_settled(&mut self, test_id: TestId, test: &Test) -> Result<Attempt> {
        let settled = settle(self.context.recorder.watches_files(), self.context.options.retries, |is_watched| {
            let attempt = self.attempt(
                test_id,
                test,
                if is_watched { RecordingLevel::Watched } else { RecordingLevel::Unwatched },
            );
            attempt.map(|attempt| (attempt.0.verdict, attempt))
        });
        Ok(match settled? {
            Settled::Steady(attempt) => attempt,
            Settled::Flaky((mut finished, run)) if finished.verdict == Verdict::Failed => {
                finished.advise(RETRY_ADVICE);
                (FinishedTest { is_flaky: true, ..finished }, run)
            }
            Settled::Flaky((finished, run)) => (FinishedTest { is_flaky: true, ..finished }, run),
        })
    }

    /// Runs a test once. A case passes only on evidence that it ran. Where there is none, its whole binary runs in its
    /// place.
    fn attempt(&mut self, test_id: TestId, test: &Test, level: RecordingLevel) -> Result<Attempt> {
        let (finished, run) = self.attempt_with(test_id, test, &test.command, level)?;
        let Some((case, whole)) = test.case.as_ref().zip(test.split_from()) else { return Ok((finished, run)) };
        let is_unproven = finished.verdict == Verdict::Passed && !case.framework.has_summary(&finished.output);
        if !is_unproven && !matches!(finished.outcome, Outcome::Exit(status) if case.may_be_skipped_by(status)) {
            return Ok((finished, run));
        }
        // The binary may only have a printer of its own. Its framework still writes a report.
        let (result, mut case_results) = self.report(test, &test.command)?;
        let finished = match case_results.remove(&case.name) {
            Some(CaseResult { verdict: Verdict::Skipped, .. }) => {
                FinishedTest { verdict: Verdict::Skipped, ..finished }
            }
            _ if !is_unproven => finished,
            Some(CaseResult { verdict: Verdict::Failed, output }) => {
                FinishedTest { verdict: Verdict::Failed, outcome: result.outcome, output: output.into(), ..finished }
            }
            _ if result.outcome != Outcome::Exit(0) => FinishedTest::new(test_id, result, Verdict::Failed),
            Some(_) => finished,
            None => return self.attempt_with(test_id, test, whole, level),
        };
        let run = Run { outcome: finished.outcome, verdict: finished.verdict, ..run };
        Ok((finished, run))
    }

    fn attempt_with(
        &mut self,
        test_id: TestId,
        test: &Test,
        command: &TestCommand,
        level: RecordingLevel,
    ) -> Result<Attempt> {
        let job = Job { command, ..Job::new(test, self.host) };
        if test.unrecordable.is_some() || level == RecordingLevel::Unrecorded {
            self.job_runner.fresh_scratch()?;
            let result = self.run_unrecorded(job)?;
            return Ok(self.unrecorded(test_id, test, result, Doubt::Unrecordable));
        }
        let (context, send) = (self.context, |content| send(self.sender, Message::Content(content)));
        let mut record = |why_unwatched: Option<Unwatched>| {
            if let Some(doctest) = test.entry.doctest.as_ref().filter(|doctest| doctest.stage != DoctestStage::Run) {
                return context.recorder.compile((job, doctest), why_unwatched, &mut self.job_runner, &send);
            }
            // An attempt that drops the watcher is to be as plain as it can, so it is not forked either.
            let may_fork = why_unwatched.is_none() || !context.recorder.watches_files();
            if !may_fork {
                self.servers.free_launcher();
            }
            let servers = may_fork.then_some(&mut self.servers);
            context.recorder.attempt(job, why_unwatched, (&mut self.job_runner, &mut self.compressor, servers), &send)
        };
        let (mut result, mut run) = record((level == RecordingLevel::Unwatched).then_some(Unwatched::Disturbed))?;
        // Whatever its result, that was not the run that the test's own runner would have had.
        if let Some(why @ Unwatched::Privileged(_)) = run.inputs.unwatched.clone() {
            (result, run) = record(Some(why))?;
        }
        Ok((FinishedTest::new(test_id, result, run.verdict), run))
    }

    fn unrecorded(&self, test_id: TestId, test: &Test, result: JobResult, doubt: Doubt) -> Attempt {
        let run = self
            .context
            .recorder
            .bare_run(test, &result, Some(doubt), &|content| send(self.sender, Message::Content(content)));
        (FinishedTest::new(test_id, result, run.verdict), run)
    }
}

fn stage_of(test: &Test) -> Option<DoctestStage> {
    test.entry.doctest.as_ref().map(|doctest| doctest.stage)
}
