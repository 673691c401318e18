//! A piece of one sequence's events that can be checked and decoded by itself.
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0 | 1 | format version |
//! | 1 | | a zstd frame, with content size and checksum, of 1 to 2^19 little-endian 32-bit events |

use spectrace_abi::ring::CHUNK_SIZE;
use zerocopy::IntoBytes;
use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::{CParameter, compress_bound, get_frame_content_size};

const VERSION: u8 = 1;
const LEVEL: i32 = 1;
/// A frame ends with the chunk that brings it to this many events.
const FULL_EVENTS: usize = 1 << 18;
/// Bounds what a damaged frame can make a reader allocate.
const MAX_EVENTS: usize = 1 << 19;
const EVENT_SIZE: usize = size_of::<u32>();

const _: () = assert!(FULL_EVENTS + CHUNK_SIZE / EVENT_SIZE <= MAX_EVENTS);
const _: () = assert!(cfg!(target_endian = "little"), "events are compressed as they lie in memory");

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FrameError {
    #[error("holds a trace of format {0}, and this spectrace reads up to format {VERSION}\nUpgrade spectrace.")]
    Newer(u8),
    #[error("holds a damaged trace\nRecord again.")]
    Damaged,
}

/// Events that are in no frame yet.
#[derive(Default)]
pub struct PartialFrame(Vec<u32>);

impl PartialFrame {
    /// Takes at most one chunk's events, and must not be called on a frame that is full.
    pub fn extend(&mut self, events: &[u32]) {
        self.0.extend_from_slice(events);
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= FULL_EVENTS
    }
}

pub struct Encoder {
    compressor: Compressor<'static>,
    /// Has room for the worst case, so that a frame need not.
    compressed: Vec<u8>,
}

impl Default for Encoder {
    fn default() -> Self {
        let mut compressor = Compressor::new(LEVEL).expect("the level is valid");
        compressor.set_parameter(CParameter::ChecksumFlag(true)).expect("the parameter is valid");
        Self { compressor, compressed: Vec::new() }
    }
}

impl Encoder {
    /// Empties `partial` into a frame, unless it has no events.
    pub fn encode(&mut self, partial: &mut PartialFrame) -> Option<Vec<u8>> {
        if partial.0.is_empty() {
            return None;
        }
        let events = partial.0.as_bytes();
        self.compressed.clear();
        self.compressed.reserve(compress_bound(events.len()));
        self.compressor.compress_to_buffer(events, &mut self.compressed).expect("the buffer fits the worst case");
        partial.0.clear();
        Some([&[VERSION], self.compressed.as_slice()].concat())
    }
}

#[derive(Default)]
pub struct Decoder(Decompressor<'static>);

impl Decoder {
    /// Replaces `events` with the frame's. After an error they mean nothing.
    pub fn decode(&mut self, frame: &[u8], events: &mut Vec<u32>) -> Result<(), FrameError> {
        let compressed = match frame {
            [VERSION, compressed @ ..] => compressed,
            [version, ..] if *version > VERSION => return Err(FrameError::Newer(*version)),
            _ => return Err(FrameError::Damaged),
        };
        let size = get_frame_content_size(compressed).ok().flatten().ok_or(FrameError::Damaged)? as usize;
        if !(1..=MAX_EVENTS).contains(&(size / EVENT_SIZE)) {
            return Err(FrameError::Damaged);
        }
        events.resize(size / EVENT_SIZE, 0);
        match self.0.decompress_to_buffer(compressed, events.as_mut_bytes()) {
            Ok(written) if written == size => Ok(()),
            _ => Err(FrameError::Damaged),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn encode(events: &[u32]) -> Vec<u8> {
        Encoder::default().encode(&mut PartialFrame(events.to_vec())).unwrap()
    }

    fn decode(frame: &[u8]) -> Result<Vec<u32>, FrameError> {
        let mut events = vec![7; 3];
        Decoder::default().decode(frame, &mut events).map(|()| events)
    }

    /// Loops, as a trace has.
    fn events() -> impl Strategy<Value = Vec<u32>> {
        let repeated = (prop::collection::vec(any::<u32>(), 1..8), 1..50usize).prop_map(|(body, n)| body.repeat(n));
        prop::collection::vec(repeated, 1..8).prop_map(|loops| loops.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn frames_of_one_encoder_decode_by_themselves(pieces in prop::collection::vec(events(), 1..4)) {
            let (mut encoder, mut partial) = (Encoder::default(), PartialFrame::default());
            for events in pieces {
                partial.extend(&events);
                prop_assert_eq!(decode(&encoder.encode(&mut partial).unwrap()), Ok(events));
            }
            prop_assert_eq!(encoder.encode(&mut partial), None);
        }

        #[test]
        fn a_truncated_frame_is_refused(events in events()) {
            let frame = encode(&events);
            for len in 0..frame.len() {
                prop_assert_eq!(decode(&frame[..len]), Err(FrameError::Damaged));
            }
        }

        #[test]
        fn a_flipped_bit_never_gives_other_events(events in events(), byte: prop::sample::Index, bit in 0..8) {
            let mut frame = encode(&events);
            let byte = byte.index(frame.len());
            frame[byte] ^= 1_u8 << bit;
            prop_assert!(decode(&frame).ok().is_none_or(|decoded| decoded == events));
        }
    }

    #[test]
    fn the_size_is_bounded() {
        assert_eq!(decode(&encode(&vec![8; MAX_EVENTS])).unwrap().len(), MAX_EVENTS);
        assert_eq!(decode(&encode(&vec![8; MAX_EVENTS + 1])), Err(FrameError::Damaged));
    }

    #[test]
    fn a_newer_frame_is_refused_as_such() {
        let mut frame = encode(&[8]);
        frame[0] += 1;
        assert_eq!(decode(&frame), Err(FrameError::Newer(VERSION + 1)));
    }
}
