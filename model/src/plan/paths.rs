//! `path` and `trace` mode: the path numbering of Ball and Larus (1996), on the reversed graph.
//!
//! The paths that reach each node are numbered from 0. Each place where a probe writes a path down then owns one dense
//! range of ids. That holds for a path that stops before a call as much as for a whole one, so an id always says by
//! itself which edges ran, and a trace needs no call stack to be read.

use super::{Action, Placement, frequency, spanning_forest};
use crate::slots::MAX_SLOTS;
use crate::{Adjacency, EdgeId, Flow, Graph, IdVec, Mode, NodeId, PathId, SlotRange};

/// A function with no more paths than this is cut only where it must be.
const MAX_UNCUT_PATHS: u64 = 4096;
/// In a function with more, a node that more paths than this reach starts new paths.
const MAX_PATHS_TO_NODE: u64 = 128;

/// Where a path is written down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathEnd {
    /// On arrival at a node whose calls may not return or, in a trace, may write events. The path may go on.
    Stop(NodeId),
    /// At a node that leaves the function.
    Exit(NodeId),
    /// On a back edge or a cut.
    Break(EdgeId),
}

/// The edges that one path id stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AcyclicPath {
    pub start: NodeId,
    pub edges: Vec<EdgeId>,
    pub end: PathEnd,
    /// The longest prefix that was itself written down, and its number of edges.
    pub prefix: Option<(PathId, usize)>,
}

impl AcyclicPath {
    /// Gives the edges after the prefix, which no earlier event has reported.
    pub fn fresh_edges(&self) -> &[EdgeId] {
        &self.edges[self.prefix.map_or(0, |(_, len)| len)..]
    }
}

/// The numbering of one function's acyclic paths.
#[derive(Clone, Debug)]
pub struct PathPlan {
    mode: Mode,
    is_break: IdVec<EdgeId, bool>,
    /// The edges into each node that continue a path, in the order of their values.
    continuations: IdVec<NodeId, Vec<EdgeId>>,
    /// What an edge adds to the number of the path that it continues. Number 0 is the path that starts at the node, if
    /// one does.
    values: IdVec<EdgeId, u32>,
    /// How many paths reach each node.
    paths_to: IdVec<NodeId, u32>,
    /// The first id of each end, in order.
    ends: Vec<(u32, PathEnd)>,
    stops: IdVec<NodeId, Option<u32>>,
    path_count: u32,
}

/// Cuts around the nodes that control can re-enter, where the path register would be stale, and where paths explode.
pub fn choose_cuts(graph: &Graph, adjacency: &Adjacency) -> Vec<EdgeId> {
    let reenters = |node: NodeId| graph.nodes[node] == Flow::Reenters;
    let cut_above = |max_paths: u64| {
        let mut is_break: IdVec<EdgeId, bool> = (graph.edges.iter_enumerated())
            .map(|(id, edge)| adjacency.is_back_edge(id) || reenters(edge.from) || reenters(edge.to))
            .collect();
        let mut paths_to = IdVec::from(vec![1_u64; graph.nodes.len()]);
        for &node in &adjacency.order[1..] {
            let incoming = &adjacency.incoming[node];
            let is_start = incoming.iter().any(|&edge| is_break[edge]);
            let continued =
                incoming.iter().filter(|&&edge| !is_break[edge]).map(|&edge| paths_to[graph.edges[edge].from]);
            match continued.fold(u64::from(is_start), u64::saturating_add) {
                few if few <= max_paths => paths_to[node] = few,
                _ => incoming.iter().for_each(|&edge| is_break[edge] = true),
            }
        }
        let breaks = || graph.edges.keys().filter(|&edge| is_break[edge]);
        let last_nodes = graph.nodes.keys().filter(|&node| adjacency.is_exit(node));
        let last_nodes = last_nodes.chain(breaks().map(|edge| graph.edges[edge].from));
        let path_count = last_nodes.map(|node| paths_to[node]).fold(0, u64::saturating_add);
        (breaks().filter(|&edge| !adjacency.is_back_edge(edge)).collect(), path_count)
    };
    match cut_above(u64::MAX) {
        (cuts, path_count) if path_count <= MAX_UNCUT_PATHS => cuts,
        _ => cut_above(MAX_PATHS_TO_NODE).0,
    }
}

