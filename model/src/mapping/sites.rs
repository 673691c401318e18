//! Finds the site for a count of the front end, at one line of the source.
//!
//! The nodes whose count is always that one form a chain, and each runs if the one before it does, unless a call exits
//! or throws. The line then says how far along the chain the site is.

use std::num::Wrapping;

use rustc_hash::FxHashMap;

use super::flow::{FlowValue, RandomFlow};
use super::{Call, FrontEndFunction, FrontEndRegion, FunctionFacts, Point, Site, SourceText};
use crate::{Adjacency, EdgeId, NodeId};

/// A node's place in reverse postorder, and how many of its calls have returned.
type Progress = (usize, u32);

/// Knows the site of each count in one function.
pub struct SiteFinder<'a> {
    pub facts: &'a FunctionFacts<'a>,
    pub adjacency: Adjacency,
    pub flow: RandomFlow,
    pub text: &'a SourceText,
    /// The first node or edge with each value in any flow.
    first_nodes: FxHashMap<Wrapping<u64>, usize>,
    first_edges: FxHashMap<Wrapping<u64>, EdgeId>,
    chains: FxHashMap<Wrapping<u64>, Chain>,
    /// The place of the node of each instruction, in order of its point.
    by_point: Vec<(Point, usize)>,
}

/// The nodes that run equally often if every call returns.
struct Chain {
    first: usize,
    last: usize,
    /// Each line with instructions, in order. It has the earliest instruction from there to the end of its statement, and
    /// the earliest from there on. The two differ for the step of a `for`, which runs after the lines below it.
    lines: Vec<(u32, [Progress; 2])>,
}

/// Names the chain of a value. Code that cannot return has its own chains.
fn chain_key(value: FlowValue) -> Wrapping<u64> {
    if value.returning.0 == 0 { value.any } else { value.returning }
}

impl<'a> SiteFinder<'a> {
    pub fn new(function: &FrontEndFunction, facts: &'a FunctionFacts<'a>, text: &'a SourceText) -> Self {
        let adjacency = Adjacency::new(facts.graph);
        let flow = RandomFlow::new(facts, &adjacency, &function.expressions);
        let (mut first_nodes, mut first_edges, mut chains) =
            (FxHashMap::default(), FxHashMap::default(), FxHashMap::default());
        let mut by_point = Vec::new();
        for (place, &node) in adjacency.order.iter().enumerate().skip(1) {
            let points = facts.nodes[node].points.iter();
            by_point.extend(points.clone().map(|&(point, _)| (point, place)));
            first_nodes.entry(flow.nodes[node].any).or_insert(place);
            for &edge in &adjacency.outgoing[node] {
                first_edges.entry(flow.edges[edge].any).or_insert(edge);
            }
            let chain = chains.entry(chain_key(flow.nodes[node]));
            let chain = chain.or_insert(Chain { first: place, last: place, lines: Vec::new() });
            chain.last = place;
            chain.lines.extend(points.map(|&(point, calls)| (point.line, [(place, calls); 2])));
        }
        for Chain { lines, .. } in chains.values_mut() {
            lines.sort_unstable();
            lines.dedup_by_key(|(line, _)| *line);
            for index in (1..lines.len()).rev() {
                let ((next, later), (line, own)) = (lines[index], &mut lines[index - 1]);
                own[0] = if text.statement_start(next) <= *line { own[0].min(later[0]) } else { own[0] };
                own[1] = own[1].min(later[1]);
            }
        }
        by_point.sort_unstable();
        Self { facts, adjacency, flow, text, first_nodes, first_edges, chains, by_point }
    }

    /// Finds the site at which a region's count holds on a `line` of the function's own text. `in_own_text` says that
    /// the region is not in a macro.
    pub fn of_region(&self, region: &FrontEndRegion, in_own_text: bool, line: u32) -> Option<Site> {
        let opens_block = in_own_text && line == region.start.line && line < region.end.line;
        self.on_line(self.flow.value(region.count), line, opens_block).or_else(|| {
            // The front end's sum is wrong for this graph, so the region's first instruction is a better guide.
            let from = self.by_point.partition_point(|&(point, _)| point < region.start);
            let within = self.by_point[from..].iter().take_while(|&&(point, _)| in_own_text && point < region.end);
            let first = self.adjacency.order[within.map(|&(_, place)| place).min()?];
            self.of_value(self.flow.nodes[first], line)
        })
    }

    pub fn first_node(&self, value: FlowValue) -> Option<NodeId> {
        self.first_nodes.get(&value.any).map(|&place| self.adjacency.order[place])
    }

    /// Finds the site that has a value on a `line`, if any has.
    pub fn of_value(&self, value: FlowValue, line: u32) -> Option<Site> {
        self.on_line(value, line, true)
    }

    /// Does the same. If it `opens_block`, the site is no later than that of any line below.
    fn on_line(&self, value: FlowValue, line: u32, opens_block: bool) -> Option<Site> {
        if value.is_zero() {
            return Some(Site::Never);
        }
        let exact = self.first_nodes.get(&value.any).copied();
        if let (None, Some(&edge)) = (exact, self.first_edges.get(&value.any)) {
            return Some(Site::Edge(edge));
        }
        let chain = self.chains.get(&chain_key(value))?;
        let start = (exact.unwrap_or(chain.first), 0);
        // A line without instructions that starts no statement belongs to the one before it.
        let next = chain.lines.partition_point(|&(other, _)| other <= line);
        let with_code =
            chain.lines[..next].iter().rev().map(|&(line, _)| line).find(|&line| !self.text.only_closes(line));
        let line = self.text.statement_start(line).max(with_code.unwrap_or(0));
        let last = self.adjacency.order[chain.last];
        let is_dead_end = self.adjacency.is_exit(last) && !self.facts.nodes[last].returns;
        Some(match chain.lines.get(chain.lines.partition_point(|&(other, _)| other < line)) {
            Some(&(found, earliest)) => self.site(earliest[usize::from(opens_block || found > line)].max(start)),
            // The compiler has dropped what follows a call that never returns.
            None if is_dead_end && !chain.lines.is_empty() => Site::Never,
            None => self.site(start),
        })
    }

    fn site(&self, (place, calls): Progress) -> Site {
        let node: NodeId = self.adjacency.order[place];
        let leaving = &self.facts.nodes[node].leaving_calls;
        match leaving.partition_point(|&index| index < calls) {
            0 => Site::Start(node),
            // The edges tell whether the last call has returned, so it needs no probe.
            passed if passed == leaving.len() && !self.adjacency.is_exit(node) => Site::End(node),
            passed => Site::After(Call { node, index: leaving[passed - 1] }),
        }
    }
}
