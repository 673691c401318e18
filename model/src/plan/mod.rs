//! Where a function's probes go, and what their values say of its edges.
//!
//! Choosing is heuristic and may improve. Its result, [`ProbePlan`], is stored, and reading it back is fixed.

mod counters;
mod flags;
mod frequency;
mod paths;
mod placement;
mod spanning_forest;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use crate::{Adjacency, EdgeId, Graph, IdVec, Mode, NodeId};

pub use counters::edge_counts;
pub use flags::implied_edges;
pub use paths::{AcyclicPath, PathEnd, PathPlan};
pub use placement::{Action, Placement};

/// The edges that a function's probes are on, in order.
///
/// In `hit` and `branch` mode these have a slot each. In `path` and `trace` mode they are the cuts, and each path has
/// a slot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProbePlan {
    pub edges: Vec<EdgeId>,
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

    /// Counts the slots that the function needs, or gives `None` if these probes do not fit the graph.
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
