//! Takes what the workers send to the store.

use std::time::{Duration, Instant};

use spectrace_model::TestId;
use spectrace_model::run::{Doubt, Run};
use spectrace_store::{RecordingWriter, StoreError};

use crate::recorder::message::Content;

/// About how long a finished test may wait before it is safe from a kill.
const COMMIT_INTERVAL: Duration = Duration::from_millis(250);

/// Writes runs and their content, and commits now and then. Without a writer, it drops all that it is given.
pub struct RunWriter<'a, 's> {
    writer: Option<&'a mut RecordingWriter<'s>>,
    /// Runs wait here until one test has shown probes, so that a build without any cannot replace a good recording.
    held_back: Option<Vec<(TestId, String, Run)>>,
    next_commit: Instant,
}

impl<'a, 's> RunWriter<'a, 's> {
    pub fn new(writer: Option<&'a mut RecordingWriter<'s>>, needs_probes: bool) -> Self {
        Self { writer, held_back: needs_probes.then(Vec::new), next_commit: Instant::now() + COMMIT_INTERVAL }
    }

    pub fn add_content(&mut self, content: Content) -> Result<(), StoreError> {
        self.writer.as_mut().map_or(Ok(()), |writer| content.write(&mut writer.content))
    }

    pub fn add_run(&mut self, test_id: TestId, name: &str, run: Run) -> Result<(), StoreError> {
        if !matches!(run.doubt, Some(Doubt::NoProbes | Doubt::Unrecordable)) {
            self.trust_build()?;
        }
        match (&mut self.held_back, &mut self.writer) {
            (Some(held_back), _) => held_back.push((test_id, name.into(), run)),
            (None, Some(writer)) => writer.add_run(test_id.into(), name, &run)?,
            (None, None) => {}
        }
        Ok(())
    }

    /// Writes the runs that were held back, since something has shown that the build has probes, or nothing that it has
    /// none.
    pub fn trust_build(&mut self) -> Result<(), StoreError> {
        self.held_back
            .take()
            .into_iter()
            .flatten()
            .try_for_each(|(test_id, name, run)| self.add_run(test_id, &name, run))
    }

    /// Says whether tests have run, and nothing has shown that the build has probes.
    pub fn found_no_probes(&self) -> bool {
        self.held_back.iter().flatten().any(|(.., run)| run.doubt == Some(Doubt::NoProbes))
    }

    /// Changes the run that was last added for the test.
    pub fn amend(&mut self, test_id: TestId, name: &str, change: impl FnOnce(&mut Run)) -> Result<(), StoreError> {
        match (&mut self.held_back, &mut self.writer) {
            (Some(held_back), _) => {
                held_back.iter_mut().rfind(|held| held.0 == test_id).map(|held| change(&mut held.2))
            }
            (None, Some(writer)) => Some(writer.amend(test_id.into(), name, change)?),
            (None, None) => None,
        };
        Ok(())
    }

    /// Keeps the output of each of some tests that have failed.
    pub fn add_outputs<'t>(&mut self, outputs: impl Iterator<Item = (&'t str, &'t [u8])>) -> Result<(), StoreError> {
        self.writer.as_mut().filter(|_| self.held_back.is_none()).map_or(Ok(()), |writer| writer.add_outputs(outputs))
    }

    pub fn commit_if_due(&mut self) -> Result<(), StoreError> {
        if Instant::now() >= self.next_commit { self.commit() } else { Ok(()) }
    }

    pub fn commit(&mut self) -> Result<(), StoreError> {
        self.writer.as_mut().map(|writer| writer.content.commit()).transpose()?;
        self.next_commit = Instant::now() + COMMIT_INTERVAL;
        Ok(())
    }
}
