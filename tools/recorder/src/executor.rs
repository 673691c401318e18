//! Runs tests one at a time on the calling thread, for a search that decides on each from the last.

use std::cell::RefCell;

use spectrace_collector::Packer;
use spectrace_inputs::Scope;
use spectrace_model::run::{Digest, Run};
use spectrace_runners::Test;
use spectrace_store::Writer;

use crate::supervisor::{Job, Supervisor};
use crate::worker::{Message, Shared, Stop};
use crate::{Options, RecorderError};

pub struct Executor<'a> {
    shared: &'a Shared<'a>,
    supervisor: Supervisor,
    packer: Packer,
    writer: Writer<'a>,
}

/// Its models are in the store. Its frames are not, since a search drops most runs.
pub struct Attempt {
    pub run: Run,
    pub frames: Vec<(Digest, Vec<u8>)>,
    /// The end of both streams.
    pub output: Vec<u8>,
}

/// For tests that have no runner.
pub fn with_executor<T, E: From<RecorderError>>(
    options: &Options,
    scope: &Scope,
    writer: Writer,
    work: impl FnOnce(&mut Executor) -> Result<T, E>,
) -> Result<T, E> {
    let shared = &Shared::new(options, scope)?;
    work(&mut Executor { shared, supervisor: Supervisor::new()?, packer: Packer::default(), writer })
}

impl Executor<'_> {
    /// Gives `None` after an [`crate::interrupt`].
    pub fn run(&mut self, test: &Test) -> Result<Option<Attempt>, RecorderError> {
        let messages = RefCell::new(Vec::new());
        let send = |message| messages.borrow_mut().push(message);
        let tools = (&mut self.supervisor, &mut self.packer);
        let (ended, run) = match self.shared.recording.attempt(self.shared, Job::new(test, None), None, tools, &send) {
            Ok(attempt) => attempt,
            Err(Stop::Abandoned) => return Ok(None),
            Err(Stop::Failed(error)) => return Err(error),
        };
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
        Ok(Some(Attempt { run, frames, output: ended.output }))
    }
}
