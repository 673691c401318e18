//! Derives the edges of 64 runs with `hit` probes at once, with one bit for each run.

use spectrace_model::{IdVec, Mode, plan};

use crate::edge_index::{EdgeIndex, IndexedEdgeId};
use crate::returns::Returns;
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
    /// Gives the runs that took each edge, and those in which some call never returned. They must have only flags, and be
    /// of the same builds, which are in the index.
    pub fn runs_of_edges(
        &self,
        executions: &[&Execution],
    ) -> Result<(IdVec<IndexedEdgeId, RunMask>, RunMask), RunError> {
        let (mut edges, mut stopped) = (IdVec::from(vec![0; self.edges.len()]), 0);
        let Some(first) = executions.first() else { return Ok((edges, stopped)) };
        for (image, program) in first.programs.iter().enumerate() {
            let mut marks = IdVec::from(vec![Vec::new(); program.bodies.len()]);
            let mut returns = Returns::<RunMask>::default();
            for (offset, runs) in (0..).zip(runs_of_flags(executions, image)?).filter(|&(_, runs)| runs != 0) {
                program.layout.probes_at(offset, |body, slot| marks[body].push((slot, runs)))?;
                program.layout.returns_at(offset, |key| *returns.entry(key).or_default() |= runs)?;
            }
            for (body, marks) in marks.iter_enumerated().filter(|(_, marks)| !marks.is_empty()) {
                let (function, ids) = (program.function(body), self.ids_of(first.run.images[image].model, body));
                let flagged = marks.iter().map(|&(slot, runs)| (function.probes.edges[slot as usize], runs));
                let taken = plan::implied_edges(&function.graph, &program.plan(body).adjacency, flagged);
                for (call, key) in program.probed_calls(body) {
                    let entered =
                        program.plan(body).adjacency.incoming[call.node].iter().fold(0, |all, &it| all | taken[it]);
                    stopped |= entered & !returns.get(&key).unwrap_or(&0);
                }
                ids.iter().zip(taken).for_each(|(&id, runs)| edges[id] |= runs);
            }
        }
        Ok((edges, stopped))
    }
}

/// Gives the runs that set each byte of an image's slots.
fn runs_of_flags(executions: &[&Execution], image: usize) -> Result<Vec<RunMask>, RunError> {
    // Each byte of a group's word has the bits of eight runs for one flag, so a run's word takes one operation.
    let mut words = vec![[0_u64; 8]; executions[0].programs[image].layout.end().div_ceil(8)];
    for (execution, bit) in executions.iter().zip(0..RunMask::BITS as usize) {
        for word in &execution.run.images[image].words {
            let groups = words.get_mut(word.index as usize).ok_or(RunError::NoSuchProbe)?;
            groups[bit / 8] |= set_bytes(word.union) << (bit % 8);
        }
    }
    let by_flag = |groups: [u64; 8]| -> [RunMask; 8] {
        std::array::from_fn(|flag| RunMask::from_le_bytes(groups.map(|group| group.to_le_bytes()[flag])))
    };
    Ok(Vec::from_iter(words.into_iter().map(by_flag)).into_flattened())
}

/// Turns each byte that is not 0 into 1.
fn set_bytes(word: u64) -> u64 {
    const LOW_SEVEN: u64 = u64::from_le_bytes([0x7f; 8]);
    ((((word & LOW_SEVEN) + LOW_SEVEN) | word) & !LOW_SEVEN) >> 7
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_judged_by_itself() {
        for (byte, neighbour) in (0..=u8::MAX).flat_map(|byte| [0, 1, 0x80, 0xff].map(|other| (byte, other))) {
            let bytes = [byte, neighbour, byte, byte, neighbour, neighbour, 0, byte];
            assert_eq!(set_bytes(u64::from_le_bytes(bytes)).to_le_bytes(), bytes.map(|it| u8::from(it != 0)));
        }
    }
}
