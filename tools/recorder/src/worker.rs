//! One thread that runs tests in turn.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};
use std::{env, fs};

use crossbeam::channel::Sender;
use spectrace_collector::Collector;
use spectrace_collector::frame::Encoder;
use spectrace_image::Loaded;
use spectrace_model::inputs::{Inputs, Unwatched};
use spectrace_model::run::{Digest, Outcome, Run, Verdict};
use spectrace_runners::Test;

use crate::images::{Images, Resolved};
use crate::output::BUFFER_LEN;
use crate::spawn::Spawner;
use crate::{Finished, RecorderError, interrupt};

/// A ring holds a few milliseconds of events, and its producer waits once it is full.
const RING_PATIENCE: Duration = Duration::from_millis(1);
const IDLE_PATIENCE: Duration = Duration::from_millis(5);
const RETIRE_INTERVAL: Duration = Duration::from_millis(50);

pub enum Message {
    Frame(Digest, Vec<u8>),
    Image(Loaded),
    Finished(Finished),
    Failed(RecorderError),
}

pub struct Shared<'a> {
    pub is_cancelled: AtomicBool,
    tests: &'a [Test],
    next_test: AtomicUsize,
    timeout: Duration,
    spawner: Spawner,
    images: Images,
}

impl<'a> Shared<'a> {
    pub fn new(tests: &'a [Test], timeout: Duration) -> Result<Self, RecorderError> {
        let root = env::current_dir().and_then(fs::canonicalize).map_err(RecorderError::NoRoot)?;
        Ok(Self {
            is_cancelled: AtomicBool::new(false),
            tests,
            next_test: AtomicUsize::new(0),
            timeout,
            spawner: Spawner::new()?,
            images: Images::new(root),
        })
    }

    fn should_stop(&self) -> bool {
        self.is_cancelled.load(Relaxed) || interrupt::was_caught()
    }

    fn take_test(&self) -> Option<usize> {
        Some(self.next_test.fetch_add(1, Relaxed)).filter(|&index| index < self.tests.len() && !self.should_stop())
    }
}

struct Worker<'a> {
    shared: &'a Shared<'a>,
    sender: &'a Sender<Message>,
    encoder: Encoder,
    buffer: Vec<u8>,
}

pub fn work(shared: &Shared, sender: &Sender<Message>) {
    let mut worker = Worker { shared, sender, encoder: Encoder::default(), buffer: vec![0; BUFFER_LEN] };
    while let Some(index) = shared.take_test() {
        match worker.run(index) {
            Ok(Some(finished)) => send(sender, Message::Finished(finished)),
            Ok(None) => return,
            Err(error) => return send(sender, Message::Failed(error)),
        }
    }
}

/// The receiver goes only once the recording is cancelled, and then no later message arrives either.
fn send(sender: &Sender<Message>, message: Message) {
    let _ = sender.send(message);
}

impl Worker<'_> {
    /// Gives `None` if the test had to be abandoned.
    fn run(&mut self, index: usize) -> Result<Option<Finished>, RecorderError> {
        let Self { shared, sender, encoder, buffer } = self;
        let test = &shared.tests[index];
        let mut sink = |digest, frame| send(sender, Message::Frame(digest, frame));
        let mut collector = Collector::new().map_err(RecorderError::Resources)?;

        let started = Instant::now();
        let spawned = shared.spawner.spawn(&test.command, collector.ticket());
        let (group, mut output) = spawned.map_err(|cause| match cause.kind() {
            io::ErrorKind::ArgumentListTooLong => RecorderError::TooLong { start: format!("{:.60}", test.name) },
            _ => RecorderError::Resources(cause),
        })?;
        let mut last_retired = started;
        let tick = || {
            if last_retired.elapsed() >= RETIRE_INTERVAL {
                collector.retire_finished(encoder, &mut sink);
                last_retired = Instant::now();
            }
            let patience = match collector.drain(encoder, &mut sink) {
                true => Duration::ZERO,
                false if collector.has_rings() => RING_PATIENCE,
                false => IDLE_PATIENCE,
            };
            (!shared.should_stop()).then_some(patience)
        };
        let ended = group.watch(&mut output, buffer, started, shared.timeout, tick);
        // The signal that stops the recorder may have ended the test too, and that is no result.
        let ended = ended.map_err(RecorderError::Resources)?.filter(|_| !shared.should_stop());
        let Some((outcome, time)) = ended else { return Ok(None) };

        let harvest = collector.finish(encoder, &mut sink);
        let Resolved { images, sequences, doubt } =
            shared.images.resolve(harvest, |loaded| send(sender, Message::Image(loaded)))?;
        let (output, tail) = output.finish();
        let verdict = if outcome == Outcome::Exit(0) { Verdict::Passed } else { Verdict::Failed };
        let inputs = Inputs { unwatched: Some(Unwatched::Off), ..Inputs::default() };
        let run = Run { outcome, verdict, output, micros: time.as_micros() as u64, images, sequences, inputs, doubt };
        Ok(Some(Finished { index, run, tail }))
    }
}
