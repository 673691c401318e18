//! One thread that runs tests in turn.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::Path;

use crossbeam::channel::Sender;
use spectrace_collector::Packer;
use spectrace_image::Loaded;
use spectrace_model::inputs::Unwatched;
use spectrace_model::run::{Digest, Doubt, Outcome, Run, Verdict};
use spectrace_runners::{Batch, Case, Command, EntryId, Test};

use crate::launcher::{Ended, IDLE_PATIENCE, Launch, Launcher};
use crate::output::TAIL_LEN;
use crate::recording::Recording;
use crate::retry::{Settled, settle};
use crate::schedule::{Schedule, Turn};
use crate::spawn::Spawner;
use crate::units::Unit;
use crate::{Finished, Options, RecorderError};

const RETRY_ADVICE: &str = "spectrace: it passed when it ran again without the file watcher. Use --retries if it is \
                            flaky, or --files off if the watcher disturbs it.";
const BATCH_ADVICE: &str = "spectrace: the process that ran this case with others failed, though each passes alone. \
                            The fault may be in any of them.";

pub enum Message {
    Frame(Digest, Vec<u8>),
    Image(Loaded),
    Inputs(Digest, Vec<u8>),
    Finished(Finished, Option<Run>),
    Failed(RecorderError),
}

/// Why a worker ends early.
pub enum Stop {
    /// The caller or a signal asked for it.
    Abandoned,
    Failed(RecorderError),
}

impl From<RecorderError> for Stop {
    fn from(error: RecorderError) -> Self {
        Self::Failed(error)
    }
}

pub struct Shared<'a> {
    pub schedule: Schedule<'a>,
    pub options: &'a Options,
    pub spawner: Spawner,
    /// Entries that may pass files to each other, and so keep the inherited temporary folder.
    pub related: HashSet<EntryId>,
    tests: &'a [Test],
    pub recording: Option<Recording<'a>>,
}

impl<'a> Shared<'a> {
    pub fn new(
        tests: &'a [Test],
        units: Vec<Unit>,
        options: &'a Options,
        recording: Option<Recording<'a>>,
    ) -> Result<Self, RecorderError> {
        let ordered = tests.iter().map(|test| &test.entry).filter(|entry| !entry.after.is_empty());
        let related = ordered.flat_map(|entry| entry.after.iter().copied().chain([entry.id])).collect();
        let spawner = Spawner::new().map_err(RecorderError::Resources)?;
        Ok(Self { schedule: Schedule::new(tests, units, options.jobs), options, spawner, related, tests, recording })
    }

    /// The project's folder, if the tests are recorded.
    pub fn root(&self) -> Option<&Path> {
        self.recording.as_ref().map(|recording| recording.scope.root())
    }
}

struct Worker<'a> {
    shared: &'a Shared<'a>,
    sender: Sender<Message>,
    launcher: Launcher<'a>,
    packer: Packer,
}

type Attempt = (Finished, Option<Run>);

/// What a process with several cases gave.
enum Batched {
    Results(Vec<Finished>),
    /// It failed, and its report does not say for which case.
    Failure(Ended),
    /// Its report lacks a case, and nothing says that one failed.
    Unknown,
}

pub fn work<'a>(shared: &'a Shared<'a>, sender: Sender<Message>) {
    let work = || {
        let mut worker =
            Worker { shared, sender: sender.clone(), launcher: Launcher::new(shared)?, packer: Packer::default() };
        std::iter::from_fn(|| shared.schedule.next()).try_for_each(|turn| worker.take(&turn))
    };
    if let Err(Stop::Failed(error)) = work() {
        send(&sender, Message::Failed(error));
    }
}

/// The receiver goes only once the recording is cancelled, and then no later message arrives either.
fn send(sender: &Sender<Message>, message: Message) {
    let _ = sender.send(message);
}

