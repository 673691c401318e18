//! A piece of one sequence's events that can be checked and decoded by itself. docs/formats.md has the layout.
//!
//! zstd alone cannot keep up with a program. But an event has few successors, so one byte of hash, with that of the
//! event before, almost always says which it is. Only the first use of such a pair spells the event out.

use spectrace_abi::ring::CHUNK_SIZE;
use spectrace_model::{Classify, ErrorKind};
use zerocopy::{FromBytes, IntoBytes, little_endian};
use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::{CParameter, compress_bound, get_frame_content_size};

const VERSION: u8 = 1;
const LEVEL: i32 = 1;
/// A frame ends with the chunk that brings it to this many events.
const FULL_EVENTS: usize = 1 << 20;
/// Bounds what a damaged frame can make a reader allocate.
const MAX_EVENTS: usize = 1 << 21;
const WORD: usize = size_of::<u32>();
/// The size of a frame's content if every event is mispredicted.
const MAX_CONTENT: usize = 1 + MAX_EVENTS * (1 + 2 * WORD) + WORD;

const _: () = assert!(FULL_EVENTS + CHUNK_SIZE / WORD <= MAX_EVENTS);
const _: () = assert!(cfg!(target_endian = "little"), "words are compressed as they lie in memory");

/// Why a frame cannot be decoded. Its text follows the name of the store.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FrameError {
    #[error("holds a trace of format {0}, and this spectrace reads up to format {VERSION}\nUpgrade spectrace.")]
    Newer(u8),
    #[error("holds a damaged trace\nRecord again.")]
    Damaged,
}

impl Classify for FrameError {
    fn classify(&self) -> ErrorKind {
        ErrorKind::BadInput
    }
}

/// The event that each pair of codes last stood for.
#[derive(Clone)]
struct EventTable(Box<[u32; 1 << 16]>);

impl Default for EventTable {
    fn default() -> Self {
        Self(vec![0; 1 << 16].try_into().expect("the length is right"))
    }
}

impl EventTable {
    #[inline]
    fn of(&mut self, pair: &[u8; 2]) -> &mut u32 {
        &mut self.0[usize::from(u16::from_le_bytes(*pair))]
    }
}

/// Hashes an event to a byte. That tells nearby slots apart, and needs no multiplication, so that the compiler can
/// vectorize it for any x86-64.
#[inline]
fn code(event: u32) -> u8 {
    (event ^ event >> 8 ^ event >> 16) as u8
}

/// Events that are in no frame yet.
#[derive(Clone, Default)]
pub struct PartialFrame {
    /// A zero, and then one for each event.
    codes: Vec<u8>,
    /// For each event that its pair of codes did not predict: how many others came since the last, and the event.
    gaps: Vec<u32>,
    mispredicted: Vec<u32>,
    /// The number of events up to the last one that was mispredicted.
    last_miss_end: usize,
    predictions: EventTable,
}

/// Clears the entries that a frame's mispredicted events set. For a short trace that is far quicker than to clear all.
fn forget(predictions: &mut EventTable, codes: &[u8], gaps: impl Iterator<Item = u32>) {
    let mut pairs = codes.array_windows();
    gaps.map_while(|gap| pairs.nth(gap as usize)).for_each(|pair| *predictions.of(pair) = 0);
}

impl PartialFrame {
    /// Appends at most one chunk's events. It must not be called on a frame that is full.
    pub fn extend(&mut self, events: &[u32]) {
        self.codes.resize(self.codes.len().max(1), 0);
        let start = self.codes.len() - 1;
        self.codes.extend(events.iter().map(|&event| code(event)));
        for (index, (pair, &event)) in self.codes[start..].array_windows().zip(events).enumerate() {
            let predicted = self.predictions.of(pair);
            if *predicted != event {
                std::hint::cold_path();
                *predicted = event;
                self.gaps.push((start + index - self.last_miss_end) as u32);
                self.mispredicted.push(event);
                self.last_miss_end = start + index + 1;
            }
        }
    }

    pub fn is_full(&self) -> bool {
        self.codes.len() > FULL_EVENTS
    }

    /// Empties the frame, and gives what is to be compressed unless it had no events.
    pub fn take_content(&mut self) -> Option<Vec<u8>> {
        let count = self.codes.len().checked_sub(1).filter(|&count| count > 0)? as u32;
        let content = [&self.codes, self.gaps.as_bytes(), self.mispredicted.as_bytes(), count.as_bytes()].concat();
        forget(&mut self.predictions, &self.codes, self.gaps.drain(..));
        self.codes.clear();
        self.mispredicted.clear();
        self.last_miss_end = 0;
        Some(content)
    }
}

