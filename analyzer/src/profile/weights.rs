//! Weighs the paths, blocks and branches of one function.

use std::collections::BTreeMap;

use spectrace_model::{Adjacency, EdgeId, Fingerprint, Graph, Label, Mode, NodeId};

use super::{BranchOutcome, Caller, Hotspot, HotspotDetail, ProfileLine, Weight};
use crate::spectra::naming::EdgeNames;
use crate::{BodyId, Counts, Location, Program};

/// The counts of one function, from which its hotspots are made.
pub struct FunctionWeights<'a> {
    pub program: &'a Program,
    pub body: BodyId,
    pub names: EdgeNames,
    pub counts: Counts,
    /// The edges that are outcomes in the source, in order, each with its line and its label.
    pub branches: Vec<(EdgeId, Location, String)>,
}

type Named = (Fingerprint, Hotspot);

impl FunctionWeights<'_> {
    pub fn name(&self) -> Fingerprint {
        self.names[Graph::ENTRY_EDGE].name
    }

    pub fn has_paths(&self) -> bool {
        self.program.mode(self.body) >= Mode::Path
    }

    /// Whether another copy of the function has the same graph and kind of counts, so that the two can be summed.
    pub fn is_like(&self, copy: &FunctionWeights) -> bool {
        self.graph().edges == copy.graph().edges && self.has_paths() == copy.has_paths()
    }

    /// Adds the counts of another copy.
    pub fn absorb(&mut self, copy: FunctionWeights) {
        for (edge, &count) in copy.counts.edges.iter_enumerated() {
            self.counts.edges[edge] = self.counts.edges[edge].saturating_add(count);
        }
        self.counts.paths.extend(copy.counts.paths);
    }

    pub fn function(&self, callers: Vec<Caller>) -> Named {
        let instructions = self.counts.instructions(self.program, self.body);
        let weight = Weight { count: self.runs_of(Graph::ENTRY), instructions };
        (self.name(), self.hotspot(self.start_of(Graph::ENTRY), weight, HotspotDetail::Function { callers }))
    }

    /// Makes a hotspot of each path that ran. In a comparison, paths also end where those of the other version do.
    pub fn paths(&self) -> Vec<Named> {
        let mut parts: BTreeMap<&[EdgeId], i64> = BTreeMap::new();
        for path in &self.counts.paths {
            for part in path.edges.split_inclusive(|&edge| self.names[edge].is_cut) {
                let total = parts.entry(part).or_default();
                *total = total.saturating_add(path.count);
            }
        }
        parts.into_iter().filter(|&(_, count)| count > 0).map(|(edges, count)| self.path(edges, count as u64)).collect()
    }

    fn path(&self, edges: &[EdgeId], count: u64) -> Named {
        let last = edges[edges.len() - 1];
        let end = self.graph().edges[last].to;
        let is_cut = self.names[last].is_cut && !self.adjacency().is_exit(end);
        let end = (!is_cut && !self.program.ends_before_target(self.body, last)).then_some((end, None));
        let steps: Vec<_> = edges.iter().map(|&edge| (self.graph().edges[edge].from, Some(edge))).chain(end).collect();
        let size = steps.iter().map(|&(node, _)| self.size(node)).sum();
        let name = Fingerprint::of_all(edges.iter().map(|&edge| self.names[edge].name));
        let detail = HotspotDetail::Path { lines: self.lines(&steps) };
        (
            name,
            self.hotspot(self.start_of(steps[0].0), Weight { count, instructions: count.saturating_mul(size) }, detail),
        )
    }

    pub fn blocks(&self) -> Vec<Named> {
        let block = |node| {
            let count = self.runs_of(node);
            let weight = Weight { count, instructions: count.saturating_mul(self.size(node)) };
            let detail = HotspotDetail::Block { lines: self.lines(&[(node, None)]) };
            (self.name_of(node), self.hotspot(self.start_of(node), weight, detail))
        };
        self.graph().nodes.keys().filter(|&node| node != Graph::ENTRY && self.runs_of(node) > 0).map(block).collect()
    }

    pub fn branches(&self) -> Vec<Named> {
        let branch = |node| {
            let outgoing: &Vec<EdgeId> = &self.adjacency().outgoing[node];
            let weight = Weight { count: self.total(outgoing), instructions: self.total(outgoing) };
            let taken = outgoing.iter().filter(|&&edge| self.count(edge) > 0).filter_map(|&edge| self.outcome(edge));
            let (locations, outcomes): (Vec<_>, _) = taken.unzip();
            let location = locations.into_iter().next()?;
            Some((self.name_of(node), self.hotspot(location, weight, HotspotDetail::Branch { outcomes })))
        };
        self.graph().nodes.keys().filter(|&node| self.decides(node)).filter_map(branch).collect()
    }

    pub fn runs_of(&self, node: NodeId) -> u64 {
        if node == Graph::ENTRY { self.count(Graph::ENTRY_EDGE) } else { self.total(&self.adjacency().incoming[node]) }
    }

    /// Whether the node is a branch that ran. A call that could have thrown and never did is not worth showing as a
    /// branch.
    fn decides(&self, node: NodeId) -> bool {
        let outgoing: &Vec<EdgeId> = &self.adjacency().outgoing[node];
        let is_choice = |&edge: &EdgeId| self.count(edge) > 0 && self.graph().edges[edge].label != Label::Return;
        outgoing.len() > 1 && outgoing.iter().any(is_choice)
    }

    /// Each step is a node and the edge by which it is left. A line is listed where it is first met.
    fn lines(&self, steps: &[(NodeId, Option<EdgeId>)]) -> Vec<ProfileLine> {
        let mut lines: Vec<ProfileLine> = Vec::new();
        let mut add = |location: Location, outcome: Option<BranchOutcome>| match lines
            .iter_mut()
            .find(|line| line.location == location)
        {
            Some(line) => line.outcomes.extend(outcome),
            None => lines.push(ProfileLine { location, outcomes: Vec::from_iter(outcome) }),
        };
        for &(node, edge) in steps {
            let spans = self.program.function(self.body).nodes[node].spans.iter();
            for span in spans.filter(|span| span.position.line > 0) {
                add(self.program.locate(self.body, span.position), None);
            }
            if let Some((location, outcome)) = edge.filter(|_| self.decides(node)).and_then(|edge| self.outcome(edge)) {
                add(location, Some(outcome));
            }
        }
        lines
    }

    /// Describes an edge, if the source has it as an outcome.
    fn outcome(&self, id: EdgeId) -> Option<(Location, BranchOutcome)> {
        let (_, location, label) = &self.branches[self.branches.binary_search_by_key(&id, |it| it.0).ok()?];
        let (edge, count) = (self.graph().edges[id], self.count(id));
        let bias = count as f64 / self.total(&self.adjacency().outgoing[edge.from]).max(1) as f64;
        Some((location.clone(), BranchOutcome { label: label.clone(), count, bias }))
    }

    /// Names a node by its first outgoing edge, or else its first incoming one. An edge keeps its name if its source
    /// does.
    fn name_of(&self, node: NodeId) -> Fingerprint {
        match self.adjacency().outgoing[node].first() {
            Some(&edge) => self.names[edge].name,
            None => Fingerprint::of_all([self.names[self.adjacency().incoming[node][0]].name]),
        }
    }

    fn hotspot(&self, location: Location, weight: Weight, detail: HotspotDetail) -> Hotspot {
        Hotspot { function: self.program.name(self.body).into(), location, weight, before: None, detail }
    }

    fn start_of(&self, node: NodeId) -> Location {
        self.program.node_location(self.body, node)
    }

    fn size(&self, node: NodeId) -> u64 {
        self.program.size(self.body, node)
    }

    /// What is derived for a thread that was cut off can be below zero.
    fn count(&self, edge: EdgeId) -> u64 {
        self.counts.edges[edge].max(0) as u64
    }

    fn total(&self, edges: &[EdgeId]) -> u64 {
        edges.iter().map(|&edge| self.count(edge)).fold(0, u64::saturating_add)
    }

    fn graph(&self) -> &Graph {
        &self.program.function(self.body).graph
    }

    fn adjacency(&self) -> &Adjacency {
        &self.program.plan(self.body).adjacency
    }
}
