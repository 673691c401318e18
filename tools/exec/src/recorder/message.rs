//! Defines what the threads that run tests send to the one that stores them.

use crossbeam::channel::Sender;
use spectrace_model::run::{Digest, Outcome, Run};
use spectrace_model::{Error, TestId};
use spectrace_store::{ContentWriter, StoreError};
use spectrace_toolchain::image::ImageFile;

use crate::recorder::FinishedTest;
use crate::runners::Test;

/// Holds something that runs name by its digest, and that is stored once.
pub enum Content {
    Frame(Digest, Vec<u8>),
    Image(Box<ImageFile>),
    Inputs(Digest, Vec<u8>),
}

impl Content {
    pub fn write(self, writer: &mut ContentWriter) -> Result<(), StoreError> {
        match self {
            Self::Frame(digest, frame) => writer.add_frame(digest, frame),
            // The test may still be running, and then the commit costs it no time.
            Self::Image(file) => writer.add_image(&file.image, &file.payloads).and_then(|()| writer.commit()),
            Self::Inputs(digest, content) => writer.add_inputs(digest, content),
        }
    }
}

/// Carries a worker's news to the thread that stores runs.
pub enum Message {
    Content(Content),
    Started(TestId),
    Ended(FinishedTest, Box<Run>),
    /// A line for the output of a test that has failed.
    Advice(TestId, String),
    /// A test that did not fail alone counts as failed, since its whole binary ends with this outcome.
    Overruled(TestId, Outcome),
    /// A runner wants to start the entry of these tests. The answer has those that are to run, with their ids.
    Ask(Vec<Test>, Sender<Vec<(TestId, Test)>>),
    /// These cases of one binary have failed. The answer says whether to try them beside their siblings.
    AskWholeRun(Vec<TestId>, Sender<bool>),
    /// The runner printed this.
    Line(String),
    Failed(Error),
}

/// Sends a message, or drops it. The receiver goes only once the recording is cancelled, and then no later message
/// arrives either.
pub fn send(sender: &Sender<Message>, message: Message) {
    let _ = sender.send(message);
}
