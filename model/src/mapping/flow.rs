//! Finds out which counts are always equal, by sending one random flow through the graph.
//!
//! The flow obeys what a front end assumes: all that enters a node leaves it, no call throws, and each handler is entered
//! from outside. Two sums of counts are equal in every such flow if they are equal in a random one, but for a chance of
//! about one in 2^60. So a value identifies a class of nodes and edges, and any expression can be looked up.

use std::num::Wrapping;
use std::ops::{Add, Sub};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

use super::{Counter, FunctionFacts};
use crate::{Adjacency, EdgeId, Fingerprint, Graph, IdVec, Label, NodeId};

/// How many copies of each node there may be on average, before variables are no longer followed.
const MAX_COPIES: usize = 16;

/// A count in two random flows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FlowValue {
    pub any: Wrapping<u64>,
    /// In a flow whose runs all return. clang does not know of every call that never does.
    pub returning: Wrapping<u64>,
}

/// The value of each node and edge, and of each counter.
pub struct RandomFlow {
    pub nodes: IdVec<NodeId, FlowValue>,
    pub edges: IdVec<EdgeId, FlowValue>,
    counters: FxHashMap<u32, FlowValue>,
    /// The values of each expression's operands.
    operands: Vec<Option<[FlowValue; 2]>>,
}

/// The graph, with a copy of a node for each value that a steering variable can have there.
///
/// clang sends all jumps out of a scope through one block of destructors, and then on by such a variable. Without the
/// copies, the flow would mix them up.
struct ThreadedGraph {
    /// The node of each vertex, in the order of a breadth-first walk.
    vertices: Vec<NodeId>,
    /// The first link to each vertex is the one by which the walk found it. `None` is the outside.
    links: Vec<Link>,
}

struct Link {
    from: Option<usize>,
    to: usize,
    edge: Option<EdgeId>,
}

impl RandomFlow {
    pub fn new(facts: &FunctionFacts, adjacency: &Adjacency, expressions: &[[Counter; 2]]) -> Self {
        let threaded =
            ThreadedGraph::new(facts, adjacency, true).or_else(|| ThreadedGraph::new(facts, adjacency, false));
        let (nodes, edges) = threaded.expect("without copies there is no limit").circulate(facts);
        let mut counters: FxHashMap<u32, FlowValue> = FxHashMap::default();
        for (node, counter) in
            facts.nodes.iter_enumerated().flat_map(|(id, it)| it.counters.iter().map(move |c| (id, c)))
        {
            let sum = counters.entry(*counter).or_default();
            *sum = *sum + nodes[node];
        }
        let mut flow = Self { nodes, edges, counters, operands: vec![None; expressions.len()] };
        // Expressions come in any order, and nest as deeply as a `switch` is long.
        let mut pending = Vec::from_iter((0..expressions.len()).map(|index| (index, false)));
        while let Some((index, is_ready)) = pending.pop() {
            if is_ready {
                flow.operands[index] = Some(expressions[index].map(|operand| flow.value(operand)));
            } else if flow.operands.get(index) == Some(&None) {
                flow.operands[index] = Some(Default::default());
                pending.push((index, true));
                pending.extend(expressions[index].iter().filter_map(|operand| match operand {
                    Counter::Sum(inner) | Counter::Difference(inner) => Some((*inner, false)),
                    _ => None,
                }));
            }
        }
        flow
    }

    /// Says whether a count is anything but a counter that no node increments.
    pub fn has(&self, count: Counter) -> bool {
        !matches!(count, Counter::Physical(counter) if !self.counters.contains_key(&counter))
    }

    /// Evaluates a count. A counter that no node increments was in code that the compiler dropped.
    pub fn value(&self, count: Counter) -> FlowValue {
        let operands = |index: usize| self.operands.get(index).copied().flatten().unwrap_or_default();
        match count {
            Counter::Zero => FlowValue::default(),
            Counter::Physical(counter) => self.counters.get(&counter).copied().unwrap_or_default(),
            Counter::Sum(index) => operands(index)[0] + operands(index)[1],
            Counter::Difference(index) => operands(index)[0] - operands(index)[1],
        }
    }
}

