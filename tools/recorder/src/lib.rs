//! Runs tests on several threads, and stores what their probes saw.
//!
//! Workers send frames, images and runs down one bounded queue to the calling thread, which alone writes to the store.
//! A run is sent after all that it names, and a slow disk makes the tests wait instead of filling memory.

mod error;
mod images;
pub mod interrupt;
mod output;
mod process;
mod spawn;
mod summary;
mod worker;

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam::channel::{self, Receiver, RecvTimeoutError};
use spectrace_model::run::Run;
use spectrace_runners::Test;
use spectrace_store::Writer;

pub use error::RecorderError;
pub use summary::Summary;

use worker::{Message, Shared};

/// A frame is at most about a megabyte, which bounds the queue's memory.
const QUEUE_LEN: usize = 32;
/// About how long a finished test may wait before it is safe from a kill.
const COMMIT_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub jobs: NonZeroUsize,
    /// For each test.
    pub timeout: Duration,
}

#[derive(Debug)]
pub struct Finished {
    /// Among the tests that were given.
    pub index: usize,
    pub run: Run,
    /// The end of what the test wrote to standard output and standard error, mixed.
    pub tail: Vec<u8>,
}

/// Runs `tests` in the working directory, and makes their runs the whole of the writer's recording.
///
/// After an [`interrupt`] or an error, the tests that had finished have new runs and all others keep their old ones.
pub fn record(
    tests: &[Test],
    options: Options,
    mut writer: Writer,
    mut on_finished: impl FnMut(&Finished),
) -> Result<Summary, RecorderError> {
    let shared = Shared::new(tests, options.timeout)?;
    let (sender, receiver) = channel::bounded(QUEUE_LEN);
    let result = thread::scope(|scope| {
        let shared = &shared;
        let started = vec![sender; options.jobs.get().min(tests.len())].into_iter().try_for_each(|sender| {
            thread::Builder::new().spawn_scoped(scope, move || worker::work(shared, &sender)).map(drop)
        });
        let result = match started {
            Ok(()) => store_messages(&receiver, tests, &mut writer, &mut on_finished),
            Err(cause) => Err(RecorderError::Resources(cause)),
        };
        shared.is_cancelled.store(true, Relaxed);
        drop(receiver);
        result
    });
    let committed = writer.commit();
    let summary = result?;
    committed?;

    if summary.tests() == tests.len() {
        if let Some(first) = tests.first().filter(|_| !summary.has_probes()) {
            return Err(RecorderError::NoProbes { program: first.command.program().into() });
        }
        writer.finish(tests.iter().map(|test| test.name.as_str()))?;
    }
    Ok(summary)
}

/// Returns when all workers have ended, or at the first error.
fn store_messages(
    receiver: &Receiver<Message>,
    tests: &[Test],
    writer: &mut Writer,
    on_finished: &mut impl FnMut(&Finished),
) -> Result<Summary, RecorderError> {
    let mut summary = Summary::default();
    // Runs wait here until one test has shown probes, so that a build without any cannot replace a good recording.
    let mut held_back = Vec::new();
    let mut next_commit = Instant::now() + COMMIT_INTERVAL;
    loop {
        match receiver.recv_deadline(next_commit) {
            Ok(Message::Frame(digest, frame)) => writer.add_frame(digest, frame)?,
            Ok(Message::Image(loaded)) => writer.add_image(&loaded.image, &loaded.payloads)?,
            Ok(Message::Finished(finished)) => {
                summary.count(&finished.run);
                on_finished(&finished);
                held_back.push((finished.index, finished.run));
                if summary.has_probes() {
                    held_back.drain(..).try_for_each(|(index, run)| writer.add_run(index, &tests[index].name, &run))?;
                }
            }
            Ok(Message::Failed(error)) => return Err(error),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(summary),
        }
        if Instant::now() >= next_commit {
            writer.commit()?;
            next_commit = Instant::now() + COMMIT_INTERVAL;
        }
    }
}
