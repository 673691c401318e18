//! Tells where a run left a block in its middle, because a call exited or threw.

use rustc_hash::FxHashMap;
use spectrace_model::Mode;
use spectrace_model::mapping::Call;

use crate::edge_index::{EdgeIndex, IndexedEdgeId, Spectrum};
use crate::program::ModuleId;
use crate::{BodyId, Counts, Execution, Program, RunError};

/// A call that did not always return.
pub struct Stop {
    /// An edge into its block.
    pub(crate) edge: IndexedEdgeId,
    /// Its index in the block.
    pub(crate) call: u32,
    /// It is below 0 for a call that returned twice, as `fork` does.
    pub(crate) count: i64,
}

/// What the probes after calls saw in one image, by their modules and their numbers there.
pub(crate) type Returns<T> = FxHashMap<(ModuleId, u32), T>;

impl Program {
    /// Lists a body's calls that have a probe after them, each with its key in [`Returns`].
    pub(crate) fn probed_calls(&self, body: BodyId) -> impl Iterator<Item = (Call, (ModuleId, u32))> {
        let keyed = move |(&call, number)| (call, (self.bodies[body].module, number));
        self.mapped(body)
            .into_iter()
            .flat_map(move |(_, it)| it.probed_calls.iter().zip(it.first_return..=u32::MAX).map(keyed))
    }
}

impl Execution<'_> {
    /// Counts how often each probed call of an image returned.
    pub(crate) fn returns(&self, image: usize) -> Result<Returns<u64>, RunError> {
        let (layout, mut returns) = (&self.programs[image].layout, Returns::<u64>::default());
        for word in &self.run.images[image].words {
            for (offset, count) in layout.marks_in(word)? {
                layout.returns_at(offset, |key| {
                    let sum = returns.entry(key).or_default();
                    *sum = sum.saturating_add(count);
                })?;
            }
        }
        Ok(returns)
    }
}

impl EdgeIndex {
    /// Gives a run's spectrum, and the calls that did not return. Its builds must be in the index.
    pub fn spectrum_with_stops(&self, execution: &Execution) -> Result<(Spectrum, Vec<Stop>), RunError> {
        let counts = execution.counts()?;
        let returns: Vec<_> =
            (0..execution.programs.len()).map(|it| execution.returns(it)).collect::<Result<_, _>>()?;
        let mut stops = Vec::new();
        for &(image, body, Counts { ref edges, .. }) in &counts {
            let (program, ids) = (&execution.programs[image], self.ids_of(execution.run.images[image].model, body));
            let mut last = None;
            for (call, key) in program.probed_calls(body) {
                let incoming = &program.plan(body).adjacency.incoming[call.node];
                let Some(&edge) = incoming.iter().find(|&&edge| edges[edge] > 0) else { continue };
                let entered = || incoming.iter().map(|&edge| edges[edge].max(0)).fold(0, i64::saturating_add);
                let before = last.filter(|&(node, _)| node == call.node).map_or_else(entered, |(_, after)| after);
                let after = match returns[image].get(&key) {
                    None => 0,
                    Some(_) if program.mode(body) == Mode::Hit => before,
                    Some(&count) => count.min(i64::MAX as u64) as i64,
                };
                stops.extend((after != before).then(|| Stop {
                    edge: ids[edge],
                    call: call.index,
                    count: before - after,
                }));
                last = Some((call.node, after));
            }
        }
        Ok((self.spectrum_of(execution, counts)?, stops))
    }
}
