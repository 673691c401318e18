//! DejaVu (Rothermel and Harrold, 1997): walks two graphs together, and stops wherever their code first differs.
//!
//! A run of the old graph that takes none of those edges is, step for step, a run of the new one.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use spectrace_model::{Code, EdgeId, Graph, IdVec, Label, LocalId, NodeId};

use super::side::Side;

/// The result of walking two versions of a function together.
pub struct LockstepWalk<'a> {
    /// The nodes that were found equal, in the order of the walk.
    pub pairs: Vec<(NodeId, NodeId)>,
    pub divergences: Vec<DangerousEdge<'a>>,
}

/// An edge after which the two versions run different code.
pub struct DangerousEdge<'a> {
    /// The edge, in the old graph.
    pub edge: EdgeId,
    /// The node that the new version goes to, or stops at if it has no such edge.
    pub new_node: NodeId,
    pub mismatch: Option<Mismatch<'a>>,
}

/// Two pieces of code that were expected to be equal.
pub struct Mismatch<'a> {
    pub old: &'a Code,
    pub new: &'a Code,
    /// The index of the first local that cannot be matched, if all else is equal.
    pub local: Option<usize>,
}

/// Whether two bodies are equal without any renumbering. Most functions pass this quick test.
pub fn is_identical(old: Side, new: Side) -> bool {
    let (before, after) = (old.function, new.function);
    before.graph.edges == after.graph.edges
        && before.moves.iter().map(|(edge, _)| edge).eq(after.moves.iter().map(|(edge, _)| edge))
        && before.codes().zip(after.codes()).all(|(one, other)| {
            one.shape == other.shape && one.locals == other.locals && old.references(one).eq(new.references(other))
        })
}

/// Walks both graphs from their entries, and finds every dangerous edge.
pub fn walk<'a>(old: Side<'a>, new: Side<'a>) -> LockstepWalk<'a> {
    let mut walker = Walker {
        old,
        new,
        old_to_new: IdVec::from(vec![None; old.function.local_count as usize]),
        new_to_old: IdVec::from(vec![None; new.function.local_count as usize]),
        recent: Vec::new(),
    };
    let start = (Graph::ENTRY, Graph::ENTRY);
    if let Err(mismatch) = walker.match_nodes(start) {
        let divergence = DangerousEdge { edge: Graph::ENTRY_EDGE, new_node: Graph::ENTRY, mismatch: Some(mismatch) };
        return LockstepWalk { pairs: Vec::new(), divergences: vec![divergence] };
    }
    let mut walk = LockstepWalk { pairs: vec![start], divergences: Vec::new() };
    let mut seen = FxHashSet::from_iter([start]);
    let mut pending = VecDeque::from([start]);
    while let Some(sources) = pending.pop_front() {
        for (edge, new_edge) in paired_edges(old, new, sources) {
            let Some(new_edge) = new_edge else {
                walk.divergences.push(DangerousEdge { edge, new_node: sources.1, mismatch: None });
                continue;
            };
            let targets = (old.function.graph.edges[edge].to, new.function.graph.edges[new_edge].to);
            let is_new = !seen.contains(&targets);
            match walker.follow((edge, new_edge), is_new.then_some(targets)) {
                Err(mismatch) => {
                    walk.divergences.push(DangerousEdge { edge, new_node: targets.1, mismatch: Some(mismatch) })
                }
                Ok(()) if is_new => {
                    seen.insert(targets);
                    walk.pairs.push(targets);
                    pending.push_back(targets);
                }
                Ok(()) => {}
            }
        }
    }
    walk
}

/// Pairs each old edge with the new ones that a run can take in its place. A `case` that one version lacks is its
/// `default`.
fn paired_edges(old: Side, new: Side, sources: (NodeId, NodeId)) -> Vec<(EdgeId, Option<EdgeId>)> {
    let labelled = |side: Side, node: NodeId| {
        let outgoing = &side.program.plan(side.body).adjacency.outgoing[node];
        let mut edges: Vec<_> = outgoing.iter().map(|&edge| (side.function.graph.edges[edge].label, edge)).collect();
        edges.sort_unstable();
        edges
    };
    let find =
        |edges: &[(Label, EdgeId)], label| Some(edges[edges.binary_search_by_key(&label, |edge| edge.0).ok()?].1);
    let taken_for = |edges: &[(Label, EdgeId)], label| match label {
        Label::Case(_) => find(edges, label).or(find(edges, Label::Default)),
        _ => find(edges, label),
    };
    let (before, after) = (labelled(old, sources.0), labelled(new, sources.1));
    let kept = before.iter().map(|&(label, edge)| (edge, taken_for(&after, label)));
    let added = after.iter().filter(|(label, _)| find(&before, *label).is_none());
    kept.chain(added.filter_map(|&(label, edge)| Some((taken_for(&before, label)?, Some(edge))))).collect()
}

/// Holds the one-to-one matching of the locals.
struct Walker<'a> {
    old: Side<'a>,
    new: Side<'a>,
    old_to_new: IdVec<LocalId, Option<LocalId>>,
    new_to_old: IdVec<LocalId, Option<LocalId>>,
    /// What the current step has matched, to be undone if it fails.
    recent: Vec<(LocalId, LocalId)>,
}

impl<'a> Walker<'a> {
    fn follow(&mut self, edges: (EdgeId, EdgeId), targets: Option<(NodeId, NodeId)>) -> Result<(), Mismatch<'a>> {
        self.recent.clear();
        let mut result = targets.map_or(Ok(()), |targets| self.match_nodes(targets));
        // Equal nodes have equally many `phi`s, so that both edges have moves or neither has.
        if let (Ok(()), Some(old), Some(new)) =
            (&result, self.old.function.moves_of(edges.0), self.new.function.moves_of(edges.1))
        {
            result = self.match_code(old, new);
        }
        if result.is_err() {
            for (old, new) in self.recent.drain(..) {
                (self.old_to_new[old], self.new_to_old[new]) = (None, None);
            }
        }
        result
    }

    fn match_nodes(&mut self, nodes: (NodeId, NodeId)) -> Result<(), Mismatch<'a>> {
        let (old, new) = (&self.old.function.nodes[nodes.0], &self.new.function.nodes[nodes.1]);
        self.match_code(old, new)?;
        // Running either node again gives its users new values, so it can stand for only one of the other's.
        if (old.exports || new.exports) && !self.bind(LocalId(nodes.0.0), LocalId(nodes.1.0)) {
            return Err(Mismatch { old, new, local: None });
        }
        Ok(())
    }

    fn match_code(&mut self, old: &'a Code, new: &'a Code) -> Result<(), Mismatch<'a>> {
        if old.shape != new.shape || !self.old.references(old).eq(self.new.references(new)) {
            return Err(Mismatch { old, new, local: None });
        }
        match old.locals.iter().zip(&new.locals).position(|(&one, &other)| !self.bind(one, other)) {
            None => Ok(()),
            local => Err(Mismatch { old, new, local }),
        }
    }

    fn bind(&mut self, old: LocalId, new: LocalId) -> bool {
        if self.old_to_new[old].is_none() && self.new_to_old[new].is_none() {
            (self.old_to_new[old], self.new_to_old[new]) = (Some(new), Some(old));
            self.recent.push((old, new));
        }
        self.old_to_new[old] == Some(new)
    }
}
