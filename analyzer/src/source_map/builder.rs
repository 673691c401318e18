//! Gathers the functions of several builds into one [`SourceMap`].

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_model::mapping::Site;
use spectrace_model::run::Digest;
use spectrace_model::{EdgeId, Graph, IdVec, Label, NodeId};

use super::function_names;
use super::sums::{BlockId, Blocks, IndexedSite, Term};
use super::{DecisionKey, FunctionId, LineId, MappedEdge, OutcomeId, RegionId, SourceFunction, SourceLine};
use super::{SourceMap, SourceOutcome};
use crate::edge_index::{EdgeIndex, IndexedEdge, IndexedEdgeId};
use crate::{BodyId, Location, Place, Program};

/// Where a map takes its lines and branches from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum LineSource {
    /// The front end's mapping of the source, for each module that has one.
    #[default]
    Mappings,
    /// The lines of the instructions, and the edges of the graphs. The spectra are defined on these.
    LineTables,
}

/// A file, by its place among those that a builder has met.
pub(super) type FileNumber = u32;
/// A function's file, and the line and column of its end. The instances of a template have the same.
pub(super) type FunctionKey = (FileNumber, [u32; 2]);

/// Builds a [`SourceMap`].
pub struct SourceMapBuilder<'a> {
    pub(super) map: SourceMap,
    edge_index: &'a EdgeIndex,
    rename: &'a dyn Fn(&str) -> String,
    /// The number of each file, by every name that it has.
    file_numbers: FxHashMap<String, FileNumber>,
    files: Vec<String>,
    line_ids: FxHashMap<(FileNumber, u32), LineId>,
    outcome_ids: FxHashMap<(LineId, DecisionKey, String), OutcomeId>,
    /// Those at each place, each with its unqualified name. A macro can define several.
    pub(super) function_ids: FxHashMap<FunctionKey, Vec<(String, FunctionId)>>,
    pub(super) region_ids: FxHashMap<(LineId, [u32; 6]), RegionId>,
    /// The file and the linker's name of each function so far. One that has no mapping may be listed as unused elsewhere.
    pub(super) met: FxHashSet<(FileNumber, String)>,
    pieces: u32,
}

/// One copy of a function with probes, as the map numbers it.
pub(super) struct IndexedBody<'a> {
    pub program: &'a Program,
    pub body: BodyId,
    pub name: Arc<str>,
    pub ids: &'a IdVec<EdgeId, IndexedEdgeId>,
    first_block: usize,
}

impl<'a> SourceMapBuilder<'a> {
    /// `rename` gives the one name of a file that may have several.
    pub fn new(edge_index: &'a EdgeIndex, line_source: LineSource, rename: &'a dyn Fn(&str) -> String) -> Self {
        let (edges, ends) = (vec![None; edge_index.edges.len()].into(), vec![None; edge_index.edges.len()].into());
        let (file_numbers, files, line_ids, outcome_ids, function_ids, region_ids, met) = Default::default();
        let map = SourceMap { edges, blocks: Blocks { ends, count: 0 }, line_source, ..SourceMap::default() };
        Self {
            map,
            edge_index,
            rename,
            file_numbers,
            files,
            line_ids,
            outcome_ids,
            function_ids,
            region_ids,
            met,
            pieces: 0,
        }
    }

    /// Adds the functions with code in one build, which must be in the index.
    pub fn add(&mut self, build: Digest, program: &Program) {
        let uses_mappings = self.map.line_source == LineSource::Mappings;
        for body in program.bodies.keys().filter(|&body| !program.is_never_called(body)) {
            let ids = self.edge_index.ids_of(build, body);
            if ids.iter().all(|&id| self.map.has(id)) {
                continue;
            }
            let first_block = self.map.blocks.count;
            self.map.blocks.count += program.function(body).graph.nodes.len();
            let indexed = IndexedBody { program, body, name: program.name(body).into(), ids, first_block };
            match program.mapped(body).filter(|_| uses_mappings) {
                Some((mapping, function)) => self.add_mapped(mapping, function, &program.image.root, Ok(&indexed)),
                None if uses_mappings && !program.needs_line_table(body) => {}
                None => self.add_line_table(&indexed),
            }
            let file = self.file(&program.node_location(body, Graph::ENTRY).file);
            self.met.insert((file, program.linker_name(body).into()));
            self.add_edges(&indexed);
        }
    }

    pub fn finish(mut self) -> SourceMap {
        let SourceMap { line_sums, outcome_sums, function_sums, region_sums, .. } = &mut self.map;
        line_sums.0.sort_unstable();
        line_sums.0.dedup();
        outcome_sums.0.sort_unstable();
        function_sums.0.sort_unstable();
        region_sums.0.sort_unstable();
        self.map
    }

