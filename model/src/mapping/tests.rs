//! Checks the random flow against real runs, and sites against small functions as clang emits them.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::flow::RandomFlow;
use super::*;
use crate::{Adjacency, Edge, Flow, Label};

fn graph_of(nodes: usize, edges: impl IntoIterator<Item = (usize, usize, Label)>) -> Graph {
    let edges = [(0, 1, Label::Entry)].into_iter().chain(edges);
    Graph {
        nodes: vec![Flow::Passes; nodes + 1].into(),
        edges: edges.map(|(from, to, label)| Edge { from: from.into(), to: to.into(), label }).collect(),
    }
}

fn facts_of(graph: &Graph) -> FunctionFacts<'_> {
    let adjacency = Adjacency::new(graph);
    let nodes = graph.nodes.keys().map(|node| NodeFacts { returns: adjacency.is_exit(node), ..NodeFacts::default() });
    FunctionFacts { graph, nodes: nodes.collect(), is_rust: false }
}

/// A chain of nodes, so that every run can end, with random edges added.
fn graphs() -> impl Strategy<Value = Graph> {
    (2..7_usize, prop::collection::vec(any::<(Index, Index)>(), 0..5)).prop_map(|(nodes, extra)| {
        let extra = extra.into_iter().map(|(from, to)| (1 + from.index(nodes - 1), 1 + to.index(nodes)));
        let links = (1..nodes).map(|node| (node, node + 1)).chain(extra);
        graph_of(nodes, links.zip(0..).map(|((from, to), case)| (from, to, Label::Case(case))))
    })
}

/// Counts the edges of every whole run that takes none more than twice.
fn all_runs(graph: &Graph) -> Vec<Vec<u8>> {
    let (adjacency, mut runs) = (Adjacency::new(graph), Vec::new());
    let (mut pending, mut seen) = (vec![(Graph::ENTRY, vec![0; graph.edges.len()])], std::collections::HashSet::new());
    while let Some((node, counts)) = pending.pop() {
        for &edge in adjacency.outgoing[node].iter().filter(|&&edge| counts[usize::from(edge)] < 2) {
            let mut next = (graph.edges[edge].to, counts.clone());
            next.1[usize::from(edge)] += 1;
            pending.extend(seen.insert(next.clone()).then_some(next));
        }
        runs.extend(adjacency.is_exit(node).then_some(counts));
    }
    runs
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn two_sums_of_edges_have_one_value_just_if_every_run_counts_them_alike(graph in graphs()) {
        let (flow, runs) = (RandomFlow::new(&facts_of(&graph), &Adjacency::new(&graph), &[]), all_runs(&graph));
        let (mut by_value, mut by_counts) = (BTreeMap::new(), BTreeMap::new());
        for (one, other) in graph.edges.keys().flat_map(|one| graph.edges.keys().map(move |other| (one, other))) {
            let value = (flow.edges[one] + flow.edges[other]).any;
            let counts = Vec::from_iter(runs.iter().map(|run| run[usize::from(one)] + run[usize::from(other)]));
            prop_assert_eq!(&*by_value.entry(value).or_insert(counts.clone()), &counts);
            prop_assert_eq!(*by_counts.entry(counts).or_insert(value), value);
        }
    }
}

#[test]
fn a_jump_through_shared_destructors_keeps_its_count() {
    // Nodes 2 and 3 say where to go on from node 4.
    let edges = [(1, 2, Label::True), (1, 3, Label::False), (2, 4, Label::Jump), (3, 4, Label::Jump)];
    let graph = graph_of(6, edges.into_iter().chain([(4, 5, Label::Case(1)), (4, 6, Label::Default)]));
    let mut facts = facts_of(&graph);
    (facts.nodes[NodeId(2)].sets, facts.nodes[NodeId(3)].sets) = (Some((0, 1)), Some((0, 0)));
    facts.nodes[NodeId(4)].switches_on = Some(0);
    let nodes = RandomFlow::new(&facts, &Adjacency::new(&graph), &[]).nodes.raw;
    assert_eq!((nodes[2], nodes[3]), (nodes[5], nodes[6]));
    assert_ne!(nodes[2], nodes[3]);
}

#[test]
fn each_line_after_a_call_that_may_leave_gets_a_site_of_its_own() {
    let text = SourceText::new("a.c", "void f() {\n  a(1,\n    2);\n  // b\n  b();\n  c();\n}\n".into());
    let graph = graph_of(1, []);
    let mut facts = facts_of(&graph);
    let points = [(2, 0), (5, 1), (6, 2), (7, 3)].map(|(line, calls)| (Point { line, column: 3 }, calls));
    facts.nodes[NodeId(1)] = NodeFacts {
        counters: vec![0],
        points: points.into(),
        leaving_calls: vec![0, 2],
        returns: true,
        ..NodeFacts::default()
    };
    let (start, end) = (Point { line: 1, column: 10 }, Point { line: 7, column: 2 });
    let body = FrontEndRegion { start, end, kind: RegionKind::Code, count: Counter::Physical(0) };
    let function = FrontEndFunction { parts: vec![(FileId(0), vec![body])], expressions: Vec::new() };
    let mapped =
        map_function((FunctionCode::Emitted(SymbolId(0)), &function), Some(&facts), &vec![text].into()).unwrap();

    let call = Call { node: NodeId(1), index: 0 };
    let (before, after) = (Site::Start(NodeId(1)), Site::After(call));
    assert_eq!(mapped.parts[0].lines, [(1, before), (2, before), (3, before), (5, after), (6, after), (7, after)]);
    // A probe after the last call would only tell of the brace, and would spoil a tail call.
    assert_eq!(mapped.probed_calls, [call]);
}
