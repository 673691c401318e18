//! Runs some tests side by side: the lines of a commands file, or the chosen cases of one binary.

use std::num::NonZeroUsize;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use crossbeam::channel::{self, Sender};
use spectrace_model::run::{Outcome, Verdict};
use spectrace_model::{Error, ErrorKind, Result, TestId};

use crate::in_parallel;
use crate::recorder::message::{Message, send};
use crate::recorder::siblings;
use crate::recorder::spawn::RunnerHost;
use crate::recorder::worker::{RecordingLevel, Worker, WorkerContext};
use crate::runners::{PendingTest, Runner, Test};

/// Holds tests that may run side by side.
pub struct Batch<'a> {
    pub context: &'a WorkerContext<'a>,
    pub sender: &'a Sender<Message>,
    /// The entry that their runner wants to start, if they have a runner.
    pub pending_test: Option<&'a PendingTest>,
    /// The tests with their ids. There is one at least.
    pub tests: &'a [(TestId, Test)],
    pub level: RecordingLevel,
}

/// A test's index in the batch, and how it ended.
type Done = (usize, Verdict, Outcome);

impl Batch<'_> {
    /// Runs the tests, and gives the outcome that stands for all of them.
    pub fn run(&self) -> Result<Outcome> {
        let (own, threads) = (self.own_host(), self.threads());
        let copies = Vec::from_iter((1..threads).map_while(|_| own?.launcher.fork().ok()));
        let hosts = match own {
            Some(own) => Vec::from_iter(
                [own.launcher].into_iter().chain(&copies).map(|launcher| Some(RunnerHost { launcher, ..own })),
            ),
            None => vec![None; threads],
        };
        let next = AtomicUsize::new(0);
        let share = |&host: &_| self.context.with_worker((self.sender, host), |it| self.run_share(it, host, &next));
        // An error on one thread makes the others give up.
        let shares = in_parallel(hosts.len(), &hosts, |host| share(host).inspect_err(|_| self.context.cancel()))?;
        if self.context.should_stop() {
            return Err(Error::interrupted());
        }
        let mut done = shares.concat();
        done.sort_by_key(|&(at, ..)| at);
        match done[..] {
            [(_, _, outcome)] if self.tests[0].1.split_from().is_none() => Ok(outcome),
            _ => self.context.with_worker((self.sender, own), |worker| self.conclude(worker, &done)),
        }
    }

    /// Runs the cases' whole binary once, in the place of them all.
    pub fn run_whole(&self) -> Result<Outcome> {
        self.context.with_worker((self.sender, self.own_host()), |worker| worker.run_whole(self.tests, self.level))
    }

    /// Gives the launcher that the runner has started, if the tests have a runner.
    fn own_host(&self) -> Option<RunnerHost<'_>> {
        self.pending_test.map(|pending_test| RunnerHost { pending_test, launcher: &pending_test.launcher })
    }

    /// Says how many tests run at once. Without `--jobs`, they overlap only where they would without spectrace.
    fn threads(&self) -> usize {
        let first = &self.tests[0].1;
        let by_default = || match first.entry.runner {
            Runner::Shell => thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            _ => first
                .case
                .as_ref()
                .map_or(NonZeroUsize::MIN, |case| case.framework.cases_at_once(&first.entry, &case.base)),
        };
        let threads = match self.context.options.jobs {
            _ if self.tests.len() == 1 || first.entry.is_serial && first.case.is_none() => NonZeroUsize::MIN,
            Some(jobs) if !first.entry.is_serial => jobs,
            _ => by_default(),
        };
        threads.get().min(self.tests.len())
    }

    /// Runs one test after another, until none is left, the recording has stopped, or the worker's launcher is gone, as
    /// after the runner's timeout. `next` is the index of the first test that no worker has taken.
    fn run_share(&self, worker: &mut Worker, host: Option<RunnerHost>, next: &AtomicUsize) -> Result<Vec<Done>> {
        let mut done = Vec::new();
        while !self.context.should_stop() {
            let at = next.fetch_add(1, Relaxed);
            let Some((test_id, test)) = self.tests.get(at) else { break };
            let (verdict, outcome) = match worker.run(*test_id, test, self.level) {
                // This must not hide another thread's error, which is what stopped the test.
                Err(error) if error.kind == ErrorKind::Interrupted => break,
                ended => ended?,
            };
            done.push((at, verdict, outcome));
            if outcome == Outcome::TimedOut && host.is_some_and(|host| host.launcher.is_gone()) {
                break;
            }
        }
        Ok(done)
    }

    /// Runs the cases' whole binary where that tells more than the cases did alone.
    fn conclude(&self, worker: &mut Worker, done: &[Done]) -> Result<Outcome> {
        let failed = Vec::from_iter(done.iter().filter(|(_, verdict, _)| *verdict == Verdict::Failed));
        let outcome = match failed.first() {
            Some((_, _, Outcome::Exit(0))) => Outcome::Exit(1),
            first => first.map_or(Outcome::Exit(0), |(_, _, outcome)| *outcome),
        };
        let (test_id, first) = &self.tests[0];
        let Some((case, whole)) = first.case.as_ref().zip(first.split_from()) else { return Ok(outcome) };
        if done.iter().all(|&(_, verdict, outcome)| case.is_bare_skip(verdict, outcome)) {
            // Catch2 fails a binary whose cases all skip, and those that were not chosen may.
            let (whole_run, results) = worker.report(first, whole)?;
            let all_skip = results.values().all(|result| result.verdict == Verdict::Skipped);
            if all_skip && first.judge(whole_run.outcome, &[]) == Verdict::Failed {
                send(self.sender, Message::Overruled(*test_id, whole_run.outcome));
                return Ok(whole_run.outcome);
            }
        }
        let has_hung = failed.iter().any(|(_, _, outcome)| *outcome == Outcome::TimedOut);
        if !failed.is_empty() && !has_hung && case.has_siblings() && self.is_worth_a_whole_run(&failed) {
            let (whole_run, results) = worker.report(first, whole)?;
            for (test_id, test) in failed.iter().map(|(at, ..)| &self.tests[*at]) {
                let result = test.case.as_ref().and_then(|case| results.get(&case.name));
                if result.map_or(whole_run.outcome == Outcome::Exit(0), |result| result.verdict == Verdict::Passed) {
                    let advice = siblings::advice("it passes beside its siblings, in one process", &test.entry.name);
                    send(self.sender, Message::Advice(*test_id, advice));
                }
            }
        }
        Ok(outcome)
    }

    fn is_worth_a_whole_run(&self, failed: &[&Done]) -> bool {
        let (answer, answered) = channel::bounded(1);
        send(self.sender, Message::AskWholeRun(failed.iter().map(|(at, ..)| self.tests[*at].0).collect(), answer));
        answered.recv().unwrap_or(false)
    }
}
