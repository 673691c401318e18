//! Whether a run could show the line numbers that only a failure prints.

use spectrace_model::{EdgeId, IdVec, SymbolRole, names};

use super::{EntityId, Program};
use crate::ReachedEdges;

/// Parts of the names of the functions through which Catch2, GoogleMock, doctest and Boost.Test get lines. Their
/// libraries print those without any call that a probe could notice.
const UNSEEN_REPORTS: [&str; 6] = [
    "5Catch14SourceLineInfo",
    "18InternalExpectedAt",
    "26InternalDefaultActionSetAt",
    "7doctest6detail",
    "5boost9unit_test",
    "5boost10test_tools",
];

impl Program {
    pub(crate) fn has_hidden_lines(&self) -> bool {
        self.entities
            .keys()
            .any(|entity| self.definition(entity).is_some_and(|definition| definition.role == SymbolRole::Line))
    }

    /// Whether a test framework may print lines though the run does not show it.
    pub(crate) fn may_print_lines_unseen(&self) -> bool {
        self.entities.keys().any(|entity| UNSEEN_REPORTS.iter().any(|part| self.linked(entity).name.contains(part)))
    }

    /// Whether the run failed an assertion, panicked, or read a Rust `Location`.
    pub fn shows_lines(&self, reach: &ReachedEdges) -> bool {
        let readers = self.line_readers();
        reach.0.iter().any(|(&body, taken)| {
            let function = self.function(body);
            let codes = taken.iter_ones().map(|edge| &function.nodes[function.graph.edges[EdgeId::from(edge)].to]);
            self.linker_name(body) == names::FAILURE_MARKER && taken.any()
                || codes.flat_map(|code| self.referents(self.bodies[body].module, code)).any(|entity| readers[entity])
        })
    }

    /// What shows lines, and the data and code without probes that lead to it.
    fn line_readers(&self) -> &IdVec<EntityId, bool> {
        self.line_readers.get_or_init(|| {
            let mut referrers = IdVec::from(vec![Vec::new(); self.entities.len()]);
            for (owner, code, _) in self.codes().filter(|&(.., has_probes)| !has_probes) {
                self.referents(owner.module, code).for_each(|entity| referrers[entity].push(self.entity_of(owner)));
            }
            let mut readers = IdVec::from(vec![false; self.entities.len()]);
            let mut pending: Vec<EntityId> =
                self.entities.keys().filter(|&id| is_reader(&self.linked(id).name)).collect();
            while let Some(entity) = pending.pop() {
                if !std::mem::replace(&mut readers[entity], true) {
                    pending.extend(&referrers[entity]);
                }
            }
            readers
        })
    }
}

fn is_reader(name: &str) -> bool {
    // Each mangling has these words whole, with its own marks between them.
    let has = |words: &[&str]| words.iter().all(|word| name.contains(word));
    name == names::SHOWS_LINES
        || names::is_rust(name) && (has(&["panic", "location", "Location", "3fmt"]) || has(&["PanicHookInfo"]))
}
