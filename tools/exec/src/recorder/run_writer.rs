//! Takes what the workers send to the store.

use std::time::{Duration, Instant};

use spectrace_model::run::{Doubt, Run};
use spectrace_store::{RecordingWriter, StoreError};

use crate::recorder::worker::Message;

/// About how long a finished test may wait before it is safe from a kill.
const COMMIT_INTERVAL: Duration = Duration::from_millis(250);

/// Without a writer, it drops all that it is given.
pub struct RunWriter<'a, 's> {
    writer: Option<&'a mut RecordingWriter<'s>>,
    /// Runs wait here until one test has shown probes, so that a build without any cannot replace a good recording.
    held_back: Option<Vec<(usize, String, Run)>>,
    next_commit: Instant,
}

impl<'a, 's> RunWriter<'a, 's> {
    pub fn new(writer: Option<&'a mut RecordingWriter<'s>>, needs_probes: bool) -> Self {
        Self { writer, held_back: needs_probes.then(Vec::new), next_commit: Instant::now() + COMMIT_INTERVAL }
    }

    /// Takes a frame, an image or inputs.
    pub fn add_content(&mut self, message: Message) -> Result<(), StoreError> {
        let Some(writer) = &mut self.writer else { return Ok(()) };
        match message {
            Message::Frame(digest, frame) => writer.add_frame(digest, frame),
            // The test may still be running, and then the commit costs it no time.
            Message::Image(loaded) => writer.add_image(&loaded.image, &loaded.payloads).and_then(|()| writer.commit()),
            Message::Inputs(digest, content) => writer.add_inputs(digest, content),
            _ => unreachable!("the other messages are no content"),
        }
    }

    pub fn add_run(&mut self, position: usize, name: &str, run: Run) -> Result<(), StoreError> {
        if !matches!(run.doubt, Some(Doubt::NoProbes | Doubt::Unrecordable)) {
            self.trust_build()?;
        }
        match (&mut self.held_back, &mut self.writer) {
            (Some(held_back), _) => held_back.push((position, name.into(), run)),
            (None, Some(writer)) => writer.add_run(position, name, &run)?,
            (None, None) => {}
        }
        Ok(())
    }

    /// Something has shown that the build has probes, or nothing that it lacks them.
    pub fn trust_build(&mut self) -> Result<(), StoreError> {
        self.held_back
            .take()
            .into_iter()
            .flatten()
            .try_for_each(|(position, name, run)| self.add_run(position, &name, run))
    }

    /// Whether tests have run, and nothing has shown that the build has probes.
    pub fn lacks_probes(&self) -> bool {
        self.held_back.iter().flatten().any(|(.., run)| run.doubt == Some(Doubt::NoProbes))
    }

    /// Changes the run that was last added for the test.
    pub fn amend(&mut self, position: usize, name: &str, change: impl FnOnce(&mut Run)) -> Result<(), StoreError> {
        match (&mut self.held_back, &mut self.writer) {
            (Some(held_back), _) => {
                held_back.iter_mut().rfind(|held| held.0 == position).map(|held| change(&mut held.2))
            }
            (None, Some(writer)) => Some(writer.amend(position, name, change)?),
            (None, None) => None,
        };
        Ok(())
    }

    pub fn commit_if_due(&mut self) -> Result<(), StoreError> {
        if Instant::now() >= self.next_commit { self.commit() } else { Ok(()) }
    }

    pub fn commit(&mut self) -> Result<(), StoreError> {
        self.writer.as_mut().map(|writer| writer.commit()).transpose()?;
        self.next_commit = Instant::now() + COMMIT_INTERVAL;
        Ok(())
    }
}
