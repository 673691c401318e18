//! What one test has to offer under each criterion.

use rustc_hash::FxHashMap;
use spectrace_model::run::Digest;
use spectrace_model::{Fingerprint, Graph};

use super::{Criterion, def_use};
use crate::edge_index::identity;
use crate::invariants::{FunctionCatalog, SampleSummary};
use crate::{BodyId, Execution, RunError};

/// The elements that one test covers, and the summary of its samples.
#[derive(Clone, Default)]
pub struct TestFeatures {
    /// The covered elements of each structural criterion, once each. No two elements of any have one number.
    pub(super) elements: [Vec<u32>; 4],
    pub summary: SampleSummary,
}

/// The numbering of elements and functions that all tests of a pool share.
#[derive(Default)]
pub struct FeatureExtractor {
    pub catalog: FunctionCatalog,
    identities: FxHashMap<(Digest, BodyId), Fingerprint>,
    numbers: FxHashMap<(Criterion, Fingerprint, [u32; 4]), u32>,
}

impl FeatureExtractor {
    /// Fills in the part of `features` that a criterion needs, from one run.
    pub fn add(
        &mut self,
        features: &mut TestFeatures,
        execution: &Execution,
        criterion: Criterion,
    ) -> Result<(), RunError> {
        let mut elements = Vec::new();
        match criterion {
            Criterion::Random => return Ok(()),
            Criterion::Operational => {
                features.summary = self.catalog.summarize(execution)?;
                return Ok(());
            }
            Criterion::DefUse => elements.extend(def_use::pairs(execution)?.into_iter().map(|(image, body, pair)| {
                (
                    image,
                    body,
                    [pair.variable.0, pair.definition.0, pair.node.0, pair.outcome.unwrap_or(Graph::ENTRY_EDGE).0],
                )
            })),
            Criterion::Statement | Criterion::Branch | Criterion::Path => {
                for (image, body, counts) in execution.counts()? {
                    let graph = &execution.programs[image].function(body).graph;
                    let taken = counts.edges.iter_enumerated().filter(|(_, count)| **count > 0).map(|(edge, _)| edge);
                    let ids: Vec<u32> = match criterion {
                        Criterion::Statement => taken.map(|edge| graph.edges[edge].to.0).collect(),
                        Criterion::Branch => {
                            taken.filter(|&edge| graph.edges[edge].label.is_branch()).map(|edge| edge.0).collect()
                        }
                        _ => counts.paths.iter().filter(|path| path.count > 0).map(|path| path.id.0).collect(),
                    };
                    elements.extend(ids.into_iter().map(|id| (image, body, [id; 4])));
                }
            }
        }
        let number = |(image, body, id): (usize, BodyId, [u32; 4])| {
            let build = (execution.run.images[image].model, body);
            let function = *self.identities.entry(build).or_insert_with(|| identity(&execution.programs[image], body));
            let next = self.numbers.len() as u32;
            *self.numbers.entry((criterion, function, id)).or_insert(next)
        };
        let mut numbers = Vec::from_iter(elements.into_iter().map(number));
        // Several edges lead to one block, and several binaries have one function.
        numbers.sort_unstable();
        numbers.dedup();
        features.elements[criterion as usize] = numbers;
        Ok(())
    }
}
