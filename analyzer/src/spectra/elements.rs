//! The branches or the paths of a run, as a person reads them.

use std::collections::BTreeMap;

use spectrace_model::Label;

use super::SpectrumKind;
use crate::{BodyId, Counts, Execution, Location, Place};

/// A branch or a path that ran, with its count.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpectrumElement {
    pub place: Place,
    /// Unique among the function's branches, or among its paths, in one build.
    pub id: u32,
    /// 1 in a hit spectrum.
    pub count: i64,
}

/// Lists the elements of BHS, BCS, PHS or PCS that ran, in source order. The copies of an inline function count as one.
pub fn elements(execution: &Execution, counts: &[(usize, BodyId, Counts)], kind: SpectrumKind) -> Vec<SpectrumElement> {
    let mut merged: BTreeMap<_, (&str, i64)> = BTreeMap::new();
    for &(image, body, ref counts) in counts {
        let program = &*execution.programs[image];
        let mut add = |location: Location, id: u32, label: String, count: i64| {
            let total = &mut merged
                .entry((location, program.linker_name(body), id, label))
                .or_insert((program.name(body), 0))
                .1;
            *total = total.saturating_add(count);
        };
        if matches!(kind, SpectrumKind::Bhs | SpectrumKind::Bcs) {
            for (edge, &count) in counts
                .edges
                .iter_enumerated()
                .filter(|&(edge, &count)| count > 0 && program.label(body, edge).is_branch())
            {
                add(program.edge_location(body, edge), edge.0, program.label(body, edge).to_string(), count);
            }
        } else {
            for path in counts.paths.iter().filter(|path| path.count > 0) {
                let start = program.function(body).graph.edges[path.edges[0]].from;
                let outcomes =
                    path.edges.iter().map(|&edge| (program.edge_location(body, edge).line, program.label(body, edge)));
                add(program.node_location(body, start), path.id.0, describe(outcomes), path.count);
            }
        }
    }
    let most = if matches!(kind, SpectrumKind::Bhs | SpectrumKind::Phs) { 1 } else { i64::MAX };
    let element = |((location, _, id, label), (function, count)): (_, (&str, i64))| SpectrumElement {
        place: Place { location, function: function.into(), label },
        id,
        count: count.min(most),
    };
    merged.into_iter().map(element).collect()
}

/// Writes a path as the line and the outcome of each of its branches.
pub fn describe(path: impl Iterator<Item = (u32, Label)>) -> String {
    let branch = |(line, label)| if label == Label::Entry { format!("{label}") } else { format!("{line}:{label}") };
    path.filter(|(_, label)| label.is_branch()).map(branch).collect::<Vec<_>>().join(" ")
}
