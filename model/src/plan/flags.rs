//! `hit` mode: a flag for each edge that other flags do not imply.

use crate::{Adjacency, EdgeId, Graph, IdVec, NodeId};

/// Chooses the edges that get flags. An edge needs none if it is the only one out of a node that control always passes,
/// or if it is the only one into such a node and that node branches.
///
/// A function that is pointed to keeps the flag of its entry. Any process that was cut off could else have been in it.
pub fn choose(graph: &Graph, adjacency: &Adjacency, is_pointed_to: bool) -> Vec<EdgeId> {
    let passes = |node: NodeId| graph.nodes[node].is_conserved();
    let is_only_out_edge = |edge: EdgeId| {
        let source = graph.edges[edge].from;
        passes(source) && adjacency.outgoing[source].len() == 1
    };
    let leads_to_branch = |mut edge: EdgeId| loop {
        let target = graph.edges[edge].to;
        if !passes(target) || adjacency.incoming[target].len() > 1 {
            return false;
        }
        match adjacency.outgoing[target][..] {
            [] => return false,
            [next] => edge = next,
            _ => return true,
        }
    };
    let needs_flag = |&edge: &EdgeId| match edge {
        Graph::ENTRY_EDGE => is_pointed_to || !leads_to_branch(edge),
        _ => !(is_only_out_edge(edge) || leads_to_branch(edge)),
    };
    graph.edges.keys().filter(needs_flag).collect()
}

/// Derives the edges that were taken from the flagged ones that were, for up to 64 runs at once. Each bit of a mask
/// stands for one run.
pub fn implied_edges(
    graph: &Graph,
    adjacency: &Adjacency,
    flagged: impl IntoIterator<Item = (EdgeId, u64)>,
) -> IdVec<EdgeId, u64> {
    let mut taken = IdVec::from(vec![0; graph.edges.len()]);
    let mut pending: Vec<(EdgeId, u64)> = flagged.into_iter().collect();
    while let Some((edge, runs)) = pending.pop() {
        if runs & !taken[edge] == 0 {
            continue;
        }
        taken[edge] |= runs;
        let (source, target) = (graph.edges[edge].from, graph.edges[edge].to);
        if let [only_in_edge] = adjacency.incoming[source][..] {
            pending.push((only_in_edge, runs));
        }
        if let [only_out_edge] = adjacency.outgoing[target][..]
            && graph.nodes[target].is_conserved()
        {
            pending.push((only_out_edge, runs));
        }
    }
    taken
}
