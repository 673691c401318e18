//! Reads a trace as the edges that one thread took, in order, a frame at a time.

use std::ops::Range;

use rustc_hash::FxHashMap;
use spectrace_model::run::Sequence;
use spectrace_model::{EdgeId, PathId};

use crate::{BodyId, Execution, RunError};

/// One edge that a thread took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceStep {
    pub image: usize,
    pub body: BodyId,
    pub edge: EdgeId,
}

/// An iterator over the edges of one sequence.
pub struct TraceSteps<'a> {
    execution: &'a Execution<'a>,
    sequence: &'a Sequence,
    next_frame: usize,
    events: Vec<u32>,
    next_event: usize,
    /// Where `steps` has those of each event so far.
    decoded: FxHashMap<u32, Range<usize>>,
    steps: Vec<TraceStep>,
    current: Range<usize>,
}

impl<'a> Execution<'a> {
    pub fn steps(&'a self, sequence: &'a Sequence) -> TraceSteps<'a> {
        let (events, decoded, steps) = Default::default();
        TraceSteps { execution: self, sequence, next_frame: 0, events, next_event: 0, decoded, steps, current: 0..0 }
    }

    /// Visits the edges that an event adds to those which earlier events have reported.
    pub(crate) fn steps_of(&self, image: usize, offset: u32, mut visit: impl FnMut(TraceStep)) -> Result<(), RunError> {
        let program = &self.programs[image];
        let mut is_path = true;
        program.layout.probes_at(offset, |body, slot| match &program.plan(body).paths {
            Some(plan) => {
                let path = plan.decode(&program.function(body).graph, PathId(slot));
                path.fresh_edges().iter().for_each(|&edge| visit(TraceStep { image, body, edge }));
            }
            None => is_path = false,
        })?;
        if is_path { Ok(()) } else { Err(RunError::NoSuchProbe) }
    }
}

impl TraceSteps<'_> {
    fn advance(&mut self) -> Result<Option<TraceStep>, RunError> {
        loop {
            if let Some(index) = self.current.next() {
                return Ok(Some(self.steps[index]));
            }
            let Some(&event) = self.next_events()?.first() else { return Ok(None) };
            self.skip_events(1);
            self.current = self.decode(event)?;
        }
    }

    /// Gives the rest of the frame, or nothing in the middle of an event and at the end of the sequence.
    pub(crate) fn next_events(&mut self) -> Result<&[u32], RunError> {
        while self.next_event == self.events.len()
            && let Some(&frame) = self.sequence.frames.get(self.next_frame)
        {
            (self.next_frame, self.next_event) = (self.next_frame + 1, 0);
            self.execution.read_frame(frame, &mut self.events)?;
        }
        Ok(if self.current.is_empty() { &self.events[self.next_event..] } else { &[] })
    }

    pub(crate) fn skip_events(&mut self, count: usize) {
        self.next_event += count;
    }

    fn decode(&mut self, event: u32) -> Result<Range<usize>, RunError> {
        if let Some(known) = self.decoded.get(&event) {
            return Ok(known.clone());
        }
        let ((image, offset), start) = (self.execution.split(self.sequence, event)?, self.steps.len());
        self.execution.steps_of(image, offset, |step| self.steps.push(step))?;
        self.decoded.insert(event, start..self.steps.len());
        Ok(start..self.steps.len())
    }
}

impl Iterator for TraceSteps<'_> {
    type Item = Result<TraceStep, RunError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance().transpose()
    }
}
