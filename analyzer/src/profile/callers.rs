//! Counts direct calls: each is made as often as its node runs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use spectrace_model::Fingerprint;

use super::Caller;
use super::weights::FunctionWeights;
use crate::Location;
use crate::program::SymbolRef;

/// The counts of direct calls, by the callee's key, which is the same in every image, and then by the call's line and
/// function.
pub struct Callers<'a>(BTreeMap<Fingerprint, BTreeMap<(Location, &'a str), u64>>);

impl<'a> Callers<'a> {
    pub fn new(functions: &[FunctionWeights<'a>]) -> Self {
        let mut callers = Self(BTreeMap::new());
        functions.iter().for_each(|weights| callers.add_calls_in(weights));
        callers
    }

    fn add_calls_in(&mut self, weights: &FunctionWeights<'a>) {
        let &FunctionWeights { program, body, .. } = weights;
        for (node, code) in program.function(body).nodes.iter_enumerated() {
            let (runs, mut references) = (weights.runs_of(node), code.references.iter());
            for span in code.spans.iter().filter(|_| runs > 0) {
                for call in references.by_ref().take(span.references as usize).filter(|reference| reference.is_call) {
                    let callee = program.entity_of(SymbolRef { symbol: call.symbol, ..program.bodies[body] });
                    let call_site = (program.locate(body, span.position), program.name(body));
                    let total = self.0.entry(program.entities[callee].key).or_default().entry(call_site).or_default();
                    *total = total.saturating_add(runs);
                }
            }
        }
    }

    /// Lists a function's callers, the most frequent first.
    pub fn of(&self, &FunctionWeights { program, body, .. }: &FunctionWeights) -> Vec<Caller> {
        let call_sites = self.0.get(&program.entities[program.entity_of_body(body)].key).into_iter().flatten();
        let mut callers: Vec<Caller> = call_sites
            .map(|((location, function), &count)| Caller {
                function: (*function).into(),
                location: location.clone(),
                count,
            })
            .collect();
        callers.sort_by_key(|caller| Reverse(caller.count));
        callers
    }
}
