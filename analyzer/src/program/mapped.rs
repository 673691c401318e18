//! What the front end's mapping says of a program's functions.

use std::collections::BTreeSet;

use spectrace_model::mapping::{BranchLabel, MappedFile, MappedFunction, Site, SourceMapping};
use spectrace_model::{EdgeId, Graph, Label};

use super::{BodyId, Program, relative_to};
use crate::Location;

impl Program {
    /// Gives a body's mapping, unless the compiler made the function or was not asked for one.
    pub(crate) fn mapped(&self, body: BodyId) -> Option<(&SourceMapping, &MappedFunction)> {
        let mapping = self.modules[self.bodies[body].module].source_mapping()?;
        Some((mapping, mapping.function(self.bodies[body].symbol)?))
    }

    /// Lists each copy of each source file that the modules have mapped, with its path from the root.
    pub fn mapped_files(&self) -> impl Iterator<Item = (&str, &MappedFile)> {
        let files = self.modules.iter().filter_map(|module| module.source_mapping()).flat_map(|mapping| &mapping.files);
        files.map(|file| (relative_to(&self.image.root, &file.path), file))
    }

    /// Whether a body without a mapping is in the source all the same. That is so if its module has none, or if it is an
    /// instance of a dependency's generic function.
    pub(crate) fn needs_line_table(&self, body: BodyId) -> bool {
        self.modules[self.bodies[body].module].source_mapping().is_none_or(|mapping| {
            let file = self.node_location(body, Graph::ENTRY).file;
            self.is_rust(body) && file.starts_with('/') && mapping.files.iter().all(|mapped| mapped.path != file)
        })
    }

    /// Lists each line of a body with a site that runs it.
    pub(crate) fn line_sites(&self, body: BodyId) -> Vec<((&str, u32), Site)> {
        let relative = |path| relative_to(&self.image.root, path);
        if let Some((mapping, function)) = self.mapped(body) {
            let parts = function.parts.iter().map(|part| (relative(&mapping.files[part.file].path), &part.lines));
            return parts
                .flat_map(|(file, lines)| lines.iter().map(move |&(line, site)| ((file, line), site)))
                .collect();
        }
        let (files, function) = (&self.modules[self.bodies[body].module].files, self.function(body));
        let spans =
            function.nodes.iter_enumerated().flat_map(|(node, code)| code.spans.iter().map(move |it| (node, it)));
        let site = |node| if node == Graph::ENTRY { Site::Edge(Graph::ENTRY_EDGE) } else { Site::Start(node) };
        spans.map(|(node, span)| ((relative(&files[span.position.file]), span.position.line), site(node))).collect()
    }

    /// Lists the edges that are outcomes of the source's decisions, in order, each with its line and its label.
    pub(crate) fn source_branches(&self, body: BodyId) -> Vec<(EdgeId, Location, String)> {
        let (graph, outgoing) = (&self.function(body).graph, &self.plan(body).adjacency.outgoing);
        let by_graph = |edge| (edge, self.edge_location(body, edge), self.label(body, edge).to_string());
        let Some((mapping, function)) = self.mapped(body) else {
            let decides = |edges: &&Vec<EdgeId>| edges.len() > 1 && self.needs_line_table(body);
            let edges = outgoing.iter().filter(decides).flatten().copied();
            return BTreeSet::from_iter(edges).into_iter().map(by_graph).collect();
        };
        let file = relative_to(&self.image.root, &mapping.files[function.parts[0].file].path);
        let mut branches = Vec::new();
        for decision in &function.decisions {
            let location = Location { file: file.into(), line: function.place_of(decision).line };
            for &(label, site) in decision.outcomes.iter().filter(|it| it.0 != BranchLabel::Always) {
                match site {
                    // The cases of a `switch` say more by their values than each by being true or false.
                    Site::Edge(edge) | Site::Otherwise(edge)
                        if matches!(graph.edges[edge].label, Label::Case(_) | Label::Default)
                            && !self.is_rust(body) =>
                    {
                        branches.push(by_graph(edge))
                    }
                    Site::Edge(edge) => branches.push((edge, location.clone(), label.to_string())),
                    _ => {}
                }
            }
        }
        branches.sort_by_key(|branch| branch.0);
        branches.dedup_by_key(|branch| branch.0);
        branches
    }
}
