//! Numbers the edges of many builds together, so that an edge keeps its number for as long as it can be aligned.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use spectrace_model::run::Digest;
use spectrace_model::{EdgeId, Fingerprint, Fingerprinter, Graph, IdVec, Label, id_type};

use crate::changes::Comparison;
use crate::{BodyId, Counts, Execution, Place, Program, RunError};

id_type!(
    /// An edge, in all the builds of one [`EdgeIndex`].
    IndexedEdgeId
);

/// An edge, as the first build that had it describes it.
#[derive(Clone, Debug)]
pub struct IndexedEdge {
    /// Unlike its id, this is the same in two copies of an index that have grown apart.
    pub name: Fingerprint,
    pub place: Place<Label>,
}

type IndexedEdges = Arc<IdVec<EdgeId, IndexedEdgeId>>;

/// The edges of many builds, under ids that aligned edges share.
#[derive(Clone, Default)]
pub struct EdgeIndex {
    pub edges: IdVec<IndexedEdgeId, IndexedEdge>,
    builds: FxHashMap<Digest, Arc<IdVec<BodyId, IndexedEdges>>>,
    /// Lets the copies of a function share their ids, in all the modules and binaries of one version.
    functions: FxHashMap<(Fingerprint, Fingerprint), IndexedEdges>,
}

/// The edges and paths that one run took, with their counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Spectrum {
    /// In order, with counts above 0.
    pub edges: Vec<(IndexedEdgeId, i64)>,
    pub paths: Vec<(Box<[IndexedEdgeId]>, i64)>,
    /// For each function, what a thread that was cut off may have taken since its last probe.
    pub unfinished: Vec<Box<[IndexedEdgeId]>>,
}

impl Spectrum {
    pub fn may_have_taken(&self, id: IndexedEdgeId) -> bool {
        self.edges.binary_search_by_key(&id, |&(id, _)| id).is_ok()
            || self.unfinished.iter().any(|ids| ids.contains(&id))
    }
}

impl EdgeIndex {
    pub fn has(&self, build: Digest) -> bool {
        self.builds.contains_key(&build)
    }

    /// Adds a build, whose edges inherit the ids of those that they align with in `parent`. The parent must be in the
    /// index already. Gives its edges that lead to code in which the two differ.
    pub fn add(
        &mut self,
        build: (Digest, Arc<Program>),
        parent: Option<(Digest, Arc<Program>)>,
        version: Fingerprint,
    ) -> Vec<IndexedEdgeId> {
        let ((digest, program), mut dangerous) = (build, Vec::new());
        let mut inherited: FxHashMap<Fingerprint, IdVec<EdgeId, Option<IndexedEdgeId>>> = FxHashMap::default();
        if let Some((parent, old)) = parent {
            let comparison = Comparison::new(old, program.clone());
            dangerous = self.dangerous_edges(parent, &comparison);
            for (body, ids) in self.builds[&parent].iter_enumerated() {
                if let Some(alignment) = comparison.alignment(body) {
                    let inherit = || alignment.new_to_old.iter().map(|edge| Some(ids[(*edge)?])).collect();
                    inherited.entry(identity(&program, alignment.counterpart)).or_insert_with(inherit);
                }
            }
        }
        let number = |body| {
            let identity = identity(&program, body);
            let function: Arc<str> = program.name(body).into();
            let id = |edge: EdgeId| {
                inherited.get(&identity).and_then(|ids| ids[edge]).unwrap_or_else(|| {
                    self.edges.push_and_get_key(IndexedEdge {
                        name: Fingerprint::of_all([version, identity, Fingerprint(edge.0.into())]),
                        place: Place {
                            function: function.clone(),
                            location: program.edge_location(body, edge),
                            label: program.label(body, edge),
                        },
                    })
                })
            };
            let edges = program.function(body).graph.edges.keys();
            self.functions.entry((version, identity)).or_insert_with(|| Arc::new(edges.map(id).collect())).clone()
        };
        let bodies = program.bodies.keys().map(number).collect();
        self.builds.insert(digest, Arc::new(bodies));
        dangerous
    }

    pub(crate) fn ids_of(&self, build: Digest, body: BodyId) -> &IdVec<EdgeId, IndexedEdgeId> {
        &self.builds[&build][body]
    }

    /// Lists the edges of the old build that lead to a change.
    pub fn dangerous_edges(&self, old: Digest, comparison: &Comparison) -> Vec<IndexedEdgeId> {
        let edges = comparison.dangerous.iter().flat_map(|(&body, edges)| edges.iter().map(move |edge| (body, edge.0)));
        edges.map(|(body, edge)| self.ids_of(old, body)[edge]).collect()
    }

    /// Gives a run's spectrum. Its builds must be in the index.
    pub fn spectrum(&self, execution: &Execution) -> Result<Spectrum, RunError> {
        self.spectrum_of(execution, execution.counts()?)
    }

    pub(crate) fn spectrum_of(
        &self,
        execution: &Execution,
        counts: Vec<(usize, BodyId, Counts)>,
    ) -> Result<Spectrum, RunError> {
        let images = &execution.run.images;
        let (mut edges, mut paths) = (Vec::new(), Vec::new());
        for (image, body, counts) in counts {
            let ids = self.ids_of(images[image].model, body);
            edges.extend(
                counts
                    .edges
                    .iter_enumerated()
                    .filter(|(_, count)| **count != 0)
                    .map(|(edge, &count)| (ids[edge], count)),
            );
            paths.extend(
                counts.paths.iter().map(|path| (path.edges.iter().map(|&edge| ids[edge]).collect(), path.count)),
            );
        }
        let mut unfinished = Vec::new();
        for (index, image) in images.iter().enumerate().filter(|(_, image)| image.is_cut_off) {
            for (body, taken) in execution.unfinished(index)?.0.into_iter().filter(|(_, taken)| taken.any()) {
                unfinished
                    .push(taken.iter_ones().map(|edge| self.ids_of(image.model, body)[EdgeId::from(edge)]).collect());
            }
        }
        Ok(Spectrum { edges: summed(edges), paths: summed(paths), unfinished })
    }
}

/// Writes a path as the line and the outcome of each of its branches.
pub fn describe<'a>(path: impl Iterator<Item = &'a IndexedEdge>) -> String {
    crate::spectra::describe(path.map(|edge| (edge.place.location.line, edge.place.label)))
}

/// Hashes a function's name, file and graph. No line is in it, so it holds in a build that is a few edits older.
pub(crate) fn identity(program: &Program, body: BodyId) -> Fingerprint {
    let mut identity = Fingerprinter::default();
    identity.bytes(program.linker_name(body).as_bytes());
    identity.bytes(program.node_location(body, Graph::ENTRY).file.as_bytes());
    for edge in &program.function(body).graph.edges {
        identity.number(edge.from.0.into()).number(edge.to.0.into());
    }
    identity.finish()
}

fn summed<T: Ord>(mut counts: Vec<(T, i64)>) -> Vec<(T, i64)> {
    counts.sort();
    counts.dedup_by(|(element, count), (kept, sum)| {
        if element == kept {
            *sum = sum.saturating_add(*count);
        }
        element == kept
    });
    counts.retain(|&(_, sum)| sum > 0);
    counts
}
