//! Matches the edges of two versions of a function one to one, so that runs of both can be compared.

use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffOp, capture_diff_slices};
use spectrace_model::{EdgeId, Fingerprint, Graph, IdVec, Label, NodeId};

use super::lockstep;
use super::side::Side;
use crate::BodyId;

/// A partial one-to-one map between the edges of an old body and those of its new counterpart.
pub struct Alignment {
    pub counterpart: BodyId,
    /// The new edge for each old one.
    pub old_to_new: IdVec<EdgeId, Option<EdgeId>>,
    /// The old edge for each new one.
    pub new_to_old: IdVec<EdgeId, Option<EdgeId>>,
}

impl Alignment {
    pub fn new(old: Side, new: Side) -> Self {
        let (before, after) = (&old.function.graph, &new.function.graph);
        let new_edges: FxHashMap<(NodeId, Label), EdgeId> =
            after.edges.iter_enumerated().map(|(id, edge)| ((edge.from, edge.label), id)).collect();
        let mut nodes = NodeMatching::new(before, after);
        // What ran the same in both comes first, so that a run that meets no change is equal in every spectrum.
        if before.edges == after.edges {
            before.nodes.keys().for_each(|node| _ = nodes.add(node, node));
        } else {
            nodes.add(Graph::ENTRY, Graph::ENTRY);
            lockstep::walk(old, new).pairs.into_iter().for_each(|(one, other)| _ = nodes.add(one, other));
            nodes.add_equal_code(old, new);
            nodes.add_equal_places(old, after, &new_edges);
        }
        let counterpart =
            |edge: &spectrace_model::Edge| new_edges.get(&(nodes.old_to_new[edge.from]?, edge.label)).copied();
        let old_to_new: IdVec<EdgeId, Option<EdgeId>> = before.edges.iter().map(counterpart).collect();
        let mut new_to_old = IdVec::from(vec![None; after.edges.len()]);
        old_to_new
            .iter_enumerated()
            .filter_map(|(one, other)| Some((one, (*other)?)))
            .for_each(|(one, other)| new_to_old[other] = Some(one));
        Self { counterpart: new.body, old_to_new, new_to_old }
    }
}

struct NodeMatching {
    old_to_new: IdVec<NodeId, Option<NodeId>>,
    new_to_old: IdVec<NodeId, Option<NodeId>>,
}

impl NodeMatching {
    fn new(old: &Graph, new: &Graph) -> Self {
        Self {
            old_to_new: IdVec::from(vec![None; old.nodes.len()]),
            new_to_old: IdVec::from(vec![None; new.nodes.len()]),
        }
    }

    fn add(&mut self, old: NodeId, new: NodeId) -> bool {
        let is_free = self.old_to_new[old].is_none() && self.new_to_old[new].is_none();
        if is_free {
            (self.old_to_new[old], self.new_to_old[new]) = (Some(new), Some(old));
        }
        is_free
    }

    /// Pairs equal nodes by a diff of the listings, in which the pairs so far are anchors.
    fn add_equal_code(&mut self, old: Side, new: Side) {
        let lines = |side: Side, anchor: &dyn Fn(NodeId) -> Option<NodeId>| -> Vec<Result<NodeId, Fingerprint>> {
            side.function.nodes.iter_enumerated().map(|(node, code)| anchor(node).ok_or(code.shape)).collect()
        };
        let before = lines(old, &|node| self.old_to_new[node]);
        let after = lines(new, &|node| self.new_to_old[node].map(|_| node));
        for operation in capture_diff_slices(Algorithm::Patience, &before, &after) {
            if let DiffOp::Equal { old_index, new_index, len } = operation {
                (0..len).for_each(|step| _ = self.add((old_index + step).into(), (new_index + step).into()));
            }
        }
    }

    /// Pairs the changed nodes that the same edge leads to.
    fn add_equal_places(&mut self, old: Side, new: &Graph, new_edges: &FxHashMap<(NodeId, Label), EdgeId>) {
        let mut pending: Vec<(NodeId, NodeId)> =
            self.old_to_new.iter_enumerated().filter_map(|(one, other)| Some((one, (*other)?))).rev().collect();
        while let Some((one, other)) = pending.pop() {
            for &edge in &old.program.plan(old.body).adjacency.outgoing[one] {
                let edge = old.function.graph.edges[edge];
                let targets = new_edges.get(&(other, edge.label)).map(|&new_edge| (edge.to, new.edges[new_edge].to));
                pending.extend(targets.filter(|&(one, other)| self.add(one, other)));
            }
        }
    }
}
