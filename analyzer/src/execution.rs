//! One run, with the models that give its numbers a meaning.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use spectrace_model::Mode;
use spectrace_model::run::{Digest, Run, Sequence};
use spectrace_model::values::word;

use crate::event_cache::EventCache;
use crate::program::SlotFilter;
use crate::{BodyId, Program, RunError};

/// A source of stored trace frames, which puts the events of each in a buffer.
pub trait FrameReader {
    fn read(&self, frame: Digest, events: &mut Vec<u32>) -> spectrace_model::Result<()>;
}

/// A run, with the program of each of its images.
pub struct Execution<'a> {
    pub run: &'a Run,
    /// One for each of the run's images.
    pub programs: Vec<Arc<Program>>,
    pub(crate) frames: &'a dyn FrameReader,
    trace_counts: OnceCell<TraceCounts>,
    has_values: OnceCell<bool>,
}

/// How often the traces mark each slot, by image and offset.
type TraceCounts = Vec<((usize, u32), u64)>;

/// For each body that ran, how often each of its slots was marked. A slot can be listed more than once.
pub(crate) type Marks = BTreeMap<BodyId, Vec<(u32, u64)>>;

impl<'a> Execution<'a> {
    pub fn new(run: &'a Run, programs: Vec<Arc<Program>>, frames: &'a dyn FrameReader) -> Self {
        Self { run, programs, frames, trace_counts: OnceCell::new(), has_values: OnceCell::new() }
    }

    pub fn has_probes(&self, mode: Mode) -> bool {
        self.programs.iter().any(|program| program.has_probes(mode))
    }

    /// Reads the marks in one image. With a filter, those of other bodies may be missing.
    pub(crate) fn marks(&self, image: usize, slot_filter: Option<&SlotFilter>) -> Result<Marks, RunError> {
        self.marks_with(self.trace_counts()?, image, slot_filter)
    }

    /// Reads the marks of flags and counters alone, for which no frame is needed.
    pub(crate) fn untraced_marks(&self, image: usize) -> Result<Marks, RunError> {
        self.marks_with(&TraceCounts::new(), image, None)
    }

    fn marks_with(
        &self,
        trace_counts: &TraceCounts,
        image: usize,
        slot_filter: Option<&SlotFilter>,
    ) -> Result<Marks, RunError> {
        let program = &self.programs[image];
        let is_wanted = |word: u32| slot_filter.is_none_or(|slot_filter| slot_filter.has(word));
        let mut marks = Marks::new();
        let mut add = |(offset, count): (u32, u64)| {
            program.layout.probes_at(offset, |body, slot| marks.entry(body).or_default().push((slot, count)))
        };
        for word in self.run.images[image].words.iter().filter(|word| is_wanted(word.index)) {
            program.layout.marks_in(word)?.into_iter().try_for_each(&mut add)?;
        }
        let traced = trace_counts.iter().filter(|((of_image, offset), _)| *of_image == image && is_wanted(offset / 8));
        traced.map(|&((_, offset), count)| (offset, count)).try_for_each(add)?;
        Ok(marks)
    }

    /// Counts the events of all traces, the first time that it is called.
    fn trace_counts(&self) -> Result<&TraceCounts, RunError> {
        if let Some(trace_counts) = self.trace_counts.get() {
            return Ok(trace_counts);
        }
        let (mut trace_counts, mut positions) = (TraceCounts::new(), FxHashMap::default());
        for sequence in self.run.sequences.iter().filter(|_| self.has_probes(Mode::Trace)) {
            let mut cache = EventCache::new(sequence);
            self.for_each_event::<RunError>(sequence, |event| {
                let position = cache.get(event, || {
                    let slot = self.split(sequence, event)?;
                    Ok(*positions.entry(slot).or_insert_with(|| {
                        trace_counts.push((slot, 0));
                        trace_counts.len() - 1
                    }))
                })?;
                trace_counts[position].1 += 1;
                Ok(())
            })?;
        }
        trace_counts.sort_unstable();
        Ok(self.trace_counts.get_or_init(|| trace_counts))
    }

    pub(crate) fn for_each_event<E: From<RunError>>(
        &self,
        sequence: &Sequence,
        mut visit: impl FnMut(u32) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut events = Vec::new();
        for &frame in &sequence.frames {
            self.read_frame(frame, &mut events)?;
            events.iter().try_for_each(|&event| visit(event))?;
        }
        Ok(())
    }

    pub(crate) fn read_frame(&self, frame: Digest, events: &mut Vec<u32>) -> Result<(), RunError> {
        events.clear();
        self.frames.read(frame, events).map_err(RunError::Frame)?;
        // Samples share the ring with paths.
        if *self.has_values.get_or_init(|| self.has_probes(Mode::Values)) {
            events.retain(|&event| event >> word::PAYLOAD_BITS < word::LAST_DIGIT);
        }
        Ok(())
    }

    /// Splits an event into its image and its offset into that image's slots.
    pub(crate) fn split(&self, sequence: &Sequence, event: u32) -> Result<(usize, u32), RunError> {
        let has =
            |image, offset| self.programs.get(image as usize).is_some_and(|of| (offset as usize) < of.layout.end());
        match sequence.bases.iter().rev().find(|(base, _)| *base <= event) {
            Some(&(base, image)) if has(image, event - base) => Ok((image as usize, event - base)),
            _ => Err(RunError::NoSuchProbe),
        }
    }
}
