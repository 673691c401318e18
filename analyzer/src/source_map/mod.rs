//! Where the edges of an [`EdgeIndex`] are in the source of one version.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use spectrace_model::run::Digest;
use spectrace_model::{Graph, IdVec, Label, NodeId, id_type};

use crate::edge_index::{EdgeIndex, IndexedEdge, IndexedEdgeId, Spectrum};
use crate::run_masks::RunMask;
use crate::{BodyId, Location, Place, Program};

id_type!(
    /// A line that has code.
    LineId
);

id_type!(
    /// A block, in all the functions of one [`SourceMap`].
    BlockId
);
id_type!(
    /// What one function has on one line.
    PieceId
);

/// The lines of one version, and the edges that run each.
pub struct SourceMap {
    /// `None` for an edge that this version lacks.
    pub(crate) edges: IdVec<IndexedEdgeId, Option<MappedEdge>>,
    /// Each with the first function that has code there.
    pub lines: IdVec<LineId, (Arc<Location>, Arc<str>)>,
    line_ids: FxHashMap<Location, LineId>,
    /// The block that each edge leads to. These three are flat, since every test of a report goes through them.
    targets: IdVec<IndexedEdgeId, Option<BlockId>>,
    blocks: IdVec<BlockId, Vec<PieceId>>,
    pieces: IdVec<PieceId, LineId>,
}

/// An indexed edge, as this version has it.
#[derive(Clone)]
pub(crate) struct MappedEdge {
    pub indexed: IndexedEdge,
    /// The lines of the block that it leads to.
    pub lines: Vec<LineId>,
    /// The jump that ends that block, if one does.
    pub next: Option<IndexedEdgeId>,
    /// The block that it leaves, as its function's entry and its number there.
    pub source: (IndexedEdgeId, NodeId),
    /// The instructions that it adds to a path: those of the block that it leaves, and those that it adds as the last.
    pub sizes: (u64, u64),
    pub is_compiler_generated: bool,
}

impl SourceMap {
    pub fn new(edge_index: &EdgeIndex) -> Self {
        let (edges, targets) =
            (IdVec::from(vec![None; edge_index.edges.len()]), IdVec::from(vec![None; edge_index.edges.len()]));
        let (lines, line_ids, blocks, pieces) = Default::default();
        Self { edges, lines, line_ids, targets, blocks, pieces }
    }

    /// Maps the edges of one build, which must be in the index.
    pub fn add(&mut self, edge_index: &EdgeIndex, build: Digest, program: &Program) {
        for body in program.bodies.keys().filter(|&body| !program.is_never_called(body)) {
            let (graph, ids) = (&program.function(body).graph, edge_index.ids_of(build, body));
            let function: Arc<str> = program.name(body).into();
            let jumps = graph.edges.iter_enumerated().filter(|(_, edge)| edge.label == Label::Jump);
            let jumps: FxHashMap<NodeId, IndexedEdgeId> = jumps.map(|(id, edge)| (edge.from, ids[id])).collect();
            let (mut blocks, mut pieces) = (FxHashMap::default(), FxHashMap::default());
            for (id, edge) in graph.edges.iter_enumerated() {
                if self.edges[ids[id]].is_none() {
                    let nodes = (id == Graph::ENTRY_EDGE).then_some(Graph::ENTRY).into_iter().chain([edge.to]);
                    let lines: Vec<LineId> =
                        nodes.flat_map(|node| self.lines_of(program, body, node, &function)).collect();
                    let location = program.edge_location(body, id);
                    let indexed = IndexedEdge {
                        name: edge_index.edges[ids[id]].name,
                        place: Place {
                            function: function.clone(),
                            location,
                            label: edge_index.edges[ids[id]].place.label,
                        },
                    };
                    let piece =
                        |&line: &LineId| *pieces.entry(line).or_insert_with(|| self.pieces.push_and_get_key(line));
                    let block = blocks
                        .entry(edge.to)
                        .or_insert_with(|| self.blocks.push_and_get_key(lines.iter().map(piece).collect()));
                    self.targets[ids[id]] = Some(*block);
                    let next = jumps.get(&edge.to).copied();
                    let last_size = if program.ends_before_target(body, id) { 0 } else { program.size(body, edge.to) };
                    let (source, sizes) =
                        ((ids[Graph::ENTRY_EDGE], edge.from), (program.size(body, edge.from), last_size));
                    self.edges[ids[id]] = Some(MappedEdge {
                        indexed,
                        lines,
                        next,
                        source,
                        sizes,
                        is_compiler_generated: program.is_compiler_generated(body, id),
                    });
                }
            }
        }
    }

    /// Lists the lines that ran, in order. A line counts as its busiest block, summed over the functions that have code
    /// there.
    pub fn line_counts(&self, spectrum: &Spectrum) -> Vec<(LineId, i64)> {
        let (mut blocks, mut pieces) =
            (IdVec::from(vec![0_i64; self.blocks.len()]), IdVec::from(vec![0; self.pieces.len()]));
        for (block, count) in spectrum.edges.iter().filter_map(|&(id, count)| Some((self.target(id)?, count))) {
            blocks[block] = blocks[block].saturating_add(count);
        }
        for (block, &count) in blocks.iter_enumerated().filter(|(_, count)| **count > 0) {
            self.blocks[block].iter().for_each(|&piece| pieces[piece] = count.max(pieces[piece]));
        }
        let mut lines = IdVec::from(vec![0_i64; self.lines.len()]);
        for (line, &count) in
            pieces.iter_enumerated().filter(|(_, count)| **count > 0).map(|(piece, count)| (self.pieces[piece], count))
        {
            lines[line] = lines[line].saturating_add(count);
        }
        lines.iter_enumerated().filter(|(_, count)| **count > 0).map(|(line, &count)| (line, count)).collect()
    }

    /// Gives the runs that ran each line, from those that took each edge.
    pub fn runs_of_lines(&self, edges: &IdVec<IndexedEdgeId, RunMask>) -> IdVec<LineId, RunMask> {
        let mut lines = IdVec::from(vec![0; self.lines.len()]);
        for (edge, &runs) in edges.iter_enumerated().filter(|(_, runs)| **runs != 0) {
            let pieces = self.target(edge).into_iter().flat_map(|block| &self.blocks[block]);
            pieces.for_each(|&piece| lines[self.pieces[piece]] |= runs);
        }
        lines
    }

    /// Whether this version has the edge.
    pub fn has(&self, id: IndexedEdgeId) -> bool {
        self.target(id).is_some()
    }

    fn target(&self, id: IndexedEdgeId) -> Option<BlockId> {
        *self.targets.get(id)?
    }

    pub(crate) fn get(&self, id: IndexedEdgeId) -> Option<&MappedEdge> {
        self.edges.get(id)?.as_ref()
    }

    fn lines_of(&mut self, program: &Program, body: BodyId, node: NodeId, function: &Arc<str>) -> Vec<LineId> {
        let spans = program.function(body).nodes[node].spans.iter().filter(|span| span.position.line > 0);
        let number = |location: Location| {
            let add = |location: &Location| self.lines.push_and_get_key((Arc::new(location.clone()), function.clone()));
            *self.line_ids.entry(location).or_insert_with_key(add)
        };
        spans.map(|span| program.locate(body, span.position)).map(number).collect()
    }
}
