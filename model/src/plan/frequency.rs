//! A static guess at how often each edge runs, so that probes can go on the rare ones.

use crate::{Adjacency, EdgeId, Graph, IdVec, Label, NodeId};

const LOOP_ITERATIONS: f64 = 8.0;
const COLD_ODDS: f64 = 1.0 / 1024.0;
/// Deeper loops are not told apart, which keeps the time linear on generated code.
const MAX_DEPTH: u32 = 12;

/// Estimates how often each edge runs in one call. `cold` says which nodes are known to run rarely.
pub fn estimate(graph: &Graph, adjacency: &Adjacency, cold: &IdVec<NodeId, bool>) -> IdVec<EdgeId, f64> {
    let depths = loop_depths(graph, adjacency);
    let odds = |edge: EdgeId| match graph.edges[edge] {
        edge if edge.label == Label::Unwind || cold[edge.to] => COLD_ODDS,
        edge if depths[edge.to] < depths[edge.from] => 1.0 / LOOP_ITERATIONS,
        _ => 1.0,
    };
    let mut frequencies = IdVec::from(vec![0.0; graph.edges.len()]);
    for &node in &adjacency.order {
        let incoming = &adjacency.incoming[node];
        let arrivals = if node == Graph::ENTRY { 1.0 } else { incoming.iter().map(|&edge| frequencies[edge]).sum() };
        let iterations = if incoming.iter().any(|&edge| adjacency.is_back_edge(edge)) { LOOP_ITERATIONS } else { 1.0 };
        let all_odds: f64 = adjacency.outgoing[node].iter().map(|&edge| odds(edge)).sum();
        for &edge in &adjacency.outgoing[node] {
            frequencies[edge] = arrivals * iterations * odds(edge) / all_odds;
        }
    }
    frequencies
}

/// Sorts the edges so that the most frequent comes first.
pub fn sort_by_frequency(edges: &mut [EdgeId], frequencies: &IdVec<EdgeId, f64>) {
    edges.sort_by(|&one, &other| frequencies[other].total_cmp(&frequencies[one]));
}

/// Counts the loops around each node. A loop is the nodes after its head that lead to one of the head's back edges.
fn loop_depths(graph: &Graph, adjacency: &Adjacency) -> IdVec<NodeId, u32> {
    let mut ranks = IdVec::from(vec![0; graph.nodes.len()]);
    for (rank, &node) in adjacency.order.iter().enumerate() {
        ranks[node] = rank;
    }
    let mut depths = IdVec::from(vec![0; graph.nodes.len()]);
    let mut latest_head = IdVec::from(vec![Graph::ENTRY; graph.nodes.len()]);
    for &head in &adjacency.order {
        let latches = adjacency.incoming[head].iter().filter(|&&edge| adjacency.is_back_edge(edge));
        let mut pending: Vec<NodeId> = latches.map(|&edge| graph.edges[edge].from).collect();
        while let Some(node) = pending.pop() {
            if latest_head[node] == head || ranks[node] < ranks[head] || depths[node] == MAX_DEPTH {
                continue;
            }
            latest_head[node] = head;
            depths[node] += 1;
            if node != head {
                pending.extend(adjacency.incoming[node].iter().map(|&edge| graph.edges[edge].from));
            }
        }
    }
    depths
}