impl PathPlan {
    /// Numbers the paths, or gives `None` if the cuts leave too many.
    pub fn new(graph: &Graph, cuts: &[EdgeId], mode: Mode) -> Option<Self> {
        let adjacency = Adjacency::new(graph);
        let mut plan = Self {
            mode,
            is_break: graph.edges.keys().map(|edge| adjacency.is_back_edge(edge)).collect(),
            continuations: IdVec::from(vec![Vec::new(); graph.nodes.len()]),
            values: IdVec::from(vec![0; graph.edges.len()]),
            paths_to: IdVec::from(vec![0; graph.nodes.len()]),
            ends: Vec::new(),
            stops: IdVec::from(vec![None; graph.nodes.len()]),
            path_count: 0,
        };
        cuts.iter().for_each(|&cut| plan.is_break[cut] = true);
        let stops_from = if mode == Mode::Trace { Flow::Calls } else { Flow::MayLeave };
        for &node in &adjacency.order {
            let incoming = &adjacency.incoming[node];
            let mut count = u32::from(node == Graph::ENTRY || incoming.iter().any(|&edge| plan.is_break[edge]));
            for &edge in incoming.iter().filter(|&&edge| !plan.is_break[edge]) {
                plan.continuations[node].push(edge);
                plan.values[edge] = count;
                count = count.checked_add(plan.paths_to[graph.edges[edge].from])?;
            }
            plan.paths_to[node] = count;

            // Counts need not tell a return from a path that was abandoned in its last node: the edges are the same.
            let is_exit = adjacency.is_exit(node);
            let stops = graph.nodes[node] >= stops_from && (!is_exit || mode == Mode::Trace);
            plan.stops[node] = stops.then_some(plan.path_count);
            let breaks = adjacency.outgoing[node].iter().filter(|&&edge| plan.is_break[edge]);
            let ends = stops.then_some(PathEnd::Stop(node)).into_iter().chain(is_exit.then_some(PathEnd::Exit(node)));
            for end in ends.chain(breaks.map(|&edge| PathEnd::Break(edge))) {
                plan.ends.push((plan.path_count, end));
                plan.path_count = plan.path_count.checked_add(count).filter(|&total| total <= MAX_SLOTS)?;
            }
        }
        Some(plan)
    }

    /// Counts the paths, whose ids are `0..path_count`.
    pub(crate) fn path_count(&self) -> u32 {
        self.path_count
    }

    /// Whether the edge is the last of every path that has it.
    pub fn is_break(&self, edge: EdgeId) -> bool {
        self.is_break[edge]
    }

    /// Whether a probe writes the path down on arrival at the node.
    pub fn stops_at(&self, node: NodeId) -> bool {
        self.stops[node].is_some()
    }

    /// Gives the id under which a path is counted. One that is abandoned in a function's last node has the edges of a
    /// whole one.
    pub fn counted_as(&self, id: PathId) -> PathId {
        let next = self.ends.partition_point(|&(first, _)| first <= id.0);
        match (self.ends[next - 1].1, self.ends.get(next)) {
            (PathEnd::Stop(node), Some(&(_, PathEnd::Exit(exit)))) if node == exit => {
                PathId(id.0 + self.paths_to[node])
            }
            _ => id,
        }
    }

