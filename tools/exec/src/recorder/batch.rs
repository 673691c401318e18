//! Runs some tests side by side: the lines of a commands file, or the chosen cases of one binary.

use std::num::NonZeroUsize;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use crossbeam::channel::Sender;
use spectrace_model::run::{Outcome, Verdict};
use spectrace_model::{Error, ErrorKind, Result};

use crate::recorder::RecorderError;
use crate::recorder::spawn::RunnerHost;
use crate::recorder::worker::{Message, RecordingLevel, Worker, WorkerContext, send};
use crate::runners::{PendingTest, Runner, Test, cases_at_once};

pub struct Batch<'a> {
    pub shared: &'a WorkerContext<'a>,
    pub sender: &'a Sender<Message>,
    /// If the tests have a runner.
    pub launch: Option<&'a PendingTest>,
    /// Each with its index. There is one at least.
    pub tests: &'a [(usize, Test)],
    pub level: RecordingLevel,
}

/// A test's place in the group, and how it ended.
type Done = (usize, Verdict, Outcome);

impl Batch<'_> {
    /// Gives the outcome that stands for all of them.
    pub fn run(&self) -> Result<Outcome> {
        let own = self.launch.map(|launch| RunnerHost { launch, launcher: &launch.launcher });
        let copies =
            self.launch.iter().flat_map(|launch| (1..self.threads()).map_while(|_| launch.launcher.fork().ok()));
        let copies = Vec::from_iter(copies);
        let others = match self.launch {
            Some(launch) => Vec::from_iter(copies.iter().map(|launcher| Some(RunnerHost { launch, launcher }))),
            None => vec![None; self.threads() - 1],
        };
        let next = &AtomicUsize::new(0);
        let mut done = thread::scope(|scope| {
            let start = |host| thread::Builder::new().spawn_scoped(scope, move || self.take_turns(host, next));
            let threads: Result<Vec<_>, _> = others.into_iter().map(start).collect();
            let threads = threads.inspect_err(|_| self.shared.cancel()).map_err(RecorderError::Resources)?;
            let mut results = vec![self.take_turns(own, next)];
            results.extend(threads.into_iter().map(|thread| thread.join().expect("a worker does not panic")));
            // An error on one thread makes the others give up.
            results.sort_by_key(|result| !result.as_ref().is_err_and(|error| error.kind != ErrorKind::Interrupted));
            results.into_iter().collect::<Result<Vec<_>, _>>().map(|done| done.concat())
        })?;
        done.sort_by_key(|&(at, ..)| at);
        match done[..] {
            [(_, _, outcome)] if self.tests[0].1.split_from().is_none() => Ok(outcome),
            _ => self.shared.with_worker((self.sender, own), |worker| self.conclude(worker, &done)),
        }
    }

    /// Runs the cases' whole binary once, in the place of them all.
    pub fn run_whole(&self) -> Result<Outcome> {
        let host = self.launch.map(|launch| RunnerHost { launch, launcher: &launch.launcher });
        self.shared.with_worker((self.sender, host), |worker| worker.run_whole(self.tests, self.level))
    }

    /// Without `--jobs`, tests overlap only where they would without spectrace.
    fn threads(&self) -> usize {
        let first = &self.tests[0].1;
        let by_default = || match first.entry.runner {
            Runner::Shell => thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            _ => cases_at_once(first),
        };
        let threads = match self.shared.options.jobs {
            _ if self.tests.len() == 1 || first.entry.is_serial && first.case.is_none() => NonZeroUsize::MIN,
            Some(jobs) if !first.entry.is_serial => jobs,
            _ => by_default(),
        };
        threads.get().min(self.tests.len())
    }

    fn take_turns(&self, host: Option<RunnerHost>, next: &AtomicUsize) -> Result<Vec<Done>> {
        let done = self.shared.with_worker((self.sender, host), |worker| {
            let mut done = Vec::new();
            loop {
                let at = next.fetch_add(1, Relaxed);
                let Some((index, test)) = self.tests.get(at) else { return Ok(done) };
                if self.shared.should_stop() {
                    return Err(Error::interrupted());
                }
                let (verdict, outcome) = worker.run(*index, test, self.level)?;
                done.push((at, verdict, outcome));
                // The runner's time for the whole binary is up.
                if outcome == Outcome::TimedOut && host.is_some_and(|host| host.launcher.is_gone()) {
                    return Ok(done);
                }
            }
        });
        done.inspect_err(|_| self.shared.cancel())
    }

    /// Runs the cases' whole binary where that tells more than the cases did alone.
    fn conclude(&self, worker: &mut Worker, done: &[Done]) -> Result<Outcome> {
        let failed = Vec::from_iter(done.iter().filter(|(_, verdict, _)| *verdict == Verdict::Failed));
        let outcome = match failed.first() {
            Some((_, _, Outcome::Exit(0))) => Outcome::Exit(1),
            first => first.map_or(Outcome::Exit(0), |(_, _, outcome)| *outcome),
        };
        let (index, first) = &self.tests[0];
        let Some((case, whole)) = first.case.as_ref().zip(first.split_from()) else { return Ok(outcome) };
        let is_bare_skip = |&(_, verdict, outcome): &Done| {
            verdict == Verdict::Skipped && matches!(outcome, Outcome::Exit(status) if case.may_be_skipped_by(status))
        };
        if done.iter().all(is_bare_skip) {
            // Catch2 fails a binary whose cases all skip, and those that were not chosen may.
            let (ended, results) = worker.report(first, whole)?;
            let all_skip = results.values().all(|result| result.verdict == Verdict::Skipped);
            if all_skip && first.judge(ended.outcome, &[]) == Verdict::Failed {
                send(self.sender, Message::Overruled(*index, ended.outcome));
                return Ok(ended.outcome);
            }
        }
        let has_hung = failed.iter().any(|(_, _, outcome)| *outcome == Outcome::TimedOut);
        if self.shared.options.advises && !failed.is_empty() && !has_hung && case.has_siblings() {
            let (ended, results) = worker.report(first, whole)?;
            for (index, test) in failed.iter().map(|(at, ..)| &self.tests[*at]) {
                let result = test.case.as_ref().and_then(|case| results.get(&case.name));
                if result.map_or(ended.outcome == Outcome::Exit(0), |result| result.verdict == Verdict::Passed) {
                    send(self.sender, Message::Advice(*index, sibling_advice(&test.entry.name)));
                }
            }
        }
        Ok(outcome)
    }
}

fn sibling_advice(entry: &str) -> String {
    format!(
        "spectrace: it passes beside its siblings, in one process. If it needs them, add `whole = [{entry:?}]` to \
         spectrace.toml."
    )
}
