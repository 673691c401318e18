//! The edges that a run may have taken. They are exact, unless a thread was cut off between two probes.

use std::collections::BTreeMap;

use spectrace_model::{EdgeId, Graph, IdVec, NodeId};

use crate::execution::{Focus, Marks};
use crate::{BodyId, Counts, Execution, Program, RunError};

pub(crate) type Reached = BTreeMap<BodyId, IdVec<EdgeId, bool>>;

impl Execution<'_> {
    /// The edges of bodies outside the focus may be missing.
    pub(crate) fn reached(&self, image: usize, focus: &Focus) -> Result<Reached, RunError> {
        let program = &self.programs[image];
        if self.run.images[image].is_cut_off {
            return Ok(possibly_reached(program, &self.marks(image, None)?));
        }
        let marks = self.marks(image, Some(focus))?;
        Ok(marks.iter().map(|(&body, marks)| (body, taken(&Counts::new(program, body, marks)))).collect())
    }
}

fn taken(counts: &Counts) -> IdVec<EdgeId, bool> {
    counts.edges.values().iter().map(|&count| count != 0).collect()
}

/// Goes on from all that the probes saw, as far as a thread can get without a probe noticing.
fn possibly_reached(program: &Program, marks: &Marks) -> Reached {
    let mut reached = Reached::new();
    let mut pending: Vec<(BodyId, NodeId)> = Vec::new();
    for (&body, marks) in marks {
        let function = program.function(body);
        let mut seen = IdVec::filled(function.graph.edges.len(), false);
        match program.plan(body).paths {
            Some(_) => seen = taken(&Counts::new(program, body, marks)),
            // What is derived from these assumes that each thread ran on to the end.
            None => marks.iter().for_each(|&(slot, _)| seen[function.probes.edges[slot as usize]] = true),
        }
        let targets = seen.iter().filter(|(_, is_seen)| **is_seen).map(|(edge, _)| function.graph.edges[edge].to);
        pending.extend(targets.chain([Graph::ENTRY]).map(|node| (body, node)));
        reached.insert(body, seen);
    }
    pending.extend(program.indirect_entries().iter().map(|&body| (body, Graph::ENTRY)));

    while let Some((body, node)) = pending.pop() {
        let (function, module) = (program.function(body), program.bodies[body].module);
        let edges = reached.entry(body).or_insert_with(|| IdVec::filled(function.graph.edges.len(), false));
        for &edge in &program.plan(body).adjacency.outgoing[node] {
            if is_silent(program, body, edge) && !std::mem::replace(&mut edges[edge], true) {
                pending.push((body, function.graph.edges[edge].to));
            }
        }
        let callees =
            program.referents(module, &function.nodes[node]).flat_map(|entity| &program.entities[entity].bodies);
        pending.extend(callees.filter(|_| node != Graph::ENTRY).map(|&callee| (callee, Graph::ENTRY)));
    }
    reached
}

/// Whether the edge's target can start to run with no mark to show for it.
fn is_silent(program: &Program, body: BodyId, edge: EdgeId) -> bool {
    let (function, plan) = (program.function(body), program.plan(body));
    let target = function.graph.edges[edge].to;
    match &plan.paths {
        Some(paths) => !(paths.is_break(edge) || paths.stops_at(target) || plan.adjacency.is_exit(target)),
        None => function.probes.edges.binary_search(&edge).is_err(),
    }
}
