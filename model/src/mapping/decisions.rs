//! Finds the edges that are the outcomes of the source's decisions.

use std::collections::{BTreeMap, BTreeSet};
use std::num::Wrapping;

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::FlowValue;
use super::sites::SiteFinder;
use super::{BranchLabel, Counter, Decision, FrontEndFunction, Point, RegionKind, Site};
use crate::{EdgeId, Graph, Label, NodeId};

/// How many nodes without source may lie between a decision and the code that it leads to.
const MAX_SEARCH: usize = 256;

/// Lists the conditions: the part of each, its start, and its two counts.
fn conditions(function: &FrontEndFunction) -> impl Iterator<Item = (usize, Point, [Counter; 2])> {
    let regions = function.parts.iter().enumerate().flat_map(|(part, (_, all))| all.iter().map(move |it| (part, it)));
    regions.filter_map(|(part, region)| match region.kind {
        RegionKind::Branch(otherwise) => Some((part, region.start, [region.count, otherwise])),
        _ => None,
    })
}

/// Makes a decision from pairs of sites, for true and for false.
fn two_way(part: usize, at: Point, pairs: &[[Site; 2]]) -> Decision {
    let outcomes = pairs.iter().flat_map(|&sites| [BranchLabel::True, BranchLabel::False].into_iter().zip(sites));
    Decision { part: part as u32, at, outcomes: outcomes.collect() }
}

/// Lists the decisions of a function that was never emitted. Only rustc tells of these.
pub fn of_unused(function: &FrontEndFunction) -> Vec<Decision> {
    conditions(function).map(|(part, at, _)| two_way(part, at, &[[Site::Never; 2]])).collect()
}

/// Lists a function's decisions. `uses` has the point at which each of its parts is expanded.
pub fn find(function: &FrontEndFunction, finder: &SiteFinder, uses: &[Point]) -> Vec<Decision> {
    let (choices, mut decisions) = (Choices::new(finder), Vec::new());
    for (part, at, counts) in conditions(function) {
        let values = counts.map(|count| finder.flow.value(count));
        let line = if part == 0 { at.line } else { uses[part].line };
        // clang also lists the conditions that are never evaluated, as in `sizeof`. Their counters are in no node.
        let is_one_sided = !finder.facts.is_rust && values[0].is_zero() != values[1].is_zero();
        if is_one_sided || counts.contains(&Counter::Zero) {
            // A constant has only the one outcome. What rustc has folded differs by the level of optimization.
            let is_constant = counts != [Counter::Zero; 2] && counts.iter().all(|&count| finder.flow.has(count));
            let site = finder.of_value(values[0] + values[1], line).filter(|_| is_constant && !finder.facts.is_rust);
            let outcomes = |site| vec![(BranchLabel::Always, site)];
            decisions.extend(site.map(|site| Decision { part: part as u32, at, outcomes: outcomes(site) }));
            continue;
        }
        let apart = || Some(vec![[finder.of_value(values[0], line)?, finder.of_value(values[1], line)?]]);
        let by_one_side = || choices.by_one_side(counts, values);
        // A Rust pattern can fail at several nodes, and clang's differences can be wrong where a call does not return.
        let sites = choices.by_both_sides(values).map(|pair| vec![pair]).or_else(|| match finder.facts.is_rust {
            true => apart().or_else(by_one_side),
            false => by_one_side().or_else(apart),
        });
        decisions.extend(sites.map(|sites| two_way(part, at, &sites)));
    }
    if finder.facts.is_rust {
        let matches = MatchFinder::new(function, finder).decisions(&decisions);
        decisions.extend(matches);
    }
    decisions
}

/// The edges out of the nodes that choose, by their values.
struct Choices<'a> {
    finder: &'a SiteFinder<'a>,
    by_value: FxHashMap<Wrapping<u64>, EdgeId>,
    /// By the value of the edge and that of the node's other edges.
    by_values: FxHashMap<[Wrapping<u64>; 2], EdgeId>,
}

