//! Runs tests one at a time on the calling thread, for a search that decides on each from the last.

use std::cell::RefCell;

use spectrace_collector::Packer;
use spectrace_inputs::Scope;
use spectrace_model::run::{Digest, Run};
use spectrace_runners::Test;
use spectrace_store::Writer;

use crate::launcher::Launcher;
use crate::recording::Recording;
use crate::worker::{Message, Shared, Stop};
use crate::{Options, RecorderError};

pub struct Executor<'a> {
    recording: &'a Recording<'a>,
    launcher: Launcher<'a>,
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

/// Those of `suite` that depend on each other share their temporary folder.
pub fn with_executor<T, E: From<RecorderError>>(
    suite: &[Test],
    options: &Options,
    scope: &Scope,
    mut writer: Writer,
    work: impl FnOnce(&mut Executor) -> Result<T, E>,
) -> Result<T, E> {
    let recording = Recording::new(scope, options, &mut writer)?;
    let shared = Shared::new(suite, Vec::new(), options, Some(recording))?;
    let recording = shared.recording.as_ref().expect("it was just given");
    work(&mut Executor { recording, launcher: Launcher::new(&shared)?, packer: Packer::default(), writer })
}

impl Executor<'_> {
    /// Gives `None` after an [`crate::interrupt`].
    pub fn run(&mut self, test: &Test) -> Result<Option<Attempt>, RecorderError> {
        let messages = RefCell::new(Vec::new());
        let send = |message| messages.borrow_mut().push(message);
        let is_watched = self.recording.watches_files();
        let (ended, run) = match self.recording.attempt(
            (test, &test.command),
            is_watched,
            &mut self.launcher,
            &mut self.packer,
            &send,
        ) {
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
                Message::Finished(..) | Message::Failed(_) => unreachable!("only a worker sends these"),
            }
        }
        self.writer.commit()?;
        Ok(Some(Attempt { run, frames, output: ended.output }))
    }

    /// Adds the run to the writer's recording.
    pub fn keep(&mut self, position: usize, name: &str, attempt: Attempt) -> Result<Run, RecorderError> {
        attempt.frames.into_iter().try_for_each(|(digest, frame)| self.writer.add_frame(digest, frame))?;
        self.writer.add_run(position, name, &attempt.run)?;
        self.writer.commit()?;
        Ok(attempt.run)
    }
}
