//! The control-flow graph of one function. It is a multigraph and may be irreducible.

use std::fmt;

use bitvec::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{EdgeId, IdVec, NodeId};

/// A function's basic blocks and the edges between them. Every node can be reached from [`Graph::ENTRY`], whose only
/// edge is [`Graph::ENTRY_EDGE`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Graph {
    pub nodes: IdVec<NodeId, Flow>,
    pub edges: IdVec<EdgeId, Edge>,
}

/// What can become of control that enters a node, from the most regular to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Flow {
    /// It reaches the node's end, and no probe runs meanwhile.
    Passes,
    /// It reaches the node's end, but a callee's probes may run first.
    Calls,
    /// A callee may exit, throw, jump away or fork.
    MayLeave,
    /// The node's end may be reached again later, as after `setjmp` or a coroutine's suspension.
    Reenters,
}

impl Flow {
    /// Whether as many runs leave the node as enter it.
    pub fn is_conserved(self) -> bool {
        self <= Flow::Calls
    }
}

/// A transfer of control from one node to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edge {
    pub from: NodeId,
    pub to: NodeId,
    pub label: Label,
}

/// The outcome that tells the edges of one node apart. It does not change when the node gains another edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Label {
    Entry,
    Jump,
    True,
    False,
    Default,
    /// The case's value, or a fingerprint of it when it has over 64 bits.
    Case(u64),
    /// A call returned, where it could have thrown.
    Return,
    Unwind,
    /// The nth target of a computed `goto` or an `asm goto`.
    Target(u32),
}

impl Label {
    /// Whether the edge is a function's entry, or leaves a node that can have several.
    pub fn is_branch(self) -> bool {
        self != Label::Jump
    }
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Label::Entry => "entry",
            Label::Jump => "jump",
            Label::True => "true",
            Label::False => "false",
            Label::Default => "default",
            Label::Case(value) => return write!(formatter, "case({})", *value as i64),
            Label::Return => "return",
            Label::Unwind => "unwind",
            Label::Target(index) => return write!(formatter, "target({index})"),
        })
    }
}

impl Graph {
    /// A virtual node before the first block, so that entering the function is an edge like any other.
    pub const ENTRY: NodeId = NodeId(0);
    /// The edge that is taken each time the function is called.
    pub const ENTRY_EDGE: EdgeId = EdgeId(0);

    /// Whether the graph has the form that the plans rely on. Stored graphs are checked before use.
    pub(crate) fn is_well_formed(&self) -> bool {
        let is_sound = |(id, edge): (EdgeId, &Edge)| {
            self.nodes.get(edge.from).is_some()
                && self.nodes.get(edge.to).is_some()
                && edge.to != Self::ENTRY
                && (edge.from == Self::ENTRY) == (id == Self::ENTRY_EDGE)
        };
        !self.edges.is_empty()
            && self.edges.iter_enumerated().all(is_sound)
            && self.nodes[Self::ENTRY] == Flow::Passes
            && Adjacency::new(self).order.len() == self.nodes.len()
    }
}

/// The neighbours of each node, and the results of one depth-first walk.
#[derive(Clone, Debug)]
pub struct Adjacency {
    pub outgoing: IdVec<NodeId, Vec<EdgeId>>,
    pub incoming: IdVec<NodeId, Vec<EdgeId>>,
    /// Reverse postorder: every edge but a back edge leads to a later node.
    pub order: Vec<NodeId>,
    back_edges: BitVec,
}

impl Adjacency {
    pub fn new(graph: &Graph) -> Self {
        let mut outgoing = IdVec::from(vec![Vec::new(); graph.nodes.len()]);
        let mut incoming = outgoing.clone();
        for (id, edge) in graph.edges.iter_enumerated() {
            outgoing[edge.from].push(id);
            incoming[edge.to].push(id);
        }

        // petgraph reports back edges only from its recursive walk, and a generated function can be very deep.
        #[derive(Clone, Copy)]
        enum Visit {
            Unseen,
            Open,
            Closed,
        }
        let mut visits = IdVec::from(vec![Visit::Unseen; graph.nodes.len()]);
        let mut back_edges = bitvec![0; graph.edges.len()];
        let mut order = Vec::with_capacity(graph.nodes.len());
        let mut stack = vec![(Graph::ENTRY, outgoing[Graph::ENTRY].iter())];
        while let Some((node, edges)) = stack.last_mut() {
            let Some(&edge) = edges.next() else {
                visits[*node] = Visit::Closed;
                order.push(*node);
                stack.pop();
                continue;
            };
            let target = graph.edges[edge].to;
            match visits[target] {
                Visit::Unseen => {
                    visits[target] = Visit::Open;
                    stack.push((target, outgoing[target].iter()));
                }
                Visit::Open => back_edges.set(edge.into(), true),
                Visit::Closed => {}
            }
        }
        order.reverse();
        Self { outgoing, incoming, order, back_edges }
    }

    /// Whether the edge retreats to a node that the walk had not finished.
    pub(crate) fn is_back_edge(&self, edge: EdgeId) -> bool {
        self.back_edges[usize::from(edge)]
    }

    pub fn is_exit(&self, node: NodeId) -> bool {
        self.outgoing[node].is_empty()
    }
}
