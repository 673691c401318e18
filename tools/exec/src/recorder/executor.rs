//! Runs programs one at a time on the calling thread, for a search that decides on each from the last.

use std::cell::RefCell;

use spectrace_collector::FrameCompressor;
use spectrace_model::Result;
use spectrace_model::run::{Digest, Run};
use spectrace_store::{ContentWriter, Store};

use crate::inputs::InputScope;
use crate::recorder::RunOptions;
use crate::recorder::fork::ForkServers;
use crate::recorder::job::{Job, JobRunner};
use crate::recorder::message::Content;
use crate::recorder::run_recorder::RunRecorder;
use crate::runners::Test;

/// Runs tests that have no runner, and makes no recording of them.
pub struct Executor<'a> {
    recorder: RunRecorder<'a>,
    job_runner: JobRunner,
    compressor: FrameCompressor,
    servers: ForkServers<'static>,
    writer: ContentWriter<'a>,
}

/// Holds a run whose models are in the store. Its frames are not, since a search drops most runs.
pub struct UnstoredRun {
    pub run: Run,
    pub frames: Vec<(Digest, Vec<u8>)>,
    /// The end of both streams.
    pub output: Vec<u8>,
}

impl<'a> Executor<'a> {
    pub fn new(options: &'a RunOptions, scope: &'a InputScope, store: &'a Store) -> Result<Self> {
        let (writer, recorder) = (store.content_writer()?, RunRecorder::new(scope, options)?);
        let (compressor, servers) = Default::default();
        Ok(Self { recorder, job_runner: JobRunner::new()?, compressor, servers, writer })
    }

    /// Runs a test. Forked runs share their addresses, so one that is to show whether a result repeats must not
    /// `may_fork`.
    pub fn run(&mut self, test: &Test, may_fork: bool) -> Result<UnstoredRun> {
        let servers = may_fork.then_some(&mut self.servers);
        let (sent, tools) = (RefCell::new(Vec::new()), (&mut self.job_runner, &mut self.compressor, servers));
        let (result, run) =
            self.recorder.attempt(Job::new(test, None), None, tools, &|it| sent.borrow_mut().push(it))?;
        let mut frames = Vec::new();
        for content in sent.into_inner() {
            match content {
                Content::Frame(digest, frame) => frames.push((digest, frame)),
                other => other.write(&mut self.writer)?,
            }
        }
        self.writer.commit()?;
        Ok(UnstoredRun { run, frames, output: result.output })
    }
}
