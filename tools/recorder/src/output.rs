//! Reads a test's output in constant memory.

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read};

use spectrace_model::run::Digest;
use spectrace_runners::without_noise;
use xxhash_rust::xxh3::Xxh3Default;

pub const TAIL_LEN: usize = 8 << 10;
/// How much is kept where the output decides the verdict.
pub const WHOLE_LEN: usize = 256 << 20;
/// A pipe's capacity, so that one read empties it.
pub const BUFFER_LEN: usize = 64 << 10;
const STDOUT: usize = 0;
/// Longer than anything that [`without_noise`] cuts off.
const LINE_END_LEN: usize = 64;

pub struct Output {
    /// Standard output and standard error, each until its end.
    pipes: [Option<PipeReader>; 2],
    hasher: Hasher,
    tail: VecDeque<u8>,
    tail_len: usize,
}

impl Output {
    pub fn new(pipes: [PipeReader; 2], tail_len: usize, has_framework: bool) -> Self {
        let hasher = Hasher { state: Xxh3Default::new(), line: has_framework.then(Vec::new) };
        Self { pipes: pipes.map(Some), hasher, tail: VecDeque::new(), tail_len }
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
        if len == 0 {
            self.pipes[stream] = None;
        } else if stream == STDOUT {
            self.hasher.update(&buffer[..len]);
        }
        self.tail.extend(&buffer[len.saturating_sub(self.tail_len)..len]);
        self.tail.drain(..self.tail.len().saturating_sub(self.tail_len));
        Ok(())
    }

    /// The digest of standard output, and the tail of both streams.
    pub fn finish(self) -> (Digest, Vec<u8>) {
        (self.hasher.finish(), self.tail.into())
    }
}

struct Hasher {
    state: Xxh3Default,
    /// For a framework's report, the end of the unfinished line.
    line: Option<Vec<u8>>,
}

impl Hasher {
    fn update(&mut self, bytes: &[u8]) {
        let Some(line) = &mut self.line else { return self.state.update(bytes) };
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            line.extend(piece);
            self.state.update(line.drain(..line.len().saturating_sub(LINE_END_LEN)).as_slice());
            if line.ends_with(b"\n") {
                self.state.update(without_noise(&std::mem::take(line)));
            }
        }
    }

    fn finish(mut self) -> Digest {
        self.state.update(&self.line.unwrap_or_default());
        self.state.digest128().into()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn the_tail_has_the_end_of_both_streams_and_the_digest_all_of_one() {
        let ((stdout, stdout_end), (stderr, stderr_end)) = (io::pipe().unwrap(), io::pipe().unwrap());
        let mut output = Output::new([stdout, stderr], TAIL_LEN, false);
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

    #[test]
    fn times_and_seeds_are_no_part_of_a_frameworks_result() {
        let digest = |text: &str, piece_len| {
            let mut hasher = Hasher { state: Xxh3Default::new(), line: Some(Vec::new()) };
            text.as_bytes().chunks(piece_len).for_each(|piece| hasher.update(piece));
            hasher.finish()
        };
        let long = "x".repeat(100);
        let report = |passed: u32, noise: u32| {
            format!(
                "Randomness seeded to: {noise}\n{long}[       OK ] A.B ({noise} ms)\n1 test ran. ({noise} ms total)\n\
                 test result: ok. {passed} passed; finished in {noise}.01s\nend"
            )
        };
        for piece_len in [1, 7, 1000] {
            assert_eq!(digest(&report(1, 5), piece_len), digest(&report(1, 120), 1000));
            assert_ne!(digest(&report(1, 5), piece_len), digest(&report(2, 5), piece_len));
        }
    }
}
