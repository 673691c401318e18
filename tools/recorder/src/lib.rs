//! Runs tests on several threads, and stores what their probes saw and what they read.
//!
//! Workers send content and runs down one bounded queue to the calling thread, which alone writes to the store.
//! A run is sent after all that it names, and a slow disk makes the tests wait instead of filling memory.

mod child;
mod descendants;
mod digest;
mod error;
mod executor;
pub mod foreground;
mod images;
pub mod interrupt;
mod junit;
mod launcher;
mod options;
mod output;
mod process;
mod recording;
mod retry;
mod schedule;
mod shards;
mod spawn;
mod summary;
mod units;
mod worker;

use std::thread;
use std::time::{Duration, Instant};

use crossbeam::channel::{self, Receiver, TryRecvError};
use spectrace_inputs::Scope;
use spectrace_model::run::{Outcome, Verdict};
use spectrace_runners::{Test, with_prerequisites};
use spectrace_store::Writer;

pub use error::RecorderError;
pub use executor::{Attempt, Executor, with_executor};
pub use junit::Junit;
pub use options::{DEFAULT_TRACE_LIMIT, Limits, Options};
pub use shards::{Shard, Split};
pub use summary::Summary;

use recording::Recording;
use worker::{Message, Shared};

/// For each worker. A frame is at most about a megabyte, which bounds the queue's memory.
const QUEUE_LEN: usize = 32;
/// To wake the writer for each message would cost a short test several percent of its time.
const WRITER_NAP: Duration = Duration::from_millis(5);
/// About how long a finished test may wait before it is safe from a kill.
const COMMIT_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone, Debug)]
pub struct Finished {
    /// Among the tests that were given.
    pub index: usize,
    pub outcome: Outcome,
    pub verdict: Verdict,
    pub time: Duration,
    /// The end of what the test wrote to standard output and standard error, mixed.
    pub output: Vec<u8>,
    /// It failed once and passed once.
    pub is_flaky: bool,
}

/// Runs and records the `chosen` tests in that order, with their prerequisites. The other tests keep their runs, and
/// runs of tests that are not in `tests` are dropped.
///
/// After an [`interrupt`] or an error, the tests that had finished have new runs and all others keep their old ones.
pub fn record(
    tests: &[Test],
    chosen: &[usize],
    options: &Options,
    scope: &Scope,
    mut writer: Writer,
    mut on_finished: impl FnMut(&Finished),
) -> Result<Summary, RecorderError> {
    let chosen = with_prerequisites(tests, chosen);
    // A part of a suite may well have no probes, but all of it must have some.
    let needs_probes = chosen.len() == tests.len() && tests.iter().any(|test| test.unrecordable.is_none());
    let mut summary = Summary { planned: chosen.len(), ..Summary::default() };
    if !chosen.is_empty() {
        let recording = Recording::new(scope, options, &mut writer)?;
        let shared = Shared::new(tests, units::singles(&chosen), options, Some(recording))?;
        let result = drive(&shared, |receiver| {
            store_messages(receiver, tests, needs_probes, &mut writer, &mut summary, &mut on_finished)
        });
        let committed = writer.commit();
        result?;
        committed?;
    }
    if summary.is_complete() {
        if needs_probes {
            summary.check_probes(tests)?;
        }
        writer.finish(tests.iter().map(|test| test.name.as_str()))?;
    }
    Ok(summary)
}

/// Runs the `chosen` tests with their prerequisites, and records nothing. Cases of one binary share a process.
pub fn run(
    tests: &[Test],
    chosen: &[usize],
    options: &Options,
    mut on_finished: impl FnMut(&Finished),
) -> Result<Summary, RecorderError> {
    let chosen = with_prerequisites(tests, chosen);
    let mut summary = Summary { planned: chosen.len(), ..Summary::default() };
    let shared = Shared::new(tests, units::batches(tests, &chosen, options.jobs), options, None)?;
    drive(&shared, |receiver| {
        for message in receiver {
            match message {
                Message::Finished(finished, _) => {
                    summary.count(&finished, None);
                    on_finished(&finished);
                }
                Message::Failed(error) => return Err(error),
                Message::Frame(..) | Message::Image(_) | Message::Inputs(..) => {}
            }
        }
        Ok(())
    })?;
    Ok(summary)
}

/// Starts the workers, and stops them when `receive` returns.
fn drive<'a>(
    shared: &'a Shared<'a>,
    receive: impl FnOnce(&Receiver<Message>) -> Result<(), RecorderError>,
) -> Result<(), RecorderError> {
    let (sender, receiver) = channel::bounded(QUEUE_LEN * shared.schedule.workers());
    let receiving = &thread::current();
    thread::scope(|scope| {
        let started = vec![sender; shared.schedule.workers()].into_iter().try_for_each(|sender| {
            let work = move || {
                worker::work(shared, sender);
                receiving.unpark();
            };
            thread::Builder::new().spawn_scoped(scope, work).map(drop)
        });
        let result = started.map_err(RecorderError::Resources).and_then(|()| receive(&receiver));
        shared.schedule.cancel();
        drop(receiver);
        result
    })
}

/// Returns when all workers have ended, or at the first error.
fn store_messages(
    receiver: &Receiver<Message>,
    tests: &[Test],
    needs_probes: bool,
    writer: &mut Writer,
    summary: &mut Summary,
    on_finished: &mut impl FnMut(&Finished),
) -> Result<(), RecorderError> {
    // Runs wait here until one test has shown probes, so that a build without any cannot replace a good recording.
    let mut held_back = Vec::new();
    let mut next_commit = Instant::now() + COMMIT_INTERVAL;
    loop {
        match receiver.try_recv() {
            Ok(Message::Frame(digest, frame)) => writer.add_frame(digest, frame)?,
            Ok(Message::Image(loaded)) => {
                writer.add_image(&loaded.image, &loaded.payloads)?;
                // The test may still be running, and then this costs it no time.
                writer.commit()?;
            }
            Ok(Message::Inputs(digest, content)) => writer.add_inputs(digest, content)?,
            Ok(Message::Finished(finished, run)) => {
                summary.count(&finished, run.as_ref());
                on_finished(&finished);
                held_back.extend(run.map(|run| (finished.index, run)));
                if summary.has_probes() || !needs_probes {
                    held_back.drain(..).try_for_each(|(index, run)| writer.add_run(index, &tests[index].name, &run))?;
                }
            }
            Ok(Message::Failed(error)) => return Err(error),
            Err(TryRecvError::Empty) => thread::park_timeout(WRITER_NAP),
            Err(TryRecvError::Disconnected) => return Ok(()),
        }
        if Instant::now() >= next_commit {
            writer.commit()?;
            next_commit = Instant::now() + COMMIT_INTERVAL;
        }
    }
}