fn chooses(finder: &SiteFinder, node: NodeId) -> bool {
    matches!(finder.adjacency.outgoing[node][..], [first, _, ..] if finder.facts.graph.edges[first].label != Label::Return)
}

impl<'a> Choices<'a> {
    fn new(finder: &'a SiteFinder) -> Self {
        let (mut by_value, mut by_values) = (FxHashMap::default(), FxHashMap::default());
        for &node in finder.adjacency.order.iter().filter(|&&node| chooses(finder, node)) {
            let edges = &finder.adjacency.outgoing[node];
            let all = edges.iter().fold(FlowValue::default(), |sum, &edge| sum + finder.flow.edges[edge]);
            for (&edge, value) in edges.iter().map(|edge| (edge, finder.flow.edges[*edge])) {
                if !value.is_zero() {
                    by_value.entry(value.any).or_insert(edge);
                    by_values.entry([value.any, (all - value).any]).or_insert(edge);
                }
            }
        }
        Self { finder, by_value, by_values }
    }

    fn by_both_sides(&self, [if_true, if_false]: [FlowValue; 2]) -> Option<[Site; 2]> {
        let find = |one: FlowValue, other: FlowValue| self.by_values.get(&[one.any, other.any]).copied();
        find(if_true, if_false)
            .map(|edge| self.sites(edge, 0))
            .or_else(|| Some(self.sites(find(if_false, if_true)?, 1)))
    }

    /// Goes by the side that has a counter of its own, if either has. A `?:` as a condition has an edge from each arm.
    fn by_one_side(&self, counts: [Counter; 2], values: [FlowValue; 2]) -> Option<Vec<[Site; 2]>> {
        let SiteFinder { facts, adjacency, .. } = self.finder;
        let several = |value: FlowValue| {
            let edges = &adjacency.incoming[self.finder.first_node(value)?];
            let sources: FxHashSet<NodeId> = edges.iter().map(|&edge| facts.graph.edges[edge].from).collect();
            (sources.len() == edges.len() && sources.into_iter().all(|it| chooses(self.finder, it)))
                .then(|| edges.clone())
        };
        let sides = if matches!(counts, [Counter::Physical(_), _]) { [0, 1] } else { [1, 0] };
        sides.into_iter().filter(|&side| !values[side].is_zero()).find_map(|side| {
            let edges =
                self.by_value.get(&values[side].any).map(|&edge| vec![edge]).or_else(|| several(values[side]))?;
            Some(edges.into_iter().map(|edge| self.sites(edge, side)).collect())
        })
    }

    /// Gives the sites for true and for false, of which the edge is the one at `side`.
    fn sites(&self, edge: EdgeId, side: usize) -> [Site; 2] {
        let other = match self.finder.adjacency.outgoing[self.finder.facts.graph.edges[edge].from][..] {
            [one, other] => Site::Edge(if one == edge { other } else { one }),
            _ => Site::Otherwise(edge),
        };
        if side == 0 { [Site::Edge(edge), other] } else { [other, Site::Edge(edge)] }
    }
}

/// Finds the decisions of `match`, `for` and `?`, of which rustc does not tell.
///
/// Such a node's edges lead to different regions of the source. Those of a drop flag meet again before any.
struct MatchFinder<'a> {
    finder: &'a SiteFinder<'a>,
    /// The start and the value of each region, in order.
    regions: Vec<(Point, Wrapping<u64>)>,
    starts: FxHashMap<Wrapping<u64>, Vec<Point>>,
}

impl<'a> MatchFinder<'a> {
    fn new(function: &FrontEndFunction, finder: &'a SiteFinder) -> Self {
        let code = function.parts[0].1.iter().filter(|region| region.kind == RegionKind::Code);
        let mut regions = Vec::from_iter(code.map(|region| (region.start, finder.flow.value(region.count).any)));
        regions.sort_unstable();
        let mut starts: FxHashMap<_, Vec<Point>> = FxHashMap::default();
        regions
            .iter()
            .filter(|it| it.1.0 != 0)
            .for_each(|&(start, value)| starts.entry(value).or_default().push(start));
        Self { finder, regions, starts }
    }

