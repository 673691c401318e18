//! Checks each plan against the plain definition, on random graphs and random runs through them.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Edge, Flow, Label, PathId};

fn graph_of(flows: &[Flow], links: impl IntoIterator<Item = (usize, usize)>) -> Graph {
    let entry = Edge { from: Graph::ENTRY, to: NodeId(1), label: Label::Entry };
    let edges = links.into_iter().map(|(from, to)| Edge { from: from.into(), to: to.into(), label: Label::Jump });
    Graph { nodes: [&[Flow::Passes], flows].concat().into(), edges: [entry].into_iter().chain(edges).collect() }
}

/// A random tree, so that every node is reachable, with random edges added: loops, parallel and irreducible ones too.
fn graphs() -> impl Strategy<Value = Graph> {
    let flow = prop_oneof![6 => Just(Flow::Passes), 2 => Just(Flow::Calls), 2 => Just(Flow::MayLeave), 1 => Just(Flow::Reenters)];
    let nodes = prop::collection::vec((flow, any::<Index>()), 1..12);
    (nodes, prop::collection::vec(any::<(Index, Index)>(), 0..14)).prop_map(|(nodes, extra)| {
        let flows: Vec<Flow> = nodes.iter().map(|node| node.0).collect();
        let tree = (1..nodes.len()).map(|child| (1 + nodes[child].1.index(child), 1 + child));
        graph_of(
            &flows,
            tree.chain(extra.iter().map(|(from, to)| (1 + from.index(flows.len()), 1 + to.index(flows.len())))),
        )
    })
}

fn diamonds(count: usize) -> Graph {
    graph_of(&vec![Flow::Passes; count + 1], (1..=count).flat_map(|node| [(node, node + 1); 2]))
}

/// One call of the function, which either returns or is abandoned in its last node.
struct Run {
    edges: Vec<EdgeId>,
    returned: bool,
}

/// Follows the choices. A run that would end inside a node that control always passes is no run.
fn run(graph: &Graph, choices: &[Index]) -> Option<Run> {
    let adjacency = Adjacency::new(graph);
    let mut edges = vec![Graph::ENTRY_EDGE];
    let mut choices = choices.iter();
    loop {
        let node = graph.edges[*edges.last().unwrap()].to;
        match choices.next() {
            None if !graph.nodes[node].is_conserved() => return Some(Run { edges, returned: false }),
            _ if adjacency.is_exit(node) => return Some(Run { edges, returned: true }),
            None => return None,
            Some(choice) => edges.push(*choice.get(&adjacency.outgoing[node])),
        }
    }
}

fn graphs_with_runs() -> impl Strategy<Value = (Graph, Vec<Vec<Index>>)> {
    (graphs(), prop::collection::vec(prop::collection::vec(any::<Index>(), 0..30), 1..8))
}

fn plan(graph: &Graph, mode: Mode) -> (ProbePlan, Placement) {
    ProbePlan::plan(graph, mode, &IdVec::from(vec![false; graph.nodes.len()]), graph.edges.len().is_multiple_of(2))
}

/// The slots that the probes mark during a run, in order.
fn marks(graph: &Graph, placement: &Placement, run: &Run) -> Vec<u32> {
    let last_node = graph.edges[*run.edges.last().unwrap()].to;
    let steps = run
        .edges
        .iter()
        .flat_map(|&edge| placement.on_edge[edge].iter().chain(&placement.on_arrival[graph.edges[edge].to]));
    let mut register = None;
    let mut marked = Vec::new();
    for action in steps.chain(placement.on_return[last_node].iter().filter(|_| run.returned)) {
        match *action {
            Action::Set(value) => register = Some(value),
            Action::Add(value) => register = Some(register.unwrap() + value),
            Action::Mark { slots, offset } => {
                let index = if slots.len == 1 { 0 } else { register.unwrap() + offset };
                assert!((0..slots.len as i32).contains(&index));
                marked.push(slots.first + index as u32);
            }
        }
    }
    marked
}

fn plain_counts(graph: &Graph, runs: &[Run]) -> IdVec<EdgeId, i64> {
    let mut counts = IdVec::from(vec![0; graph.edges.len()]);
    runs.iter().flat_map(|run| &run.edges).for_each(|&edge| counts[edge] += 1);
    counts
}

/// Lists every path by walking from every start.
fn all_paths(graph: &Graph, plan: &PathPlan) -> BTreeSet<(NodeId, Vec<EdgeId>)> {
    let adjacency = Adjacency::new(graph);
    let heads = graph.edges.iter_enumerated().filter(|(id, _)| plan.is_break(*id)).map(|(_, edge)| edge.to);
    let mut pending: Vec<_> = heads.chain([Graph::ENTRY]).map(|start| (start, start, Vec::new())).collect();
    let mut paths = BTreeSet::new();
    while let Some((start, node, edges)) = pending.pop() {
        if adjacency.is_exit(node) || !graph.nodes[node].is_conserved() {
            paths.insert((start, edges.clone()));
        }
        for &edge in &adjacency.outgoing[node] {
            let longer = [&edges[..], &[edge]].concat();
            if plan.is_break(edge) {
                paths.insert((start, longer));
            } else {
                pending.push((start, graph.edges[edge].to, longer));
            }
        }
    }
    paths
}

