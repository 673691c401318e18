//! `branch` mode: counters on the edges outside a maximum spanning tree (Knuth and Stevenson, 1973).
//!
//! Flow is conserved at every node that control always passes. All other nodes, with the entry and the exits, act as
//! one vertex, the outside, at which nothing is assumed.

use super::{frequency, spanning_forest};
use crate::{Adjacency, EdgeId, Graph, IdVec, NodeId};

fn is_outside(graph: &Graph, adjacency: &Adjacency, node: NodeId) -> bool {
    node == Graph::ENTRY || adjacency.is_exit(node) || !graph.nodes[node].is_conserved()
}

/// Chooses the edges that get counters. The entry always has one, or else a process that was cut off could have been in
/// any function.
pub fn choose(graph: &Graph, adjacency: &Adjacency, frequencies: &IdVec<EdgeId, f64>) -> Vec<EdgeId> {
    let vertex = |node| usize::from(if is_outside(graph, adjacency, node) { Graph::ENTRY } else { node });
    let mut candidates: Vec<EdgeId> = graph.edges.keys().filter(|&edge| edge != Graph::ENTRY_EDGE).collect();
    frequency::sort_by_frequency(&mut candidates, frequencies);
    let links = candidates.iter().map(|&edge| (vertex(graph.edges[edge].from), vertex(graph.edges[edge].to)));
    let in_tree = spanning_forest::kruskal(graph.nodes.len(), links);
    let mut counted = vec![Graph::ENTRY_EDGE];
    counted.extend(candidates.iter().zip(in_tree).filter(|(_, in_tree)| !in_tree).map(|(&edge, _)| edge));
    counted.sort();
    counted
}

/// Derives the count of every edge from those of the counted ones. A count is negative only if a run was cut off.
pub fn edge_counts(
    graph: &Graph,
    adjacency: &Adjacency,
    counted: impl IntoIterator<Item = (EdgeId, i64)>,
) -> IdVec<EdgeId, i64> {
    let mut counts = IdVec::from(vec![0; graph.edges.len()]);
    let mut is_known = IdVec::from(vec![false; graph.edges.len()]);
    // What has come in less what has gone out, over the known edges.
    let mut surplus = IdVec::from(vec![0_i64; graph.nodes.len()]);
    let mut unknown: IdVec<NodeId, usize> =
        graph.nodes.keys().map(|node| adjacency.incoming[node].len() + adjacency.outgoing[node].len()).collect();
    let mut counted = counted.into_iter();
    let mut candidates: Vec<NodeId> = graph.nodes.keys().collect();
    loop {
        let (edge, count) = if let Some(given) = counted.next() {
            given
        } else {
            let Some(node) = candidates.pop() else { return counts };
            if unknown[node] != 1 || is_outside(graph, adjacency, node) {
                continue;
            }
            let mut edges = adjacency.incoming[node].iter().chain(&adjacency.outgoing[node]);
            let &edge = edges.find(|&&edge| !is_known[edge]).expect("one edge is unknown");
            (edge, if graph.edges[edge].from == node { surplus[node] } else { surplus[node].wrapping_neg() })
        };
        if std::mem::replace(&mut is_known[edge], true) {
            continue;
        }
        counts[edge] = count;
        for (node, inflow) in [(graph.edges[edge].from, count.wrapping_neg()), (graph.edges[edge].to, count)] {
            surplus[node] = surplus[node].wrapping_add(inflow);
            unknown[node] -= 1;
            candidates.push(node);
        }
    }
}
