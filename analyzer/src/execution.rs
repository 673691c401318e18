//! One run, with the models that give its numbers a meaning.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;

use bitvec::prelude::*;
use spectrace_model::run::{Digest, Run, Sequence};

use crate::{BodyId, Program};

/// Puts the events of a stored trace frame in a buffer.
pub trait FrameReader {
    fn read(&self, frame: Digest, events: &mut Vec<u32>) -> Result<(), Box<dyn Error + Send + Sync>>;
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("the recording has a mark where the binary has no probe, so the test wrote over the probes' memory")]
    NoSuchProbe,
    #[error(transparent)]
    Frame(Box<dyn Error + Send + Sync>),
}

pub struct Execution<'a> {
    pub run: &'a Run,
    /// One for each of the run's images.
    pub programs: Vec<Arc<Program>>,
    pub frames: &'a dyn FrameReader,
}

/// For each body that ran, how often each of its slots was marked. A slot can be listed more than once.
pub(crate) type Marks = BTreeMap<BodyId, Vec<(u32, u64)>>;

/// The words of an image's slots that are worth reading.
pub(crate) struct Focus(BitVec);

impl Focus {
    pub fn on(program: &Program, is_wanted: impl Fn(BodyId) -> bool) -> Self {
        let mut words = bitvec![0; program.layout.end().div_ceil(8)];
        for bytes in program.bytes_of(is_wanted) {
            words[bytes.start / 8..bytes.end.div_ceil(8)].fill(true);
        }
        Self(words)
    }

    /// A word past the end is read, so that it is noticed.
    fn has(&self, word: u32) -> bool {
        self.0.get(word as usize).is_none_or(|bit| *bit)
    }
}

impl Execution<'_> {
    /// With a focus, the marks of other bodies may be missing.
    pub(crate) fn marks(&self, image: usize, focus: Option<&Focus>) -> Result<Marks, RunError> {
        let program = &self.programs[image];
        let is_wanted = |word: u32| focus.is_none_or(|focus| focus.has(word));
        let mut marks = Marks::new();
        let mut add = |(offset, count): (u32, u64)| {
            program.probes_at(offset, |body, slot| marks.entry(body).or_default().push((slot, count)))
        };
        for word in self.run.images[image].words.iter().filter(|word| is_wanted(word.index)) {
            program.marks_in(word)?.into_iter().try_for_each(&mut add)?;
        }
        let traced = (0..).zip(self.tally(image)?).filter(|&(offset, count)| count > 0 && is_wanted(offset / 8));
        traced.into_iter().try_for_each(add)?;
        Ok(marks)
    }

    /// How often the traces have each of an image's slots.
    fn tally(&self, image: usize) -> Result<Vec<u64>, RunError> {
        let mut counts = Vec::new();
        for sequence in
            self.run.sequences.iter().filter(|sequence| sequence.bases.iter().any(|base| base.1 as usize == image))
        {
            counts.resize(self.programs[image].layout.end(), 0);
            self.for_each_event(sequence, |of_image, offset| {
                if of_image == image {
                    *counts.get_mut(offset as usize).ok_or(RunError::NoSuchProbe)? += 1;
                }
                Ok(())
            })?;
        }
        Ok(counts)
    }

    /// Gives each event as an image and an offset into its slots.
    pub(crate) fn for_each_event(
        &self,
        sequence: &Sequence,
        mut visit: impl FnMut(usize, u32) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        let mut events = Vec::new();
        for &frame in &sequence.frames {
            self.read_frame(frame, &mut events)?;
            for &event in &events {
                let (image, offset) = self.split(sequence, event)?;
                visit(image, offset)?;
            }
        }
        Ok(())
    }

    pub(crate) fn read_frame(&self, frame: Digest, events: &mut Vec<u32>) -> Result<(), RunError> {
        events.clear();
        self.frames.read(frame, events).map_err(RunError::Frame)
    }

    #[inline]
    pub(crate) fn split(&self, sequence: &Sequence, event: u32) -> Result<(usize, u32), RunError> {
        match sequence.bases.iter().rev().find(|(base, _)| *base <= event) {
            Some(&(base, image)) if (image as usize) < self.programs.len() => Ok((image as usize, event - base)),
            _ => Err(RunError::NoSuchProbe),
        }
    }
}
