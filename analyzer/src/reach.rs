//! The edges that a run may have taken. They are exact, unless a thread was cut off between two probes.

use std::collections::{BTreeMap, BTreeSet};

use bitvec::prelude::*;
use spectrace_model::{Body, Definition, EdgeId, Flow, Graph, IdVec, NodeId, names};

use crate::execution::Marks;
use crate::program::SlotFilter;
use crate::{BodyId, Counts, Execution, Location, Program, RunError};

/// The edges that a run may have taken in one image, as a bit for each edge of each body that has any set.
#[derive(Default)]
pub struct ReachedEdges(pub(crate) BTreeMap<BodyId, BitVec>);

impl Execution<'_> {
    /// Finds the edges that the run may have taken in one image.
    pub fn reach(&self, image: usize) -> Result<ReachedEdges, RunError> {
        self.reach_within(image, None)
    }

    /// Does the same as [`Self::reach`], but may leave out the bodies that the filter does not want.
    pub(crate) fn reach_within(
        &self,
        image: usize,
        slot_filter: Option<&SlotFilter>,
    ) -> Result<ReachedEdges, RunError> {
        let program = &self.programs[image];
        if self.run.images[image].is_cut_off {
            return Ok(possibly_reached(program, &self.marks(image, None)?));
        }
        let marks = self.marks(image, slot_filter)?;
        Ok(ReachedEdges(marks.iter().map(|(&body, marks)| (body, taken(&Counts::new(program, body, marks)))).collect()))
    }

    /// Says whether the code that the run reached in its binaries with probes may have read the variable.
    pub fn may_read_variable(&self, name: &str) -> Result<bool, RunError> {
        for (image, program) in self.programs.iter().enumerate() {
            let Some(readers) = program.edges_that_read(name) else { return Ok(true) };
            for reading in readers {
                let ReachedEdges(reach) = self.reach_within(image, Some(reading.slot_filter(program)))?;
                if reading.edges.iter().any(|(body, edge)| reach.get(body).is_some_and(|it| it[usize::from(*edge)])) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Finds what the threads that were cut off may have run since their last probes. Only paths say where they
    /// stopped.
    pub(crate) fn unfinished(&self, image: usize) -> Result<ReachedEdges, RunError> {
        let (program, marks) = (&*self.programs[image], self.marks(image, None)?);
        if marks.is_empty() || marks.keys().any(|&body| program.plan(body).paths.is_none()) {
            return Ok(possibly_reached(program, &marks));
        }
        let mut stopped_at = Vec::new();
        for (&body, marks) in &marks {
            let graph = &program.function(body).graph;
            let mut stayed = IdVec::from(vec![0_i64; graph.nodes.len()]);
            for (edge, &count) in Counts::new(program, body, marks).edges.iter_enumerated() {
                let edge = graph.edges[edge];
                stayed[edge.to] = stayed[edge.to].wrapping_add(count);
                stayed[edge.from] = stayed[edge.from].wrapping_sub(count);
            }
            let has_thread = |&node: &NodeId| stayed[node] > 0 && !program.plan(body).adjacency.is_exit(node);
            stopped_at.extend(graph.nodes.keys().filter(has_thread).map(|node| (body, node)));
            // A function's last block is written down before its calls, so any run of it may be unfinished.
            let is_last_call = |&node: &NodeId| {
                stayed[node] > 0 && program.plan(body).adjacency.is_exit(node) && graph.nodes[node] != Flow::Passes
            };
            stopped_at.extend(graph.nodes.keys().filter(is_last_call).map(|node| (body, node)));
        }
        let mut reach = ReachedEdges::default();
        let may_call_unknown_code = add_silent_edges(program, &mut reach, stopped_at.clone());
        if may_call_unknown_code || stopped_at.is_empty() {
            add_silent_edges(program, &mut reach, indirect_entries(program).collect());
        }
        Ok(reach)
    }
}

impl Program {
    /// Locates each function that the run entered, that has no probes to tell, or that the Rust crate `unit` has made
    /// an instance of. That crate's own functions are left out.
    pub fn functions_that_matter(&self, reach: &ReachedEdges, unit: &str) -> BTreeSet<Location> {
        let entered = reach.0.iter().filter(|(_, edges)| edges.any()).map(|(&body, _)| self.bodies[body]);
        let mut found = BTreeSet::new();
        for symbol_ref in entered {
            found.extend(
                self.symbol(symbol_ref).definition.iter().map(|it| self.location(symbol_ref.module, it.position)),
            );
        }
        // An instance's name ends with the crate that made it.
        let maker = format!("{}{unit}", unit.len());
        for (id, module) in self.modules.iter_enumerated() {
            for symbol in module.symbols.iter().filter(|it| names::rust_crate(&it.name) != Some(unit)) {
                let matters = |it: &&Definition| symbol.name.contains(&maker) || matches!(it.body, Body::Unprobed(_));
                found.extend(symbol.definition.iter().filter(matters).map(|it| self.location(id, it.position)));
            }
        }
        found
    }
}

fn taken(counts: &Counts) -> BitVec {
    counts.edges.iter().map(|&count| count != 0).collect()
}

fn indirect_entries(program: &Program) -> impl Iterator<Item = (BodyId, NodeId)> {
    program.indirect_entries().iter().map(|&body| (body, Graph::ENTRY))
}

/// Gives the edges that the probes saw, and all that a thread can get to from those unnoticed.
fn possibly_reached(program: &Program, marks: &Marks) -> ReachedEdges {
    let mut reach = ReachedEdges::default();
    let mut starts: Vec<(BodyId, NodeId)> = indirect_entries(program).collect();
    for (&body, marks) in marks {
        let function = program.function(body);
        let mut seen = bitvec![0; function.graph.edges.len()];
        match program.plan(body).paths {
            Some(_) => seen = taken(&Counts::new(program, body, marks)),
            // What is derived from these assumes that each thread ran on to the end.
            None => marks.iter().for_each(|&(slot, _)| seen.set(function.probes.edges[slot as usize].into(), true)),
        }
        let targets = seen.iter_ones().map(|edge| function.graph.edges[EdgeId::from(edge)].to);
        starts.extend(targets.chain([Graph::ENTRY]).map(|node| (body, node)));
        reach.0.insert(body, seen);
    }
    add_silent_edges(program, &mut reach, starts);
    reach
}

/// Adds all that a thread can get to without a probe noticing. Says whether it passes a call that the model cannot
/// follow.
fn add_silent_edges(program: &Program, reach: &mut ReachedEdges, mut pending: Vec<(BodyId, NodeId)>) -> bool {
    let mut may_call_unknown_code = false;
    while let Some((body, node)) = pending.pop() {
        let (function, module) = (program.function(body), program.bodies[body].module);
        may_call_unknown_code |= !function.graph.nodes[node].is_conserved();
        let edges = reach.0.entry(body).or_insert_with(|| bitvec![0; function.graph.edges.len()]);
        for &edge in &program.plan(body).adjacency.outgoing[node] {
            if is_silent(program, body, edge) && !edges.replace(edge.into(), true) {
                pending.push((body, function.graph.edges[edge].to));
            }
        }
        let callees =
            program.referents(module, &function.nodes[node]).flat_map(|entity| &program.entities[entity].bodies);
        pending.extend(callees.filter(|_| node != Graph::ENTRY).map(|&callee| (callee, Graph::ENTRY)));
    }
    may_call_unknown_code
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