impl Worker<'_> {
    fn take(&mut self, turn: &Turn) -> Result<(), Stop> {
        let failed_setup = turn.failed_setup.map(|name| format!("its fixture `{name}` failed"));
        let obstacle = failed_setup.or_else(|| self.shared.tests[turn.unit[0]].obstacle());
        let is_batch = turn.unit.len() > 1 && obstacle.is_none();
        let (results, mut unexplained) = match if is_batch { self.run_batch(&turn.unit)? } else { Batched::Unknown } {
            Batched::Results(results) => (results, None),
            Batched::Failure(ended) => (Vec::new(), Some(ended)),
            Batched::Unknown => (Vec::new(), None),
        };
        let mut from_batch = results.into_iter();
        for &index in &turn.unit {
            let (mut finished, run) = match &obstacle {
                Some(why) => self.unrecorded(index, Ended::unstarted(why.clone()), Verdict::Failed, Doubt::NoProbes),
                None => self.run_until_settled(index, from_batch.next())?,
            };
            // Running the cases alone only finds out whose the batch's failure is. If it is nobody's, the last has it.
            unexplained.take_if(|_| finished.verdict == Verdict::Failed);
            if let Some(ended) = unexplained.take_if(|_| turn.unit.last() == Some(&index)) {
                finished = match self.shared.options.retries {
                    0 => advised(self::finished(index, ended, Verdict::Failed), BATCH_ADVICE),
                    _ => Finished { is_flaky: true, ..finished },
                };
            }
            if finished.verdict == Verdict::Failed {
                turn.fail();
            }
            send(&self.sender, Message::Finished(finished, run));
        }
        Ok(())
    }

    fn run_batch(&mut self, unit: &[usize]) -> Result<Batched, Stop> {
        let Shared { tests, options, .. } = self.shared;
        let tests: Vec<&Test> = unit.iter().map(|&index| &tests[index]).collect();
        let report = self.launcher.fresh_scratch()?.join("spectrace-report.xml");
        // With `--jobs`, the workers are all the parallelism that was asked for.
        let threads = options.jobs.map(|_| NonZeroUsize::MIN);
        let Some(batch) = Batch::new(&tests, report, threads) else { return Ok(Batched::Unknown) };
        let launch = Launch { command: &batch.command, keeps_all_output: true, ..Launch::plain(tests[0]) };
        let ended = self.launcher.launch(launch, || IDLE_PATIENCE)?;
        let Some(results) = batch.results(ended.outcome, &ended.output) else {
            // Only the runner's own limit is one on all the cases together.
            let is_entrys_limit = tests[0].entry.timeout == Some(options.timeout_for(tests[0]));
            let has_failed = tests[0].judge(ended.outcome, &ended.output) == Verdict::Failed
                && (ended.outcome != Outcome::TimedOut || is_entrys_limit);
            return Ok(if has_failed { Batched::Failure(ended) } else { Batched::Unknown });
        };
        let finished = results.into_iter().zip(unit).map(|(case, &index)| Finished {
            index,
            outcome: if case.verdict == Verdict::Failed { ended.outcome } else { Outcome::Exit(0) },
            verdict: case.verdict,
            time: case.time.unwrap_or(ended.time / unit.len() as u32),
            output: case.output.into(),
            is_flaky: false,
        });
        Ok(Batched::Results(finished.collect()))
    }

    fn run_until_settled(&mut self, index: usize, mut first: Option<Finished>) -> Result<Attempt, Stop> {
        let Shared { tests, recording, options, .. } = self.shared;
        let is_watched =
            tests[index].unrecordable.is_none() && recording.as_ref().is_some_and(Recording::watches_files);
        let settled = settle(is_watched, options.retries, |is_watched| {
            let attempt = first.take().map_or_else(|| self.attempt(index, is_watched), |first| Ok((first, None)));
            attempt.map(|attempt| (attempt.0.verdict, attempt))
        });
        Ok(match settled? {
            Settled::Steady(attempt) => attempt,
            Settled::Flaky((finished, run)) if finished.verdict == Verdict::Failed => {
                (Finished { is_flaky: true, ..advised(finished, RETRY_ADVICE) }, run)
            }
            Settled::Flaky((finished, run)) => (Finished { is_flaky: true, ..finished }, run),
            Settled::Disturbed((finished, run)) => {
                (Finished { is_flaky: true, ..finished }, run.map(|run| unwatched_because(Unwatched::Disturbed, run)))
            }
        })
    }

    /// A case passes only on evidence that it ran. Where there is none, its whole binary runs in its place.
    fn attempt(&mut self, index: usize, is_watched: bool) -> Result<Attempt, Stop> {
        let test = &self.shared.tests[index];
        let attempt = self.attempt_with(index, &test.command, is_watched)?;
        let is_unproven = |case: &&Case| attempt.0.verdict == Verdict::Passed && !case.is_shown_in(&attempt.0.output);
        let Some(case) = test.case.as_ref().filter(is_unproven) else { return Ok(attempt) };
        // The binary may only have a printer of its own. Its framework still writes the report of a batch.
        match self.run_batch(&[index])? {
            Batched::Results(results) if results.iter().all(|result| result.verdict != Verdict::Failed) => Ok(attempt),
            Batched::Results(mut results) => Ok(overruled(attempt, results.remove(0))),
            Batched::Failure(ended) => Ok(overruled(attempt, finished(index, ended, Verdict::Failed))),
            Batched::Unknown => self.attempt_with(index, &case.whole, is_watched),
        }
    }

    fn attempt_with(&mut self, index: usize, command: &Command, is_watched: bool) -> Result<Attempt, Stop> {
        let test = &self.shared.tests[index];
        if let Some(recording) = self.shared.recording.as_ref().filter(|_| test.unrecordable.is_none()) {
            let send = |message| send(&self.sender, message);
            let mut record = |is_watched| {
                recording.attempt((test, command), is_watched, &mut self.launcher, &mut self.packer, &send)
            };
            let (mut ended, mut run) = record(is_watched)?;
            // Whatever its result, that was not the run that the test's own runner would have had.
            if let Some(why @ Unwatched::Privileged(_)) = run.inputs.unwatched.clone() {
                (ended, run) = record(false)?;
                run = unwatched_because(why, run);
            }
            return Ok((finished(index, ended, run.verdict), Some(run)));
        }
        self.launcher.fresh_scratch()?;
        let ended = self.launcher.launch(Launch { command, ..Launch::plain(test) }, || IDLE_PATIENCE)?;
        let verdict = test.judge(ended.outcome, &ended.output);
        Ok(self.unrecorded(index, ended, verdict, Doubt::Unrecordable))
    }

    fn unrecorded(&self, index: usize, ended: Ended, verdict: Verdict, doubt: Doubt) -> Attempt {
        let Shared { tests, recording, .. } = self.shared;
        let run = recording.as_ref().map(|recording| recording.bare_run(&tests[index], &ended, verdict, Some(doubt)));
        (finished(index, ended, verdict), run)
    }
}

fn finished(index: usize, ended: Ended, verdict: Verdict) -> Finished {
    let output = ended.output[ended.output.len().saturating_sub(TAIL_LEN)..].into();
    Finished { index, outcome: ended.outcome, verdict, time: ended.time, output, is_flaky: false }
}

fn advised(mut finished: Finished, advice: &str) -> Finished {
    finished.output.extend(finished.output.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
    finished.output.extend(advice.bytes());
    finished
}

fn overruled((_, run): Attempt, failure: Finished) -> Attempt {
    let run = run.map(|run| Run { outcome: failure.outcome, verdict: failure.verdict, ..run });
    (failure, run)
}

/// Gives the reason why a run had no watcher.
fn unwatched_because(why: Unwatched, mut run: Run) -> Run {
    run.inputs.unwatched = run.inputs.unwatched.filter(|known| !known.is_about_files()).or(Some(why));
    run
}
