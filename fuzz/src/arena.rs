//! Lays out what a sound process would, and takes the input as wild stores between the collector's steps.

use std::mem::offset_of;
use std::os::unix::fs::FileExt;

use spectrace_abi::ring::{AREA_SIZE, EVENT_TAG, NEW_SEQUENCE, RingHeader, STRIDE};
use spectrace_abi::{ArenaHeader, CANARY, Directory, DirectoryEntry, PAGE, SLOTS_OFFSET};
use spectrace_collector::frame::Decoder;
use spectrace_collector::{Collector, FrameCompressor};

const ENTRIES: usize = offset_of!(Directory, entries);
const IMAGE: usize = size_of::<Directory>().next_multiple_of(PAGE);
const SLOTS: usize = IMAGE + PAGE;
const RING: usize = SLOTS + PAGE;
const CHUNK: usize = RING + PAGE;
const PLACES: [usize; 8] =
    [0, ENTRIES, ENTRIES + 4 * size_of::<DirectoryEntry>(), IMAGE, SLOTS, RING, CHUNK, CHUNK + STRIDE];

pub fn read(input: &[u8]) {
    let mut collector = sound_collector();
    let (mut compressor, mut decoder) = (FrameCompressor::default(), Decoder::default());
    let mut sink = |_, frame: Vec<u8>| decoder.decode(&frame, &mut Vec::new()).unwrap();
    for &[step, word, a, b, c, d] in input.as_chunks().0.iter().take(64) {
        match usize::from(step % 12) {
            8 => _ = collector.drain(&mut compressor, &mut sink),
            9 => collector.retire_finished(&mut compressor, &mut sink),
            10 => _ = collector.snapshot(&mut compressor, &mut sink),
            11 => _ = collector.new_images(),
            place => store(&collector, PLACES[place] + 4 * usize::from(word % 64), &[a, b, c, d]),
        }
    }
    let snapshot = collector.finish(&mut compressor, &mut sink);
    let mut bases = snapshot.sequences.iter().flat_map(|sequence| &sequence.bases);
    assert!(bases.all(|&(_, image)| (image as usize) < snapshot.images.len()));
    // Were the start not sound, the fuzzer would try only the collector's first check.
    assert!(!input.is_empty() || snapshot.doubt.is_none() && snapshot.sequences[0].events == 2);
}

fn sound_collector() -> Collector {
    let collector = Collector::new().unwrap();
    let set = |offset: usize, value: usize| store(&collector, offset, &(value as u32).to_le_bytes());
    let entries = [
        (DirectoryEntry::PROCESS, 0, 0),
        (DirectoryEntry::IMAGE, IMAGE, PAGE),
        (DirectoryEntry::SLOTS, SLOTS, PAGE),
        (DirectoryEntry::RING, RING, AREA_SIZE),
    ];
    for (index, (kind, offset, len)) in entries.into_iter().enumerate() {
        let entry = ENTRIES + index * size_of::<DirectoryEntry>();
        set(entry + offset_of!(DirectoryEntry, kind), kind as usize);
        set(entry + offset_of!(DirectoryEntry, image), 1);
        set(entry + offset_of!(DirectoryEntry, offset), offset);
        set(entry + offset_of!(DirectoryEntry, len), len);
        store(&collector, offset, &CANARY.to_le_bytes());
    }
    set(offset_of!(ArenaHeader, entry_count), entries.len());
    set(SLOTS + SLOTS_OFFSET, 1);
    set(RING + offset_of!(RingHeader, first_chunk), PAGE);
    let words = [NEW_SEQUENCE, EVENT_TAG | 8, EVENT_TAG | 9];
    words.into_iter().enumerate().for_each(|(index, word)| set(CHUNK + 4 * index, word as usize));
    collector
}

fn store(collector: &Collector, offset: usize, bytes: &[u8]) {
    collector.file().write_all_at(bytes, offset as u64).unwrap();
}