impl ThreadedGraph {
    /// Gives `None` if it `follows_variables`, and that makes too many copies.
    fn new(facts: &FunctionFacts, adjacency: &Adjacency, follows_variables: bool) -> Option<Self> {
        let (graph, is_live) = (facts.graph, nodes_before_switches(facts, adjacency));
        let mut states = vec![(Graph::ENTRY, None)];
        let mut numbers = FxHashMap::from_iter([(states[0], 0)]);
        let mut links = vec![Link { from: None, to: 0, edge: None }];
        let mut vertex = 0;
        while let Some(&(node, before)) = states.get(vertex) {
            let state = facts.nodes[node].sets.filter(|_| follows_variables).or(before);
            let known = state.filter(|&(variable, _)| facts.nodes[node].switches_on == Some(variable));
            let outgoing = &adjacency.outgoing[node];
            let has_label = |label: &Label| outgoing.iter().any(|&edge| graph.edges[edge].label == *label);
            let taken = known.map(|(_, value)| Some(Label::Case(value)).filter(has_label).unwrap_or(Label::Default));
            for &id in outgoing.iter().filter(|&&edge| taken.is_none_or(|label| graph.edges[edge].label == label)) {
                let edge = graph.edges[id];
                let is_chosen = !matches!(edge.label, Label::Entry | Label::Jump | Label::Return);
                if is_chosen && facts.nodes[edge.to].is_impossible {
                    continue;
                }
                let throws = edge.label == Label::Unwind;
                let target = (edge.to, state.filter(|_| is_live[edge.to] && !throws));
                let to = *numbers.entry(target).or_insert(states.len());
                states.extend((to == states.len()).then_some(target));
                links.push(Link { from: (!throws).then_some(vertex), to, edge: (!throws).then_some(id) });
            }
            if states.len() > MAX_COPIES * graph.nodes.len() {
                return None;
            }
            vertex += 1;
        }
        Some(Self { vertices: states.into_iter().map(|(node, _)| node).collect(), links })
    }

    /// Gives each link outside the walk's tree a random value. Those of the tree then follow, from its leaves up.
    fn circulate(&self, facts: &FunctionFacts) -> (IdVec<NodeId, FlowValue>, IdVec<EdgeId, FlowValue>) {
        let mut linked = DiGraph::<(), ()>::with_capacity(self.vertices.len(), self.links.len());
        self.vertices.iter().for_each(|_| _ = linked.add_node(()));
        linked.extend_with_edges(self.links.iter().filter_map(|link| Some((link.from? as u32, link.to as u32))));
        let (mut can_return, mut ends) = (vec![false; self.vertices.len()], Vec::new());
        let mut component_of = vec![usize::MAX; self.vertices.len()];
        // Each component comes after all that it leads to.
        for (number, members) in kosaraju_scc(&linked).into_iter().enumerate() {
            members.iter().for_each(|member| component_of[member.index()] = number);
            let targets = members.iter().flat_map(|&member| linked.neighbors(member)).map(|target| target.index());
            let mut beyond = targets.filter(|&target| component_of[target] != number).peekable();
            let first = members.iter().map(|member| member.index()).min().expect("a component is not empty");
            // Runs end at an exit, and anywhere in an endless loop.
            ends.extend(beyond.peek().is_none().then_some(first));
            let returns = facts.nodes[self.vertices[first]].returns || beyond.any(|target| can_return[target]);
            members.iter().for_each(|member| can_return[member.index()] = returns);
        }

        let mut drawn = 0;
        let mut random = |returns: bool| {
            drawn += 1;
            let [any, returning] = [0, 1].map(|flow| Wrapping(Fingerprint::of(u64::to_le_bytes(2 * drawn + flow)).0));
            FlowValue { any, returning: if returns { returning } else { Wrapping(0) } }
        };
        let mut nodes = IdVec::from(vec![FlowValue::default(); facts.graph.nodes.len()]);
        let mut edges = IdVec::from(vec![FlowValue::default(); facts.graph.edges.len()]);
        // What leaves each vertex, less what enters it.
        let mut deficit = vec![FlowValue::default(); self.vertices.len()];
        ends.into_iter().for_each(|end| deficit[end] = random(can_return[end]));
        let mut send = |link: &Link, value: FlowValue, deficit: &mut [FlowValue]| {
            deficit[link.to] = deficit[link.to] - value;
            nodes[self.vertices[link.to]] = nodes[self.vertices[link.to]] + value;
            link.from.inspect(|&from| deficit[from] = deficit[from] + value);
            link.edge.inspect(|&edge| edges[edge] = edges[edge] + value);
        };
        let mut tree: Vec<&Link> = Vec::new();
        for link in &self.links {
            if link.to == tree.len() { tree.push(link) } else { send(link, random(can_return[link.to]), &mut deficit) }
        }
        tree.into_iter().rev().for_each(|link| send(link, deficit[link.to], &mut deficit));
        (nodes, edges)
    }
}

/// Marks the nodes from which control can come to a `switch` on a steering variable before it sets one.
fn nodes_before_switches(facts: &FunctionFacts, adjacency: &Adjacency) -> IdVec<NodeId, bool> {
    let mut is_live = IdVec::from(vec![false; facts.nodes.len()]);
    let mut pending = Vec::from_iter(facts.nodes.keys().filter(|&node| facts.nodes[node].switches_on.is_some()));
    while let Some(node) = pending.pop() {
        if facts.nodes[node].sets.is_none() && !std::mem::replace(&mut is_live[node], true) {
            pending.extend(adjacency.incoming[node].iter().map(|&edge| facts.graph.edges[edge].from));
        }
    }
    is_live
}

impl FlowValue {
    pub fn is_zero(self) -> bool {
        self.any.0 == 0
    }
}

impl Add for FlowValue {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { any: self.any + other.any, returning: self.returning + other.returning }
    }
}

impl Sub for FlowValue {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { any: self.any - other.any, returning: self.returning - other.returning }
    }
}