/// Compresses the content of a [`PartialFrame`] into a frame.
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
    pub fn encode(&mut self, content: &[u8]) -> Vec<u8> {
        self.compressed.clear();
        self.compressed.reserve(compress_bound(content.len()));
        self.compressor.compress_to_buffer(content, &mut self.compressed).expect("the buffer fits the worst case");
        [&[VERSION], self.compressed.as_slice()].concat()
    }
}

/// Turns frames back into events, and keeps its buffers from one to the next.
#[derive(Default)]
pub struct Decoder {
    decompressor: Decompressor<'static>,
    content: Vec<u8>,
    predictions: EventTable,
}

impl Decoder {
    /// Replaces `events` with the frame's. After an error they mean nothing.
    pub fn decode(&mut self, frame: &[u8], events: &mut Vec<u32>) -> Result<(), FrameError> {
        match frame {
            [VERSION, compressed @ ..] => {
                self.decompress(compressed).and_then(|()| self.expand(events)).ok_or(FrameError::Damaged)
            }
            [version, ..] if *version > VERSION => Err(FrameError::Newer(*version)),
            _ => Err(FrameError::Damaged),
        }
    }

    fn decompress(&mut self, compressed: &[u8]) -> Option<()> {
        let size = get_frame_content_size(compressed).ok()?.filter(|&size| size <= MAX_CONTENT as u64)? as usize;
        self.content.resize(size, 0);
        (self.decompressor.decompress_to_buffer(compressed, &mut self.content[..]).ok()? == size).then_some(())
    }

    fn expand(&mut self, events: &mut Vec<u32>) -> Option<()> {
        let (rest, count) = self.content.split_last_chunk()?;
        let count = Some(u32::from_le_bytes(*count) as usize).filter(|count| (1..=MAX_EVENTS).contains(count))?;
        let (codes, words) = rest.split_at_checked(count + 1)?;
        let words = <[little_endian::U32]>::ref_from_bytes(words).ok().filter(|words| words.len() % 2 == 0)?;
        let (gaps, mispredicted) = words.split_at(words.len() / 2);

        // With every gap inside the frame, nothing below can fail and leave the table unclean.
        if gaps.iter().map(|gap| u64::from(gap.get()) + 1).sum::<u64>() > count as u64 {
            return None;
        }
        events.clear();
        for (gap, event) in gaps.iter().zip(mispredicted) {
            let (start, end) = (events.len(), events.len() + gap.get() as usize);
            events.extend(codes[start..=end].array_windows().map(|pair| *self.predictions.of(pair)));
            *self.predictions.of(&[codes[end], codes[end + 1]]) = event.get();
            events.push(event.get());
        }
        events.extend(codes[events.len()..].array_windows().map(|pair| *self.predictions.of(pair)));
        forget(&mut self.predictions, codes, gaps.iter().map(|gap| gap.get()));
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn encode(events: &[u32]) -> Vec<u8> {
        let mut partial = PartialFrame::default();
        partial.extend(events);
        Encoder::default().encode(&partial.take_content().unwrap())
    }

    fn decode(frame: &[u8]) -> Result<Vec<u32>, FrameError> {
        let mut events = vec![7; 3];
        Decoder::default().decode(frame, &mut events).map(|()| events)
    }

    /// Loops, as a trace has.
    fn events() -> impl Strategy<Value = Vec<u32>> {
        // Some events share their code.
        let event = prop_oneof![any::<u32>(), (0..4_u32, 0..3_u32).prop_map(|(low, high)| high << 24 | low)];
        let repeated = (prop::collection::vec(event, 1..8), 1..50usize).prop_map(|(body, n)| body.repeat(n));
        prop::collection::vec(repeated, 1..8).prop_map(|loops| loops.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn frames_of_one_encoder_decode_by_themselves(pieces in prop::collection::vec(events(), 1..4)) {
            let (mut encoder, mut partial, mut decoder) = (Encoder::default(), PartialFrame::default(), Decoder::default());
            for events in pieces {
                events.chunks(37).for_each(|chunk| partial.extend(chunk));
                let (frame, mut again) = (encoder.encode(&partial.take_content().unwrap()), Vec::new());
                prop_assert_eq!(&frame, &encode(&events));
                prop_assert_eq!((decoder.decode(&frame, &mut again), &again), (Ok(()), &events));
                prop_assert!(decoder.predictions.0.iter().all(|&event| event == 0));
            }
            prop_assert_eq!(partial.take_content(), None);
        }

        #[test]
        fn any_content_is_read_without_a_panic(mut content in prop::collection::vec(0..3_u8, 0..40), count in 0..12_u32) {
            content.extend(count.to_le_bytes());
            let frame = [vec![VERSION], zstd::bulk::compress(&content, LEVEL).unwrap()].concat();
            prop_assert!(decode(&frame).ok().is_none_or(|events| events.len() == count as usize));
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
