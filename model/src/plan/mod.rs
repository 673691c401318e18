//! Where a function's probes go, and what their values say of its edges.
//!
//! Choosing is heuristic and may improve. Its result, [`ProbePlan`], is stored, and reading it back is fixed.

mod counters;
mod flags;
mod forest;
mod frequency;
mod paths;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use counters::edge_counts;
pub use flags::implied_edges;
pub use paths::{AcyclicPath, PathEnd, PathPlan};

use crate::{Adjacency, EdgeId, Graph, IdVec, Mode, NodeId, SlotRange};

/// The edges that the plan singles out, in order.
///
/// In `hit` and `branch` mode these have a slot each. In `path` and `trace` mode they are the cuts, and each path has
/// a slot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProbePlan {
    pub edges: Vec<EdgeId>,
}

/// One step of a probe. Slots count from the function's first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Sets the path register.
    Set(i32),
    /// Adds to the path register.
    Add(i32),
    /// Marks the slot `slots.first + register + offset`, which lies in `slots`. A single slot needs no register.
    Mark { slots: SlotRange, offset: i32 },
}

impl Action {
    fn mark(slot: usize) -> Self {
        Action::Mark { slots: SlotRange { first: slot as u32, len: 1 }, offset: 0 }
    }
}

/// What to run, and where.
#[derive(Clone, Debug)]
pub struct Placement {
    pub on_edge: IdVec<EdgeId, Vec<Action>>,
    /// Before the node's first instruction.
    pub on_arrival: IdVec<NodeId, Option<Action>>,
    /// After the last call of a node that leaves the function.
    pub on_return: IdVec<NodeId, Option<Action>>,
}

impl Placement {
    fn empty(graph: &Graph) -> Self {
        Self {
            on_edge: IdVec::from(vec![Vec::new(); graph.edges.len()]),
            on_arrival: IdVec::from(vec![None; graph.nodes.len()]),
            on_return: IdVec::from(vec![None; graph.nodes.len()]),
        }
    }
}

impl ProbePlan {
    /// Chooses the probes. `cold` says which nodes are known to run rarely.
    pub fn plan(graph: &Graph, mode: Mode, cold: &IdVec<NodeId, bool>, is_pointed_to: bool) -> (ProbePlan, Placement) {
        let adjacency = Adjacency::new(graph);
        let frequencies = || frequency::estimate(graph, &adjacency, cold);
        let edges = match mode {
            Mode::Hit | Mode::Values => flags::choose(graph, &adjacency, is_pointed_to),
            Mode::Branch => counters::choose(graph, &adjacency, &frequencies()),
            Mode::Path | Mode::Trace => {
                let cuts = paths::choose_cuts(graph, &adjacency);
                let plan = PathPlan::new(graph, &cuts, mode).expect("the cuts bound the number of paths");
                return (ProbePlan { edges: cuts }, plan.place(graph, &frequencies()));
            }
        };
        let mut placement = Placement::empty(graph);
        for (slot, &edge) in edges.iter().enumerate() {
            placement.on_edge[edge].push(Action::mark(slot));
        }
        (ProbePlan { edges }, placement)
    }

    /// How many slots the function needs, or `None` if these probes do not fit the graph.
    pub fn slot_count(&self, graph: &Graph, mode: Mode) -> Option<u32> {
        if !self.edges.iter().all(|&edge| graph.edges.get(edge).is_some()) {
            return None;
        }
        match mode {
            Mode::Hit | Mode::Values | Mode::Branch => Some(self.edges.len() as u32),
            Mode::Path | Mode::Trace => Some(PathPlan::new(graph, &self.edges, mode)?.path_count()),
        }
    }
}
