//! Reads a test's output in constant memory.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::thread;

use spectrace_model::run::Digest;

use crate::recorder::digest::OutputDigest;

/// How much is kept of the end of a test's output.
pub const TAIL_LEN: usize = 8 << 10;
/// How much is kept of a framework's report.
pub const WHOLE_LEN: usize = 256 << 20;
/// A pipe's capacity, so that one read empties it.
pub const BUFFER_LEN: usize = 64 << 10;
const STDOUT: usize = 0;

/// Reads a test's two streams, keeps their tail, hashes standard output, and relays both to a runner.
pub struct OutputReader<'a> {
    /// Standard output and standard error, each until its end.
    pipes: [Option<PipeReader>; 2],
    digest: OutputDigest,
    tail: VecDeque<u8>,
    tail_len: usize,
    /// The test is ended once this many more bytes have come.
    pub room: u64,
    /// Where the test's runner reads the two streams.
    pub relay: Option<&'a [File; 2]>,
}

impl OutputReader<'_> {
    pub fn new(pipes: [Option<PipeReader>; 2], tail_len: usize, digest: OutputDigest) -> Self {
        Self { pipes, digest, tail: VecDeque::new(), tail_len, room: u64::MAX, relay: None }
    }

    pub fn pipes(&self) -> [Option<&PipeReader>; 2] {
        self.pipes.each_ref().map(Option::as_ref)
    }

    pub fn has_ended(&self) -> bool {
        self.pipes.iter().all(Option::is_none)
    }

    /// Reads once from one of [`Self::pipes`], which must be ready.
    pub fn read(&mut self, stream: usize, buffer: &mut [u8]) -> io::Result<()> {
        let Some(pipe) = &mut self.pipes[stream] else { return Ok(()) };
        let len = pipe.read(buffer)?;
        self.room = self.room.saturating_sub(len as u64);
        if len == 0 {
            self.pipes[stream] = None;
        } else if stream == STDOUT {
            self.digest.update(&buffer[..len]);
        }
        // A runner that has stopped the test no longer reads.
        self.relay.take_if(|relay| (&relay[stream]).write_all(&buffer[..len]).is_err());
        self.tail.extend(&buffer[len.saturating_sub(self.tail_len)..len]);
        self.tail.drain(..self.tail.len().saturating_sub(self.tail_len));
        Ok(())
    }

    /// Passes on what the test's leftover processes write, so that the runner sees them hold the streams open.
    pub fn keep_relaying(&mut self) -> io::Result<()> {
        for (stream, pipe) in self.pipes.iter_mut().enumerate() {
            let Some(mut pipe) = pipe.take() else { continue };
            let mut target = self.relay.map_or_else(|| File::create("/dev/null"), |relay| relay[stream].try_clone())?;
            thread::Builder::new().spawn(move || io::copy(&mut pipe, &mut target))?;
        }
        Ok(())
    }

    /// Gives the digest of standard output, and the tail of both streams.
    pub fn finish(self) -> (Digest, Vec<u8>) {
        (self.digest.finish(), self.tail.into())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn the_tail_has_the_end_of_both_streams_and_the_digest_all_of_one() {
        let ((stdout, stdout_end), (stderr, stderr_end)) = (io::pipe().unwrap(), io::pipe().unwrap());
        let mut output = OutputReader::new([Some(stdout), Some(stderr)], TAIL_LEN, OutputDigest::new(None, false));
        let mut ends = [stdout_end, stderr_end];
        let page = [b'x'; 4096];
        for (stream, bytes) in [(0, &page[..]), (0, &page), (0, &page), (1, b"error"), (0, b"end")] {
            ends[stream].write_all(bytes).unwrap();
            output.read(stream, &mut vec![0; BUFFER_LEN]).unwrap();
        }
        let (digest, tail) = output.finish();
        assert_eq!(digest, Digest::of(&[&page.repeat(3), &b"end"[..]].concat()));
        assert!(tail.len() == TAIL_LEN && tail.ends_with(b"xerrorend"));
    }
}
