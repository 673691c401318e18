//! Gives edges names that mean the same in two runs, since their ids do not.

use spectrace_model::{EdgeId, Fingerprint, Fingerprinter, IdVec};

use crate::changes::Comparison;
use crate::program::FailureLines;
use crate::{BodyId, Program};

/// What an edge is known by in a comparison of two runs.
#[derive(Clone, Copy)]
pub struct EdgeName {
    pub name: Fingerprint,
    /// Whether paths end with this edge in the other version.
    pub is_cut: bool,
}

/// The names of one body's edges.
pub type EdgeNames = IdVec<EdgeId, EdgeName>;

/// Names the edges of a body in one of a run's images.
pub type EdgeNamer<'a> = &'a dyn Fn(usize, BodyId) -> EdgeNames;

/// Names a body's edges by their own ids. Edges in different scopes have different names.
pub fn own(program: &Program, body: BodyId, scope: u64) -> EdgeNames {
    let key = program.entities[program.entity_of_body(body)].key;
    let name = |edge: EdgeId| Fingerprinter::default().number(scope).number(key.0).number(edge.0.into()).finish();
    program.function(body).graph.edges.keys().map(|edge| EdgeName { name: name(edge), is_cut: false }).collect()
}

/// Names a body's edges so that each name also covers the code that the edge leads to, and all that this code refers
/// to.
pub fn with_code(program: &Program, body: BodyId) -> EdgeNames {
    let (function, module) = (program.function(body), program.bodies[body].module);
    let of_code = |code: &spectrace_model::Code| {
        let locals = code.locals.iter().map(|local| Fingerprint(local.0.into()));
        Fingerprint::of_all(locals.chain([program.hashes(FailureLines::LeftOut).of_code(program, module, code)]))
    };
    let mut names = own(program, body, 0);
    for (id, edge) in function.graph.edges.iter_enumerated() {
        let codes = [&function.nodes[edge.from], &function.nodes[edge.to]].into_iter().chain(function.moves_of(id));
        names[id].name = Fingerprint::of_all(codes.map(of_code).chain([names[id].name]));
    }
    names
}

/// Names an old body's edges after the new ones that they became.
pub fn of_old(comparison: &Comparison, body: BodyId, scope: u64) -> EdgeNames {
    let mut names = own(&comparison.old, body, !scope);
    if let Some(alignment) = comparison.alignment(body) {
        let new_names = own(&comparison.new, alignment.counterpart, scope);
        for (edge, new_edge) in
            alignment.old_to_new.iter_enumerated().filter_map(|(edge, new_edge)| Some((edge, (*new_edge)?)))
        {
            let is_cut = is_break(&comparison.new, alignment.counterpart, new_edge);
            names[edge] = EdgeName { name: new_names[new_edge].name, is_cut };
        }
    }
    names
}

/// Names a new body's edges, and notes where the old version cuts its paths.
pub fn of_new(comparison: &Comparison, body: BodyId, scope: u64) -> EdgeNames {
    let (old, new) = (&comparison.old, &comparison.new);
    let mut names = own(new, body, scope);
    let old_bodies = comparison.predecessors[new.entity_of_body(body)].map(|entity| &old.entities[entity].bodies);
    let mut alignments = old_bodies.into_iter().flatten().filter_map(|&body| Some((body, comparison.alignment(body)?)));
    let has_this_graph = |copy| new.function(copy).graph.edges == new.function(body).graph.edges;
    if let Some((old_body, alignment)) = alignments.find(|(_, alignment)| has_this_graph(alignment.counterpart)) {
        for (edge, old_edge) in alignment.new_to_old.iter_enumerated() {
            names[edge].is_cut = old_edge.is_some_and(|old_edge| is_break(old, old_body, old_edge));
        }
    }
    names
}

fn is_break(program: &Program, body: BodyId, edge: EdgeId) -> bool {
    program.plan(body).paths.as_ref().is_some_and(|paths| paths.is_break(edge))
}
