//! Says which of a few lines a run has run, and decodes only the functions that have them.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spectrace_model::EdgeId;
use spectrace_model::mapping::Site;

use crate::program::SlotFilter;
use crate::{BodyId, Execution, Location, Program, ReachedEdges, RunError};

/// The sites of some lines in one program.
pub struct LineSites {
    /// In order of body.
    sites: Vec<(BodyId, Location, Site)>,
    slot_filter: SlotFilter,
}

impl LineSites {
    pub fn new<'a>(program: &Program, lines: impl IntoIterator<Item = &'a Location>) -> Self {
        let wanted: FxHashMap<(&str, u32), &Location> =
            lines.into_iter().map(|it| ((&*it.file, it.line), it)).collect();
        let mut sites = Vec::new();
        for body in program.bodies.keys().filter(|_| !wanted.is_empty()) {
            let found =
                program.line_sites(body).into_iter().filter_map(|(line, site)| Some((*wanted.get(&line)?, site)));
            sites.extend(found.map(|(location, site)| (body, location.clone(), site)));
        }
        let slot_filter = SlotFilter::on(&program.layout, |body| sites.binary_search_by_key(&body, |it| it.0).is_ok());
        Self { sites, slot_filter }
    }

    /// Lists those of the lines that the program has code on.
    pub fn lines(&self) -> impl Iterator<Item = &Location> {
        self.sites.iter().map(|(_, location, _)| location)
    }

    /// Gives the lines that a run may have run in the image that is this program.
    pub fn run_by(&self, execution: &Execution, image: usize) -> Result<BTreeSet<&Location>, RunError> {
        if self.sites.is_empty() {
            return Ok(BTreeSet::new());
        }
        let (program, is_cut_off) = (&execution.programs[image], execution.run.images[image].is_cut_off);
        let ReachedEdges(reach) = execution.reach_within(image, Some(&self.slot_filter))?;
        let reached = Vec::from_iter(self.sites.iter().filter_map(|it| Some((it, reach.get(&it.0)?))));
        let needs_returns = reached.iter().any(|((.., site), _)| matches!(site, Site::After(_)));
        let returns = needs_returns.then(|| execution.returns(image)).transpose()?.unwrap_or_default();
        let ran = reached.into_iter().filter(|&(&(body, _, site), taken)| {
            let (graph, adjacency) = (&program.function(body).graph, &program.plan(body).adjacency);
            let is_taken = |edge: &EdgeId| taken[usize::from(*edge)];
            match site {
                Site::Never => false,
                Site::End(node) if !is_cut_off => adjacency.outgoing[node].iter().any(is_taken),
                Site::Start(node) | Site::End(node) => adjacency.incoming[node].iter().any(is_taken),
                Site::After(call) => match program.probed_calls(body).find(|probed| probed.0 == call) {
                    Some((_, key)) => returns.contains_key(&key),
                    None => adjacency.incoming[call.node].iter().any(is_taken),
                },
                Site::Edge(edge) => is_taken(&edge),
                Site::Otherwise(edge) => {
                    adjacency.outgoing[graph.edges[edge].from].iter().any(|it| *it != edge && is_taken(it))
                }
            }
        });
        Ok(ran.map(|((_, location, _), _)| location).collect())
    }
}
