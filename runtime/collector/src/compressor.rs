//! Compresses frames on a second thread when it can, since a busy program makes events faster than one can handle.

use std::thread;

use crossbeam::channel::{self, Receiver, Sender};
use spectrace_model::run::Digest;

use crate::frame::{Encoder, PartialFrame};

/// How many jobs, of about a megabyte each, can wait out a spell in which no core is free.
const QUEUE_LEN: usize = 8;

/// Takes each compressed frame as soon as it is full.
pub type FrameSink<'a> = &'a mut dyn FnMut(Digest, Vec<u8>);

type Job = (Vec<u8>, Sender<Vec<u8>>);

/// Compresses the frames of many tests, one test after another.
#[derive(Default)]
pub struct FrameCompressor {
    encoder: Encoder,
    /// An empty frame for the next ring, since a new one's table costs a short test more than its trace does.
    pub(crate) spare: Option<PartialFrame>,
    /// The thread starts with the first long trace, and ends with the compressor.
    worker: Option<Sender<Job>>,
}

impl FrameCompressor {
    pub(crate) fn compress_now(&mut self, content: &[u8]) -> Vec<u8> {
        self.encoder.encode(content)
    }

    /// Queues a frame for the second thread, or compresses it here if the queue is full. It comes through the receiver.
    pub(crate) fn compress_in_background(&mut self, content: Vec<u8>) -> Receiver<Vec<u8>> {
        let (reply, frame) = channel::bounded(1);
        if let Err(refusal) = self.worker.get_or_insert_with(start_worker).try_send((content, reply)) {
            compress(&mut self.encoder, refusal.into_inner());
        }
        frame
    }
}

/// Starts the second thread. If no thread can start, the queue is closed and refuses every job.
fn start_worker() -> Sender<Job> {
    let (sender, jobs) = channel::bounded(QUEUE_LEN);
    let _ = thread::Builder::new().spawn(move || {
        let mut encoder = Encoder::default();
        jobs.iter().for_each(|job| compress(&mut encoder, job));
    });
    sender
}

fn compress(encoder: &mut Encoder, (content, reply): Job) {
    // Nobody waits for the frames of an abandoned test.
    let _ = reply.send(encoder.encode(&content));
}