    /// Finds the path that an id stands for, by walking back from its end.
    pub fn decode(&self, graph: &Graph, id: PathId) -> AcyclicPath {
        let (first, end) = self.ends[self.ends.partition_point(|&(first, _)| first <= id.0) - 1];
        let mut number = id.0 - first;
        let mut node = last_node(graph, end);
        let mut edges = Vec::with_capacity(graph.nodes.len().min(16));
        edges.extend(if let PathEnd::Break(edge) = end { Some(edge) } else { None });
        let mut prefix = None;
        loop {
            if let (None, Some(first)) = (prefix, self.stops[node])
                && end != PathEnd::Stop(node)
            {
                prefix = Some((PathId(first + number), edges.len()));
            }
            let continuations = &self.continuations[node];
            let Some(index) = continuations.partition_point(|&edge| self.values[edge] <= number).checked_sub(1) else {
                break;
            };
            let edge = continuations[index];
            edges.push(edge);
            number -= self.values[edge];
            node = graph.edges[edge].from;
        }
        edges.reverse();
        let prefix = prefix.map(|(id, later_edges)| (id, edges.len() - later_edges));
        AcyclicPath { start: node, edges, end, prefix }
    }

    /// Places the probes. At each node the register holds the path's number less the node's potential. The potentials
    /// make the frequent edges, those of a maximum spanning forest, add nothing, so that only the chords need code.
    pub(super) fn place(&self, graph: &Graph, frequencies: &IdVec<EdgeId, f64>) -> Placement {
        let potentials = self.potentials(graph, frequencies);
        let mut placement = Placement::empty(graph);
        for &(first, end) in &self.ends {
            let node = last_node(graph, end);
            let mark = Action::Mark { slots: SlotRange { first, len: self.paths_to[node] }, offset: potentials[node] };
            match end {
                PathEnd::Exit(_) if self.mode == Mode::Trace && self.stops_at(node) => {
                    placement.on_return[node] = Some(mark)
                }
                PathEnd::Stop(_) | PathEnd::Exit(_) => placement.on_arrival[node] = Some(mark),
                PathEnd::Break(edge) => placement.on_edge[edge].push(mark),
            }
        }
        for (id, edge) in graph.edges.iter_enumerated().filter(|(_, edge)| self.paths_to[edge.to] > 1) {
            let arrival = (self.values[id] as i32).wrapping_sub(potentials[edge.to]);
            // The register is unset until two paths meet.
            match arrival.wrapping_add(potentials[edge.from]) {
                _ if self.is_break[id] || self.paths_to[edge.from] == 1 => {
                    placement.on_edge[id].push(Action::Set(arrival))
                }
                0 => {}
                increment => placement.on_edge[id].push(Action::Add(increment)),
            }
        }
        placement
    }

    fn potentials(&self, graph: &Graph, frequencies: &IdVec<EdgeId, f64>) -> IdVec<NodeId, i32> {
        let adds = |&edge: &EdgeId| !self.is_break[edge] && self.paths_to[graph.edges[edge].from] > 1;
        let mut candidates: Vec<EdgeId> = graph.edges.keys().filter(adds).collect();
        frequency::sort_by_frequency(&mut candidates, frequencies);
        let links = candidates.iter().map(|&edge| (graph.edges[edge].from.into(), graph.edges[edge].to.into()));
        let mut neighbours = IdVec::from(vec![Vec::new(); graph.nodes.len()]);
        for (&id, _) in
            candidates.iter().zip(spanning_forest::kruskal(graph.nodes.len(), links)).filter(|(_, in_tree)| *in_tree)
        {
            let (edge, value) = (graph.edges[id], self.values[id] as i32);
            neighbours[edge.from].push((edge.to, value));
            neighbours[edge.to].push((edge.from, -value));
        }
        let mut potentials = IdVec::from(vec![None; graph.nodes.len()]);
        let mut pending: Vec<(NodeId, i32)> = graph.nodes.keys().rev().map(|root| (root, 0)).collect();
        while let Some((node, potential)) = pending.pop() {
            if potentials[node].is_none() {
                potentials[node] = Some(potential);
                pending.extend(neighbours[node].iter().map(|&(next, rise)| (next, potential.wrapping_add(rise))));
            }
        }
        potentials.iter().flatten().copied().collect()
    }
}

fn last_node(graph: &Graph, end: PathEnd) -> NodeId {
    match end {
        PathEnd::Stop(node) | PathEnd::Exit(node) => node,
        PathEnd::Break(edge) => graph.edges[edge].from,
    }
}
