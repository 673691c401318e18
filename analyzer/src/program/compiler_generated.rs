//! Code that the compiler adds, and that no test is expected to run.

use spectrace_model::{Edge, EdgeId, Label, NodeId, names};

use super::{BodyId, Program, SymbolRef};

/// `#[derive(Eq)]` writes one of these for the type checker alone.
const NEVER_CALLED: [&str; 2] = ["::assert_fields_are_eq", "::assert_receiver_is_total_eq"];

impl Program {
    pub(crate) fn is_never_called(&self, body: BodyId) -> bool {
        self.linker_name(body) == names::FAILURE_MARKER
            || self.is_rust(body) && NEVER_CALLED.iter().any(|ending| self.name(body).ends_with(ending))
    }

    /// Whether the source has no such branch outcome: it is a check's failure, or the default of a switch that has
    /// every case.
    pub(crate) fn is_compiler_generated(&self, body: BodyId, edge: EdgeId) -> bool {
        let function = self.function(body);
        let Edge { to, label, .. } = function.graph.edges[edge];
        // A check that always fails, as when a finished `async fn` is polled, is a node that loops or panics.
        let target = |edge: EdgeId| function.graph.edges[edge].to;
        let is_doomed = match self.plan(body).adjacency.outgoing[to][..] {
            [again, other] => target(again) == to && self.size(body, to) == 1 && self.fails_check(body, target(other)),
            _ => false,
        };
        label == Label::Default && function.unreachable.binary_search(&to).is_ok()
            || is_doomed
            || self.fails_check(body, to)
    }

    fn fails_check(&self, body: BodyId, node: NodeId) -> bool {
        let mut callees = self.function(body).nodes[node].references.iter().filter(|reference| reference.is_call);
        callees.any(|call| {
            names::is_failed_check(&self.symbol(SymbolRef { symbol: call.symbol, ..self.bodies[body] }).name)
        })
    }
}
