//! The actions that probes take, and where in a graph each one runs.

use crate::{EdgeId, Graph, IdVec, NodeId, SlotRange};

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
    pub(super) fn mark(slot: usize) -> Self {
        Action::Mark { slots: SlotRange { first: slot as u32, len: 1 }, offset: 0 }
    }
}

/// The actions to run on each edge and at each node of a function.
#[derive(Clone, Debug)]
pub struct Placement {
    pub on_edge: IdVec<EdgeId, Vec<Action>>,
    /// Before the node's first instruction.
    pub on_arrival: IdVec<NodeId, Option<Action>>,
    /// After the last call of a node that leaves the function.
    pub on_return: IdVec<NodeId, Option<Action>>,
}

impl Placement {
    pub(super) fn empty(graph: &Graph) -> Self {
        Self {
            on_edge: IdVec::from(vec![Vec::new(); graph.edges.len()]),
            on_arrival: IdVec::from(vec![None; graph.nodes.len()]),
            on_return: IdVec::from(vec![None; graph.nodes.len()]),
        }
    }
}
