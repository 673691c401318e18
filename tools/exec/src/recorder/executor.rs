//! Runs tests one at a time on the calling thread, for a search that decides on each from the last.

use std::cell::RefCell;

use spectrace_collector::FrameCompressor;
use spectrace_model::Result;
use spectrace_model::run::{Digest, Run};
use spectrace_store::RecordingWriter;

use crate::inputs::InputScope;
use crate::recorder::RunOptions;
use crate::recorder::job::{Job, JobRunner};
use crate::recorder::worker::{Message, WorkerContext};
use crate::runners::Test;

pub struct Executor<'a> {
    shared: &'a WorkerContext<'a>,
    job_runner: JobRunner,
    compressor: FrameCompressor,
    writer: RecordingWriter<'a>,
}

/// Its models are in the store. Its frames are not, since a search drops most runs.
pub struct UnstoredRun {
    pub run: Run,
    pub frames: Vec<(Digest, Vec<u8>)>,
    /// The end of both streams.
    pub output: Vec<u8>,
}

/// For tests that have no runner.
pub fn with_executor<T>(
    options: &RunOptions,
    scope: &InputScope,
    writer: RecordingWriter,
    work: impl FnOnce(&mut Executor) -> Result<T>,
) -> Result<T> {
    let shared = &WorkerContext::new(options, scope)?;
    work(&mut Executor { shared, job_runner: JobRunner::new()?, compressor: FrameCompressor::default(), writer })
}

impl Executor<'_> {
    pub fn run(&mut self, test: &Test) -> Result<UnstoredRun> {
        let messages = RefCell::new(Vec::new());
        let send = |message| messages.borrow_mut().push(message);
        let tools = (&mut self.job_runner, &mut self.compressor);
        let (ended, run) = self.shared.recording.attempt(self.shared, Job::new(test, None), None, tools, &send)?;
        let mut frames = Vec::new();
        for message in messages.into_inner() {
            match message {
                Message::Frame(digest, frame) => frames.push((digest, frame)),
                Message::Image(loaded) => self.writer.add_image(&loaded.image, &loaded.payloads)?,
                Message::Inputs(digest, content) => self.writer.add_inputs(digest, content)?,
                _ => unreachable!("only a worker sends the others"),
            }
        }
        self.writer.commit()?;
        Ok(UnstoredRun { run, frames, output: ended.output })
    }
}
