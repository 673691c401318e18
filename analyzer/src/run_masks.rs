//! Derives the edges of 64 runs with `hit` probes at once, with one bit for each run.

use spectrace_model::{IdVec, Mode, plan};

use crate::edge_index::{EdgeIndex, IndexedEdgeId};
use crate::{Execution, Program, RunError};

/// A set of runs, as a bit for each.
pub type RunMask = u64;

impl Execution<'_> {
    /// Says whether flags tell all about the run, so that a [`RunMask`] can.
    pub fn has_only_flags(&self) -> bool {
        let has_flags = |program: &Program| program.modules.iter().all(|module| module.mode == Mode::Hit);
        self.run.images.iter().all(|image| !image.is_cut_off) && self.programs.iter().all(|program| has_flags(program))
    }
}

impl EdgeIndex {
    /// Gives the runs that took each edge. They must have only flags, and be of the same builds, which are in the index.
    pub fn runs_of_edges(&self, executions: &[&Execution]) -> Result<IdVec<IndexedEdgeId, RunMask>, RunError> {
        let mut edges = IdVec::from(vec![0; self.edges.len()]);
        let Some(first) = executions.first() else { return Ok(edges) };
        for (image, program) in first.programs.iter().enumerate() {
            let mut marks = IdVec::from(vec![Vec::new(); program.bodies.len()]);
            for (offset, runs) in (0..).zip(runs_of_flags(executions, image)?).filter(|&(_, runs)| runs != 0) {
                program.layout.probes_at(offset, |body, slot| marks[body].push((slot, runs)))?;
            }
            for (body, marks) in marks.iter_enumerated().filter(|(_, marks)| !marks.is_empty()) {
                let (function, ids) = (program.function(body), self.ids_of(first.run.images[image].model, body));
                let flagged = marks.iter().map(|&(slot, runs)| (function.probes.edges[slot as usize], runs));
                let taken = plan::implied_edges(&function.graph, &program.plan(body).adjacency, flagged);
                ids.iter().zip(taken).for_each(|(&id, runs)| edges[id] |= runs);
            }
        }
        Ok(edges)
    }
}

/// Gives the runs that set each byte of an image's slots.
fn runs_of_flags(executions: &[&Execution], image: usize) -> Result<Vec<RunMask>, RunError> {
    let mut words = vec![[0; 8]; executions[0].programs[image].layout.end().div_ceil(8)];
    for (execution, bit) in executions.iter().zip(0..RunMask::BITS) {
        for word in &execution.run.images[image].words {
            let flags = words.get_mut(word.index as usize).ok_or(RunError::NoSuchProbe)?;
            flags
                .iter_mut()
                .zip(word.union.to_le_bytes())
                .for_each(|(runs, byte)| *runs |= RunMask::from(byte != 0) << bit);
        }
    }
    Ok(words.into_flattened())
}
