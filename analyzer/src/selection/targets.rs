//! The edges of the old version that make a technique choose a test.

use std::collections::BTreeSet;

use similar::{Algorithm, DiffTag, capture_diff_slices};
use spectrace_model::{EdgeId, Graph, IdVec, NodeId};

use super::Technique;
use crate::changes::{Change, ChangeId, ChangeKind, Comparison, DangerousEdges};
use crate::program::SlotFilter;
use crate::{BodyId, Execution, ReachedEdges, RunError};

/// The edges whose runs a technique chooses, each with the change that it leads to.
pub struct TargetEdges {
    pub changes: IdVec<ChangeId, Change>,
    edges: DangerousEdges,
    slot_filter: SlotFilter,
}

impl TargetEdges {
    /// Finds the technique's edges. Every technique starts from DejaVu's edges, so that the coarser ones choose a
    /// superset.
    pub fn new(comparison: &Comparison, technique: Technique) -> Self {
        let (mut changes, mut edges) = (comparison.changes.clone(), comparison.dangerous.clone());
        match technique {
            Technique::Testtube => edges.values_mut().for_each(|edges| edges.push((Graph::ENTRY_EDGE, edges[0].1))),
            Technique::Pythia => {
                for body in comparison.old.bodies.keys() {
                    for node in touched_by_diff(comparison, body) {
                        let location = comparison.old.node_location(body, node);
                        let change =
                            changes.push_and_get_key(Change::new(&comparison.old, body, location, ChangeKind::Code));
                        let into = edges_into(comparison, body, node).iter().map(|&edge| (edge, change));
                        edges.entry(body).or_default().extend(into);
                    }
                }
            }
            _ => {}
        }
        let slot_filter = SlotFilter::on(&comparison.old.layout, |body| edges.contains_key(&body));
        Self { changes, edges, slot_filter }
    }

    /// Finds the changes that a run of the old version reached in one of its images.
    pub fn reached_by(&self, execution: &Execution, image: usize) -> Result<BTreeSet<ChangeId>, RunError> {
        if self.edges.is_empty() {
            return Ok(BTreeSet::new());
        }
        Ok(self.reached_in(&execution.reach_within(image, Some(&self.slot_filter))?))
    }

    /// Finds the changes that these edges lead to.
    pub fn reached_in(&self, reach: &ReachedEdges) -> BTreeSet<ChangeId> {
        let mut changes = BTreeSet::new();
        for (targets, taken) in self.edges.iter().filter_map(|(body, targets)| Some((targets, reach.0.get(body)?))) {
            changes.extend(targets.iter().filter(|&&(edge, _)| taken[usize::from(edge)]).map(|&(_, change)| change));
        }
        changes
    }
}

/// Finds the nodes that a textual diff touches, as Pythia does (Vokolos and Frankl, 1997). Inserted lines count against
/// the block before them.
fn touched_by_diff(comparison: &Comparison, body: BodyId) -> BTreeSet<NodeId> {
    let old = comparison.old_side(body).listing();
    let operations = |new: Vec<_>| capture_diff_slices(Algorithm::Myers, &old, &new);
    let listings = comparison.counterparts(body).into_iter().map(|new| new.listing());
    let touched = listings.flat_map(operations).flat_map(|operation| match operation.as_tag_tuple() {
        (DiffTag::Equal, ..) => 0..0,
        (DiffTag::Insert, old, _) => old.start.saturating_sub(1)..old.start.max(1),
        (DiffTag::Delete | DiffTag::Replace, old, _) => old,
    });
    touched.map(NodeId::from).collect()
}

fn edges_into(comparison: &Comparison, body: BodyId, node: NodeId) -> &[EdgeId] {
    if node == Graph::ENTRY { &[Graph::ENTRY_EDGE] } else { &comparison.old.plan(body).adjacency.incoming[node] }
}
