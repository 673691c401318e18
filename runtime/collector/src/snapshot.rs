//! The sum of what a test's finished processes recorded.

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr};
use std::mem::offset_of;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use spectrace_abi::{DirectoryEntry, FileStamp, ImageArea, SLOTS_OFFSET};
use spectrace_model::run::{Doubt, Sequence, SlotWord};

use crate::arena::Arena;
use crate::compressor::{FrameCompressor, FrameSink};
use crate::ring::{RingEvents, RingReader};

/// The flags, counters and traces of all of a test's processes.
#[derive(Clone, Debug, Default)]
pub struct CounterSnapshot {
    pub images: Vec<LoadedImage>,
    /// Their bases index `images`.
    pub sequences: Vec<Sequence>,
    pub doubt: Option<Doubt>,
}

/// An executable or a shared library that a test loaded, with its slots summed over all threads.
#[derive(Clone, Debug)]
pub struct LoadedImage {
    pub path: PathBuf,
    pub stamp: FileStamp,
    /// By index.
    pub words: BTreeMap<u32, SlotWord>,
    pub is_cut_off: bool,
    /// One for each process that executed or loaded the image itself, and did not only inherit it by a `fork`.
    pub registrations: Vec<Registration>,
}

/// One process's report that it has loaded an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registration {
    /// As the process knows itself. In another pid namespace that is not the recorder's number for it.
    pub pid: u32,
    /// More than 1 for a library that was unloaded and loaded again.
    pub loads: u32,
}

/// The indices of a process's entries, and its rings.
#[derive(Default)]
pub(crate) struct ProcessEntries {
    pub images: Vec<usize>,
    pub slots: Vec<usize>,
    pub rings: Vec<RingReader>,
}

impl CounterSnapshot {
    pub(crate) fn doubt(&mut self, doubt: Doubt) {
        self.doubt.get_or_insert(doubt);
    }

    pub(crate) fn add_process(
        &mut self,
        arena: &Arena,
        index: usize,
        process: &mut ProcessEntries,
        compressor: &mut FrameCompressor,
        sink: FrameSink,
    ) {
        if self.try_to_add(arena, index, process, compressor, sink).is_none() {
            self.doubt(Doubt::Overwritten);
        }
    }

    /// Gives `None` if the process's entries make no sense.
    fn try_to_add(
        &mut self,
        arena: &Arena,
        index: usize,
        process: &mut ProcessEntries,
        compressor: &mut FrameCompressor,
        sink: FrameSink,
    ) -> Option<()> {
        let entries = arena.entries();
        let was_interrupted = entries[index].open_handlers.load(Relaxed) != 0;
        let has_raced = entries[index].flags.load(Relaxed) & DirectoryEntry::SHARES_THREAD_STATES != 0;
        let mut positions = BTreeMap::new();
        let mut bases = Vec::new();
        for &image in &process.images {
            let position = self.position_of(arena, &entries[image])?;
            positions.insert(image, position);
            let registration =
                Registration { pid: entries[index].pid.load(Relaxed), loads: entries[image].loads.load(Relaxed) };
            self.images[position].registrations.extend((registration.loads > 0).then_some(registration));
            bases.push((entries[image].event_base.load(Relaxed), position as u32));
        }
        bases.sort();

        for &slots in &process.slots {
            let image = entries[slots].image.load(Relaxed) as usize;
            let loaded = &mut self.images[*positions.get(&image)?];
            loaded.is_cut_off |= was_interrupted || has_raced || entries[image].is_closed.load(Relaxed) != 1;
            let area = arena.area(&entries[slots])?;
            let add = |offset: u64, value: u64| {
                if let Some(index) = offset.checked_sub(SLOTS_OFFSET as u64).map(|offset| (offset / 8) as u32) {
                    let word = loaded.words.entry(index).or_insert(SlotWord { index, ..SlotWord::default() });
                    (word.sum, word.union) = (word.sum.wrapping_add(value), word.union | value);
                }
            };
            arena.read_words(&area, add).ok()?;
        }

        for ring in &mut process.rings {
            let has_samples = |&image: &usize| entries[image].flags.load(Relaxed) & DirectoryEntry::WRITES_SAMPLES != 0;
            let RingEvents { sequences, has_untagged_words } = ring.events(compressor, sink)?;
            // Two writers met, or the ring was written over. The words mean nothing then.
            if has_untagged_words && !process.images.iter().any(has_samples) {
                self.doubt(Doubt::MixedTrace);
                continue;
            }
            self.sequences.extend(sequences.into_iter().map(|sequence| Sequence { bases: bases.clone(), ..sequence }));
        }
        Some(())
    }

    fn position_of(&mut self, arena: &Arena, entry: &DirectoryEntry) -> Option<usize> {
        let (path, stamp) = image_file(arena, entry)?;
        Some(self.images.iter().position(|image| image.stamp == stamp && image.path == path).unwrap_or_else(|| {
            self.images.push(LoadedImage {
                path,
                stamp,
                words: BTreeMap::new(),
                is_cut_off: false,
                registrations: Vec::new(),
            });
            self.images.len() - 1
        }))
    }
}

/// Reads the path and the stamp of the file that an image's entry names.
pub(crate) fn image_file(arena: &Arena, entry: &DirectoryEntry) -> Option<(PathBuf, FileStamp)> {
    let mut bytes = [0; size_of::<ImageArea>()];
    arena.file().read_exact_at(&mut bytes, arena.area(entry)?.start).ok()?;
    let words = bytes[offset_of!(ImageArea, stamp)..].as_chunks().0;
    let [inode, size, modified_nanos] = [0, 1, 2].map(|field| u64::from_le_bytes(words[field]));
    let path = CStr::from_bytes_until_nul(&bytes[offset_of!(ImageArea, path)..]).ok()?;
    Some((OsStr::from_bytes(path.to_bytes()).into(), FileStamp { inode, size, modified_nanos }))
}