fn replay(graph: &Graph, mode: Mode, run: &Run) -> Vec<EdgeId> {
    let (probes, placement) = plan(graph, mode);
    let numbering = PathPlan::new(graph, &probes.edges, mode).unwrap();
    let mut edges = Vec::new();
    let mut previous = None;
    for id in marks(graph, &placement, run).into_iter().map(PathId) {
        let path = numbering.decode(graph, id);
        assert_eq!(path.prefix.map(|(prefix, _)| prefix), previous);
        edges.extend(&path.edges[path.prefix.map_or(0, |(_, len)| len)..]);
        previous = matches!(path.end, PathEnd::Stop(_)).then_some(id);
    }
    edges
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1996), ..ProptestConfig::default() })]

    #[test]
    fn path_ids_are_dense_and_unique(graph in graphs()) {
        prop_assert!(graph.is_well_formed());
        let numbering = PathPlan::new(&graph, &plan(&graph, Mode::Path).0.edges, Mode::Path).unwrap();
        let decoded = (0..numbering.path_count()).map(|id| numbering.decode(&graph, PathId(id)));
        let mut decoded: Vec<_> = decoded.map(|path| (path.start, path.edges)).collect();
        decoded.sort();
        prop_assert_eq!(decoded, Vec::from_iter(all_paths(&graph, &numbering)));
    }

    #[test]
    fn marked_paths_decode_to_the_run((graph, choices) in graphs_with_runs()) {
        for run in choices.iter().filter_map(|choices| run(&graph, choices)) {
            prop_assert_eq!(&replay(&graph, Mode::Path, &run), &run.edges);
            prop_assert_eq!(&replay(&graph, Mode::Trace, &run), &run.edges);
        }
    }

    #[test]
    fn spanning_tree_counts_equal_plain_counts((graph, choices) in graphs_with_runs()) {
        let runs: Vec<Run> = choices.iter().filter_map(|choices| run(&graph, choices)).collect();
        let (probes, placement) = plan(&graph, Mode::Branch);
        let mut slots = vec![0; probes.edges.len()];
        runs.iter().flat_map(|run| marks(&graph, &placement, run)).for_each(|slot| slots[slot as usize] += 1);
        let derived = edge_counts(&graph, &Adjacency::new(&graph), probes.edges.into_iter().zip(slots));
        prop_assert_eq!(derived, plain_counts(&graph, &runs));
    }

    #[test]
    fn flags_imply_exactly_the_edges_taken((graph, choices) in graphs_with_runs()) {
        let runs: Vec<Run> = choices.iter().filter_map(|choices| run(&graph, choices)).collect();
        let (probes, placement) = plan(&graph, Mode::Hit);
        let flagged = runs.iter().zip(0..).flat_map(|(run, bit)| {
            marks(&graph, &placement, run).into_iter().map(|slot| probes.edges[slot as usize]).zip(std::iter::repeat(1 << bit))
        });
        let mut taken = IdVec::from(vec![0; graph.edges.len()]);
        for (run, bit) in runs.chunks(1).zip(0..) {
            taken.iter_mut().zip(plain_counts(&graph, run)).for_each(|(runs, count)| *runs |= u64::from(count > 0) << bit);
        }
        prop_assert_eq!(implied_edges(&graph, &Adjacency::new(&graph), flagged), taken);
    }

    #[test]
    fn cuts_bound_an_explosion_and_lose_nothing(choices in prop::collection::vec(any::<Index>(), 100)) {
        let graph = diamonds(100);
        let run = run(&graph, &choices).unwrap();
        prop_assert!(plan(&graph, Mode::Path).0.slot_count(&graph, Mode::Path).unwrap() < 4096);
        prop_assert_eq!(replay(&graph, Mode::Path, &run), run.edges);
    }
}

#[test]
fn a_function_within_the_limit_is_not_cut() {
    let graph = diamonds(12);
    assert_eq!(plan(&graph, Mode::Path).0.slot_count(&graph, Mode::Path), Some(4096));
}

#[test]
fn a_chain_of_diamonds_has_one_counter_and_one_increment_for_each() {
    let graph = diamonds(5);
    assert_eq!(plan(&graph, Mode::Branch).0.edges.len(), 1 + 5);
    let placement = plan(&graph, Mode::Path).1;
    assert_eq!(placement.on_edge.iter().flatten().filter(|action| matches!(action, Action::Add(_))).count(), 4);
}
