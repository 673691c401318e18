//! Measures how near each line is to the decision at which a failing run first leaves the same test's passing one.
//!
//! Only a trace has the order of a run. Without one, the run is taken to go through each function once, in the order of
//! its graph, and to follow each direct call that it made.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_model::{EdgeId, Graph, IdVec, Label, NodeId};

use crate::changes::Comparison;
use crate::{BodyId, Counts, Execution, Location, Program, RunError};

/// The lines that ran only after the departure are further than all that ran before it.
const AFTER: u32 = 1 << 20;
/// One step is so far, which leaves room to order the changed lines of one stretch of straight code.
const STEP: u32 = 1 << 10;

type Node = (BodyId, NodeId);
type Callers = FxHashMap<BodyId, Vec<Node>>;
type EdgeCounts = BTreeMap<BodyId, IdVec<EdgeId, i64>>;

/// The failing run in one image.
struct FailingRun<'a> {
    program: &'a Program,
    counts: EdgeCounts,
}

/// Gives, for each line that the failing run ran in an image, a number that grows with the decisions and calls
/// between it and the departure. `known` is the departure's line, if traces have shown it. Nothing can depart before a `changed` line.
pub fn distances(
    comparison: &Comparison,
    [passing, failing]: [(&Execution, usize); 2],
    changed: &BTreeSet<&Location>,
    known: Option<&Location>,
) -> Result<FxHashMap<Location, u32>, RunError> {
    let (before, program) = (edge_counts(passing)?, &*comparison.new);
    let run = FailingRun { program, counts: edge_counts(failing)? };
    let lines: FxHashMap<BodyId, _> = run.counts.keys().map(|&body| (body, program.line_sites(body))).collect();
    let nodes_of_lines = || {
        let sites = lines.iter().flat_map(|(&body, sites)| sites.iter().map(move |&(line, site)| (body, line, site)));
        sites.filter_map(|(body, line, site)| Some(((body, site.node(&program.function(body).graph)?), line)))
    };
    let ordinals: FxHashMap<(&str, u32), u32> = changed.iter().map(|it| (&*it.file, it.line)).zip(0..).collect();
    let changed: FxHashSet<Node> = nodes_of_lines().filter(|it| ordinals.contains_key(&it.1)).map(|it| it.0).collect();

    let mut departures: FxHashSet<Node> = FxHashSet::default();
    for (&body, old_counts) in &before {
        let Some(alignment) = comparison.alignment(body) else { continue };
        let Some(counts) = run.counts.get(&alignment.counterpart) else { continue };
        let old_count = |&edge: &EdgeId| alignment.new_to_old[edge].map_or(0, |old| old_counts[old]);
        for (node, edges) in program.plan(alignment.counterpart).adjacency.outgoing.iter_enumerated() {
            let differs = edges.len() > 1 && edges.iter().any(|edge| counts[*edge] != old_count(edge));
            let both_came = edges.iter().any(|edge| old_count(edge) > 0) && edges.iter().any(|&edge| counts[edge] > 0);
            departures.extend((differs && both_came).then_some((alignment.counterpart, node)));
        }
    }
    let callers = run.callers();
    let order = run.order(&changed, &callers);
    let is_known = |&&(body, node): &&Node| {
        let edge = program.plan(body).adjacency.outgoing[node].first();
        known.is_some() && edge.map(|&edge| program.edge_location(body, edge)).as_ref() == known
    };
    let after_change = order.iter().skip_while(|node| !changed.is_empty() && !changed.contains(node));
    let mut candidates = order.iter().filter(is_known).chain(after_change).chain(&order);
    let Some(&departure) = candidates.find(|it| departures.contains(it)) else { return Ok(FxHashMap::default()) };

    let mut of_node = run.steps_back(departure, &callers);
    let mut steps = AFTER;
    for &(body, node) in order.iter().skip_while(|&&node| node != departure) {
        of_node.entry((body, node)).or_insert(steps);
        steps +=
            u32::from(program.plan(body).adjacency.outgoing[node].iter().any(|&edge| is_step(program, body, edge)));
    }
    let mut of_line: FxHashMap<Location, u32> = FxHashMap::default();
    for (&steps, (file, line)) in nodes_of_lines().filter_map(|(node, line)| Some((of_node.get(&node)?, line))) {
        let within = |&ordinal: &u32| if steps < AFTER { STEP - 1 - ordinal % STEP } else { ordinal % STEP };
        let distance = steps.saturating_mul(STEP).saturating_add(ordinals.get(&(file, line)).map_or(0, within));
        let least = of_line.entry(Location { file: file.into(), line }).or_insert(distance);
        *least = distance.min(*least);
    }
    Ok(of_line)
}

