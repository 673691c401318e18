//! The branches, paths and counts that one version adds to the tables. Equal spectra are kept once.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use spectrace_analyzer::edge_index::{self, EdgeIndex, IndexedEdge, Spectrum};
use spectrace_model::Fingerprint;

/// The elements and the spectra that one version was the first to have.
#[derive(Default, Serialize, Deserialize)]
pub struct SpectraCatalog {
    pub elements: Vec<ElementRow>,
    /// Each one's name, and the names and counts of its elements.
    pub spectra: Vec<(Fingerprint, Vec<(Fingerprint, i64)>)>,
    #[serde(skip)]
    known: FxHashSet<Fingerprint>,
}

/// A row of the table of branches and paths. The field order is the stored format.
#[derive(Serialize, Deserialize)]
pub struct ElementRow {
    pub name: Fingerprint,
    pub is_path: bool,
    pub function: String,
    pub file: String,
    pub line: u32,
    pub label: String,
}

impl ElementRow {
    fn new(name: Fingerprint, start: &IndexedEdge, is_path: bool, label: String) -> Self {
        let (file, line) = (start.place.location.file.clone(), start.place.location.line);
        Self { name, is_path, function: start.place.function.to_string(), file, line, label }
    }
}

impl SpectraCatalog {
    /// Adds the new branches, even those that no test takes. The base has listed the first `known` edges.
    pub fn add_branches(&mut self, edge_index: &EdgeIndex, known: usize) {
        let branches = edge_index.edges.raw[known..].iter().filter(|edge| edge.place.label.is_branch());
        self.elements
            .splice(0..0, branches.map(|edge| ElementRow::new(edge.name, edge, false, edge.place.label.to_string())));
    }

    /// Adds a spectrum and its paths, and gives its name.
    pub fn add(&mut self, edge_index: &EdgeIndex, spectrum: &Spectrum) -> Fingerprint {
        let edges = spectrum.edges.iter().map(|&(edge, count)| (&edge_index.edges[edge], count));
        let mut counts: Vec<_> =
            edges.filter(|(edge, _)| edge.place.label.is_branch()).map(|(edge, count)| (edge.name, count)).collect();
        for (path, count) in &spectrum.paths {
            let edges = || path.iter().map(|&edge| &edge_index.edges[edge]);
            let name = Fingerprint::of_all(edges().map(|edge| edge.name));
            if self.known.insert(name) {
                self.elements.push(ElementRow::new(
                    name,
                    &edge_index.edges[path[0]],
                    true,
                    edge_index::describe(edges()),
                ));
            }
            counts.push((name, *count));
        }
        let name = Fingerprint::of_all(counts.iter().flat_map(|&(name, count)| [name, Fingerprint(count as u64)]));
        if self.known.insert(name) {
            self.spectra.push((name, counts));
        }
        name
    }
}
