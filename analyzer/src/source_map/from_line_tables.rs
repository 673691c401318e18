//! Adds a function by the lines of its instructions and the edges of its graph.

use rustc_hash::FxHashMap;
use spectrace_model::mapping::Site;
use spectrace_model::{Graph, Label};

use super::SourceMapBuilder;
use super::builder::IndexedBody;
use super::sums::Term;

impl SourceMapBuilder<'_> {
    pub(super) fn add_line_table(&mut self, indexed: &IndexedBody) {
        let IndexedBody { program, body, ref name, .. } = *indexed;
        let (graph, piece) = (&program.function(body).graph, self.new_piece());
        let mut lines = FxHashMap::default();
        for (id, edge) in graph.edges.iter_enumerated() {
            for location in indexed.lines_entered_by(id) {
                let file = self.file(&location.file);
                let element = self.line((file, location.line), name);
                let term = indexed.site(Site::Start(edge.to)).map(|site| Term { element, group: 0, piece, site });
                self.map.line_sums.0.extend(term);
                lines.insert(location, element);
            }
        }
        let start = program.edge_location(body, Graph::ENTRY_EDGE);
        if lines.contains_key(&start) {
            let key = (self.file(&start.file), [start.line, 0]);
            let id = self.function(key, program.linker_name(body), name);
            let term = self.alone(id, indexed.site(Site::Edge(Graph::ENTRY_EDGE)));
            self.map.function_sums.0.extend(term);
            let own = lines.iter().filter(|(at, _)| at.file == start.file && at.line >= start.line);
            self.add_own_lines(id, own.map(|(_, &line)| line));
        }
        let mut ordinals = FxHashMap::default();
        for outgoing in &program.plan(body).adjacency.outgoing {
            let is_outcome = |&edge: &_| {
                let is_chosen = !matches!(program.label(body, edge), Label::Jump | Label::Return | Label::Unwind);
                is_chosen && !program.is_compiler_generated(body, edge)
            };
            let outcomes = Vec::from_iter(outgoing.iter().copied().filter(is_outcome));
            let [first, _, ..] = outcomes[..] else { continue };
            let Some(&line) = lines.get(&program.edge_location(body, first)) else { continue };
            let ordinal = *ordinals.entry(line).and_modify(|count| *count += 1).or_default();
            for edge in outcomes {
                let outcome = (line, [0, start.line, ordinal, 0], program.label(body, edge).to_string());
                self.add_outcome(outcome, name, indexed.site(Site::Edge(edge)));
            }
        }
    }
}