fn edge_counts((execution, image): (&Execution, usize)) -> Result<EdgeCounts, RunError> {
    let marks = execution.marks(image, None)?;
    Ok(marks.iter().map(|(&body, marks)| (body, Counts::new(&execution.programs[image], body, marks).edges)).collect())
}

/// Whether an edge starts another stretch of straight code.
fn is_step(program: &Program, body: BodyId, edge: EdgeId) -> bool {
    !matches!(program.label(body, edge), Label::Jump | Label::Return | Label::Unwind)
}

impl FailingRun<'_> {
    /// Lists the nodes of a body that ran, each after those that lead to it.
    fn nodes(&self, body: BodyId) -> impl DoubleEndedIterator<Item = Node> {
        let (adjacency, counts) = (&self.program.plan(body).adjacency, &self.counts[&body]);
        let ran =
            move |&&node: &&NodeId| node == Graph::ENTRY || adjacency.incoming[node].iter().any(|&it| counts[it] > 0);
        adjacency.order.iter().filter(ran).map(move |&node| (body, node))
    }

    /// Lists the bodies that a node names and that ran.
    fn callees(&self, (body, node): Node) -> Vec<BodyId> {
        let Self { program, counts } = self;
        let named = program.referents(program.bodies[body].module, &program.function(body).nodes[node]);
        named
            .flat_map(|entity| &program.entities[entity].bodies)
            .copied()
            .filter(|it| counts.contains_key(it))
            .collect()
    }

    fn callers(&self) -> Callers {
        let mut callers = Callers::default();
        for node in self.counts.keys().flat_map(|&body| self.nodes(body)) {
            self.callees(node).into_iter().for_each(|callee| callers.entry(callee).or_default().push(node));
        }
        callers
    }

    /// Lists all nodes that ran, each after its callees. Of the functions that are only called through pointers, those
    /// that lead to a `changed` node come first.
    fn order(&self, changed: &FxHashSet<Node>, callers: &Callers) -> Vec<Node> {
        let (mut above, mut pending) = (BTreeSet::new(), Vec::from_iter(changed.iter().map(|node| node.0)));
        while let Some(body) = pending.pop() {
            pending.extend(callers.get(&body).filter(|_| !above.contains(&body)).into_iter().flatten().map(|it| it.0));
            above.insert(body);
        }
        let mut roots = Vec::from_iter(self.counts.keys().copied());
        roots.sort_by_key(|body| (callers.contains_key(body), !above.contains(body)));
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending: Vec<Result<Node, BodyId>> = roots.into_iter().rev().map(Err).collect();
        while let Some(next) = pending.pop() {
            match next {
                Ok(node) => order.push(node),
                Err(body) if seen.insert(body) => {
                    let with_callees =
                        |node| [Ok(node)].into_iter().chain(self.callees(node).into_iter().rev().map(Err));
                    pending.extend(self.nodes(body).rev().flat_map(with_callees));
                }
                Err(_) => {}
            }
        }
        order
    }

    /// Walks back from a node along the edges that were taken, into callees and out to callers.
    fn steps_back(&self, start: Node, callers: &Callers) -> FxHashMap<Node, u32> {
        let (mut found, mut pending) = (FxHashMap::default(), VecDeque::from([(start, 0)]));
        while let Some(((body, node), steps)) = pending.pop_front() {
            if found.contains_key(&(body, node)) {
                continue;
            }
            found.insert((body, node), steps);
            let incoming = self.program.plan(body).adjacency.incoming[node].iter();
            for &edge in incoming.filter(|&&edge| self.counts[&body][edge] > 0) {
                let source = (body, self.program.function(body).graph.edges[edge].from);
                match is_step(self.program, body, edge) {
                    true => pending.push_back((source, steps + 1)),
                    false => pending.push_front((source, steps)),
                }
            }
            let nodes_of_callees = self.callees((body, node)).into_iter().flat_map(|callee| self.nodes(callee));
            let exits = nodes_of_callees.filter(|&(callee, last)| self.program.plan(callee).adjacency.is_exit(last));
            let calls = callers.get(&body).filter(|_| node == Graph::ENTRY).into_iter().flatten().copied();
            pending.extend(exits.chain(calls).map(|next| (next, steps + 1)));
        }
        found
    }
}
