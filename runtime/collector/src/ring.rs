//! The consumer's end of a ring.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam::channel::Receiver;
use memmap2::{MmapOptions, MmapRaw};
use spectrace_abi::ring::{AREA_SIZE, CHUNK_SIZE, CHUNKS, EVENT_TAG, NEW_SEQUENCE, RingHeader, STRIDE};
use spectrace_abi::{CANARY, DirectoryEntry, PAGE};
use spectrace_model::run::{Digest, Sequence};

use crate::arena::Arena;
use crate::compressor::{FrameCompressor, FrameSink};
use crate::frame::PartialFrame;

/// Bounds the frames that pile up behind one whose thread gets no core.
const MAX_AWAITED: usize = 32;

/// Reads one ring's chunks into compressed frames.
pub struct RingReader {
    pub area: Range<u64>,
    mapping: MmapRaw,
    first_chunk: usize,
    consumed: u32,
    log: EventLog,
    /// A copy of the chunk that is being read, which its producer cannot change.
    copy: Vec<u32>,
}

/// All that one ring has carried.
pub struct RingEvents {
    pub sequences: Vec<Sequence>,
    /// Whether any word was not the event of a path. Samples are not, and nor is the sum of two events.
    pub has_untagged_words: bool,
}

/// What has been read from a ring.
#[derive(Clone, Default)]
struct EventLog {
    is_overwritten: bool,
    has_untagged_words: bool,
    sequences: Vec<Sequence>,
    /// The last sequence's frames that are being compressed, in order.
    awaited: VecDeque<Receiver<Vec<u8>>>,
    /// The last sequence's events that are in no frame yet.
    partial: Option<PartialFrame>,
}

impl RingReader {
    pub fn new(arena: &Arena, entry: &DirectoryEntry) -> Option<Self> {
        let area = arena.area(entry).filter(|area| area.end - area.start == AREA_SIZE as u64)?;
        let mapping = MmapOptions::new().offset(area.start).len(AREA_SIZE).map_raw(arena.file()).ok()?;
        let first_chunk = header(&mapping).first_chunk.load(Relaxed) as usize;
        let is_inside = (PAGE..=PAGE + STRIDE).contains(&first_chunk) && first_chunk.is_multiple_of(PAGE);
        is_inside.then(|| Self { area, mapping, first_chunk, consumed: 0, log: EventLog::default(), copy: Vec::new() })
    }

    /// Reads the published chunks, and says whether there were any.
    pub fn drain(&mut self, compressor: &mut FrameCompressor, sink: FrameSink) -> bool {
        let backlog = header(&self.mapping).indices.backlog(self.consumed);
        if backlog > CHUNKS || header(&self.mapping).canary.load(Relaxed) != CANARY {
            // The events are lost, but the producer must not be left waiting.
            self.log.is_overwritten = true;
            self.consumed = self.consumed.wrapping_add(backlog);
            header(&self.mapping).indices.consume(self.consumed);
            return false;
        }
        for _ in 0..backlog {
            self.copy_chunk();
            self.log.add(&mut self.copy, compressor, sink);
            self.consumed = self.consumed.wrapping_add(1);
            header(&self.mapping).indices.consume(self.consumed);
        }
        backlog > 0
    }

    /// Gives all events so far, with the chunk that the producer is filling, or `None` if the ring was written over.
    pub fn events(&mut self, compressor: &mut FrameCompressor, sink: FrameSink) -> Option<RingEvents> {
        self.drain(compressor, sink);
        self.log.receive_frames(true, sink);
        // A producer that still runs will publish that chunk later.
        let mut log = self.log.clone();
        self.copy_chunk();
        log.add(&mut self.copy, compressor, sink);
        log.end_sequence(compressor, sink);
        log.sequences.retain(|sequence| sequence.events > 0);
        (!log.is_overwritten)
            .then_some(RingEvents { sequences: log.sequences, has_untagged_words: log.has_untagged_words })
    }

    /// Copies the words of the first chunk that has not been consumed. A live test may be appending to it and a faulty
    /// one may write anywhere, so each word is read atomically.
    fn copy_chunk(&mut self) {
        let offset = self.first_chunk + (self.consumed % CHUNKS) as usize * STRIDE;
        // SAFETY: `new` checked that the chunks are aligned and inside the mapping, and atomics may be shared.
        let chunk: &[AtomicU32] =
            unsafe { std::slice::from_raw_parts(self.mapping.as_ptr().add(offset).cast(), CHUNK_SIZE / 4) };
        self.copy.clear();
        self.copy.extend(chunk[..filled_len(chunk)].iter().map(|word| word.load(Relaxed)));
    }
}

impl EventLog {
    fn add(&mut self, mut events: &mut [u32], compressor: &mut FrameCompressor, sink: FrameSink) {
        if events.first() == Some(&NEW_SEQUENCE) {
            self.end_sequence(compressor, sink);
            self.sequences.push(Sequence::default());
            events = &mut events[1..];
        }
        for word in events.iter_mut() {
            let is_tagged = (EVENT_TAG..2 * EVENT_TAG).contains(word);
            self.has_untagged_words |= !is_tagged;
            *word -= if is_tagged { EVENT_TAG } else { 0 };
        }
        let Some(sequence) = self.sequences.last_mut() else {
            self.is_overwritten |= !events.is_empty();
            return;
        };
        sequence.events += events.len() as u64;
        let partial = self.partial.get_or_insert_with(|| compressor.spare.take().unwrap_or_default());
        partial.extend(events);
        if partial.is_full() {
            self.awaited.extend(partial.take_content().map(|content| compressor.compress_in_background(content)));
            self.receive_frames(self.awaited.len() > MAX_AWAITED, sink);
        }
    }

    fn receive_frames(&mut self, waits: bool, sink: FrameSink) {
        while let Some(frame) = self.awaited.pop_front_if(|frame| waits || !frame.is_empty()) {
            self.add_frame(frame.recv().expect("the compressor answers every job"), sink);
        }
    }

    fn end_sequence(&mut self, compressor: &mut FrameCompressor, sink: FrameSink) {
        let Some(mut partial) = self.partial.take() else { return };
        let last = partial.take_content().map(|content| compressor.compress_now(&content));
        compressor.spare = Some(partial);
        self.receive_frames(true, sink);
        last.into_iter().for_each(|frame| self.add_frame(frame, sink));
    }

    fn add_frame(&mut self, frame: Vec<u8>, sink: FrameSink) {
        let digest = Digest::of(&frame);
        self.sequences.last_mut().expect("events belong to a sequence").frames.push(digest);
        sink(digest, frame);
    }
}

fn header(mapping: &MmapRaw) -> &RingHeader {
    // SAFETY: the mapping is aligned and longer than a header, which is all atomics.
    unsafe { &*mapping.as_ptr().cast() }
}

/// Counts a chunk's events. It searches from the front in growing steps, so that a short trace touches none of the
/// later pages.
fn filled_len(chunk: &[AtomicU32]) -> usize {
    let mut end = 64;
    while end < chunk.len() && chunk[end].load(Relaxed) != 0 {
        end *= 2;
    }
    chunk[..end.min(chunk.len())].partition_point(|word| word.load(Relaxed) != 0)
}