    fn add_edges(&mut self, indexed: &IndexedBody) {
        let IndexedBody { program, body, ids, .. } = *indexed;
        let graph = &program.function(body).graph;
        let jumps = graph.edges.iter_enumerated().filter(|(_, edge)| edge.label == Label::Jump);
        let jumps: FxHashMap<NodeId, IndexedEdgeId> = jumps.map(|(id, edge)| (edge.from, ids[id])).collect();
        for (id, edge) in graph.edges.iter_enumerated() {
            if self.map.has(ids[id]) {
                continue;
            }
            let mut lines = Vec::new();
            for location in indexed.lines_entered_by(id) {
                let file = self.file(&location.file);
                lines.extend(self.line_ids.get(&(file, location.line)));
            }
            let (known, mut location) = (&self.edge_index.edges[ids[id]], program.edge_location(body, id));
            let file = self.file(&location.file);
            location.file.clone_from(&self.files[file as usize]);
            let place = Place { function: indexed.name.clone(), location, label: known.place.label };
            let last_size = if program.ends_before_target(body, id) { 0 } else { program.size(body, edge.to) };
            self.map.blocks.ends[ids[id]] = Some([edge.from, edge.to].map(|node| indexed.block(node)));
            self.map.edges[ids[id]] = Some(MappedEdge {
                indexed: IndexedEdge { name: known.name, place },
                lines,
                next: jumps.get(&edge.to).copied(),
                sizes: (program.size(body, edge.from), last_size),
            });
        }
    }

    /// Numbers a file, whose path is from the root if it is under it.
    pub(super) fn file(&mut self, path: &str) -> FileNumber {
        if let Some(&known) = self.file_numbers.get(path) {
            return known;
        }
        let name = (self.rename)(path);
        let number = *self.file_numbers.entry(name.clone()).or_insert(self.files.len() as FileNumber);
        self.files.extend((number as usize == self.files.len()).then_some(name));
        *self.file_numbers.entry(path.into()).or_insert(number)
    }

    pub(super) fn line(&mut self, (file, line): (FileNumber, u32), function: &Arc<str>) -> LineId {
        *self.line_ids.entry((file, line)).or_insert_with(|| {
            let location = Location { file: self.files[file as usize].clone(), line }.into();
            self.map.lines.push_and_get_key(SourceLine { location, function: function.clone() })
        })
    }

    /// Finds the function of which the linker's `symbol` is an instance.
    pub(super) fn known_function(&self, key: FunctionKey, symbol: &str) -> Option<FunctionId> {
        let (known, own) = (self.function_ids.get(&key)?, function_names::unqualified(symbol));
        known.iter().find(|(name, _)| *name == own).map(|&(_, id)| id)
    }

    /// Adds a function, or one more instance of it.
    pub(super) fn function(&mut self, key: FunctionKey, symbol: &str, name: &Arc<str>) -> FunctionId {
        let Some(id) = self.known_function(key, symbol) else {
            let id = self.map.functions.push_and_get_key(SourceFunction { name: name.clone(), lines: Vec::new() });
            self.function_ids.entry(key).or_default().push((function_names::unqualified(symbol), id));
            return id;
        };
        if self.map.functions[id].name != *name {
            self.map.functions[id].name = function_names::of_all_instances(symbol).into();
        }
        id
    }

    /// Adds lines to those of a function's own text, which stay in order.
    pub(super) fn add_own_lines(&mut self, function: FunctionId, lines: impl Iterator<Item = LineId>) {
        let own = &mut self.map.functions[function].lines;
        own.extend(lines);
        own.sort_unstable_by_key(|&line| self.map.lines[line].location.line);
        own.dedup();
    }

    pub(super) fn add_outcome(
        &mut self,
        (line, decision, label): (LineId, DecisionKey, String),
        of: &Arc<str>,
        site: Option<IndexedSite>,
    ) {
        let element = *self.outcome_ids.entry((line, decision, label)).or_insert_with_key(|(.., label)| {
            let location = Location::clone(&self.map.lines[line].location);
            let edge = if let Some(IndexedSite::Edge(edge)) = site { Some(edge) } else { None };
            let place = Place { location, function: of.clone(), label: label.clone() };
            self.map.outcomes.push_and_get_key(SourceOutcome { place, line, decision, edge })
        });
        let term = self.alone(element, site);
        self.map.outcome_sums.0.extend(term);
    }

    /// Makes a term that is added to all others of its element.
    pub(super) fn alone<Id>(&mut self, element: Id, site: Option<IndexedSite>) -> Option<Term<Id>> {
        Some(Term { element, group: 0, piece: self.new_piece(), site: site? })
    }

    pub(super) fn new_piece(&mut self) -> u32 {
        self.pieces += 1;
        self.pieces
    }
}

impl IndexedBody<'_> {
    fn block(&self, node: NodeId) -> BlockId {
        BlockId::from(self.first_block + usize::from(node))
    }

    pub fn site(&self, site: Site) -> Option<IndexedSite> {
        let block = self.block(site.node(&self.program.function(self.body).graph)?);
        Some(match site {
            Site::Never | Site::Start(_) => IndexedSite::Start(block),
            Site::After(call) => IndexedSite::After(block, call.index),
            Site::End(_) => IndexedSite::End(block),
            Site::Edge(edge) => IndexedSite::Edge(self.ids[edge]),
            Site::Otherwise(edge) => IndexedSite::Otherwise(block, self.ids[edge]),
        })
    }

    /// Lists the lines of the instructions that an edge leads to. The entry also has the function's first line.
    pub fn lines_entered_by(&self, edge: EdgeId) -> impl Iterator<Item = Location> {
        let function = self.program.function(self.body);
        let nodes =
            (edge == Graph::ENTRY_EDGE).then_some(Graph::ENTRY).into_iter().chain([function.graph.edges[edge].to]);
        let spans = nodes.flat_map(|node| &function.nodes[node].spans).filter(|span| span.position.line > 0);
        spans.map(|span| self.program.locate(self.body, span.position))
    }
}