    fn decisions(&self, conditions: &[Decision]) -> Vec<Decision> {
        let SiteFinder { facts, adjacency, flow, text, .. } = self.finder;
        let sites = conditions.iter().flat_map(|condition| &condition.outcomes);
        // An `async` body starts with a choice of where to resume, and so comes to each `.await` from outside the source.
        let mut claimed = self.search(Graph::ENTRY_EDGE).1;
        claimed.extend(sites.filter(|it| matches!(it.1, Site::Edge(_))).filter_map(|it| it.1.node(facts.graph)));
        let lines_with_conditions: FxHashSet<u32> = conditions.iter().map(|condition| condition.at.line).collect();
        let mut outcomes: BTreeMap<Point, Vec<(BranchLabel, Site)>> = BTreeMap::new();
        for node in facts.nodes.keys().filter(|&node| chooses(self.finder, node) && !claimed.contains(&node)) {
            let Some(at) = facts.nodes[node].end else { continue };
            let possible = adjacency.outgoing[node].iter().filter(|&&edge| !flow.edges[edge].is_zero());
            let reached =
                Vec::from_iter(possible.map(|&edge| (edge, self.search(edge).0)).filter(|it| !it.1.is_empty()));
            let arms = reached.iter().filter_map(|(edge, values)| {
                Some((self.arm(at, *values.first().filter(|_| values.len() == 1)?), Site::Edge(*edge)))
            });
            let arms = Vec::from_iter(arms);
            let mark = arms.iter().map(|arm| arm.0).find(|&to| text.from(to).starts_with(b"?"));
            // The rest are a macro's own decisions, and the further steps of a pattern that is a condition.
            let is_in_source = mark.is_some() || !text.is_macro_call(at) && !lines_with_conditions.contains(&at.line);
            let label = |to: Point| match mark {
                Some(mark) if mark == to => BranchLabel::Failure,
                Some(_) => BranchLabel::Success,
                None => BranchLabel::To(to),
            };
            if is_in_source && reached.iter().any(|other| other.1 != reached[0].1) {
                outcomes
                    .entry(mark.unwrap_or(at))
                    .or_default()
                    .extend(arms.into_iter().map(|(to, site)| (label(to), site)));
            }
        }
        let decides = |(_, arms): &(Point, Vec<(BranchLabel, Site)>)| arms.iter().any(|arm| arm.0 != arms[0].0);
        outcomes.into_iter().filter(decides).map(|(at, outcomes)| Decision { part: 0, at, outcomes }).collect()
    }

    /// Gives the values of the first regions that an edge leads to, and the nodes on the way.
    fn search(&self, edge: EdgeId) -> (BTreeSet<Wrapping<u64>>, FxHashSet<NodeId>) {
        let SiteFinder { facts, adjacency, flow, .. } = self.finder;
        let (mut values, mut passed, mut pending) = (BTreeSet::new(), FxHashSet::default(), vec![edge]);
        while let Some(edge) = pending.pop().filter(|_| passed.len() < MAX_SEARCH) {
            let node = facts.graph.edges[edge].to;
            match [flow.edges[edge].any, flow.nodes[node].any].into_iter().find(|it| self.starts.contains_key(it)) {
                Some(value) => _ = values.insert(value),
                None if passed.insert(node) => {
                    pending.extend(adjacency.outgoing[node].iter().filter(|&&next| !flow.edges[next].is_zero()))
                }
                None => {}
            }
        }
        (values, passed)
    }

    /// Finds the first region with a value that follows the expression which is decided `at` a point.
    fn arm(&self, at: Point, value: Wrapping<u64>) -> Point {
        let following = &self.regions[self.regions.partition_point(|&(start, _)| start < at)..];
        let after = following.iter().find(|region| region.1 != following[0].1).map_or(at, |region| region.0);
        let starts = &self.starts[&value];
        starts[starts.partition_point(|&start| start < after).min(starts.len() - 1)]
    }
}
