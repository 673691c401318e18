//! Finds where a function must spill and reload the ring's cursor, so that it can keep it in a register elsewhere.

use rustc_hash::FxHashSet;

use crate::ir::{Opcode, Value};
use crate::x86_64::libcalls::may_write_events;

/// The instructions before which the cursor is loaded from the thread's state, and those before which it is stored.
#[derive(Default)]
pub struct CursorSpills<'m> {
    pub reloads: Vec<Value<'m>>,
    pub spills: Vec<Value<'m>>,
}

impl<'m> CursorSpills<'m> {
    /// Finds them for a function that is taken to load the cursor when it starts.
    pub fn find(function: Value<'m>, probes: &FxHashSet<Value<'m>>) -> Self {
        let mut found = Self::default();
        let ends_in_call = |block: &Value| may_write_events(block.terminator());
        let after_calls: Vec<Value> =
            function.blocks().filter(ends_in_call).flat_map(|block| block.terminator().successors()).collect();
        let mut loading_blocks = FxHashSet::default();
        let first_mentions = after_calls.into_iter().filter(|&block| loading_blocks.insert(block));
        found.reloads.extend(first_mentions.map(Value::insertion_point));
        let nexts = function.body().filter(|&at| may_write_events(at)).filter_map(Value::next);
        // A load that nothing needs would keep the call from being a tail call.
        let leaves_at_once = |next: Value<'m>| {
            let mut rest = std::iter::successors(Some(next), |at| at.next());
            rest.find(|at| probes.contains(at) || may_write_events(*at) || at.next().is_none())
                .is_some_and(|at| [Opcode::Ret, Opcode::Unreachable].contains(&at.opcode()))
        };
        found.reloads.extend(nexts.filter(|&next| !leaves_at_once(next)));

        // From each probe, follow every path to the first place where the stored cursor is read.
        let needs_store = |at: Value<'m>| {
            may_write_events(at)
                || [Opcode::Ret, Opcode::Resume].contains(&at.opcode())
                || at.next().is_none() && at.successors().any(|block| loading_blocks.contains(&block))
        };
        let mut pending: Vec<Value> = function.body().filter(|at| probes.contains(at)).collect();
        let mut seen: FxHashSet<Value> = probes.clone();
        while let Some(at) = pending.pop() {
            let mut visit = |next: Value<'m>| pending.extend(seen.insert(next).then_some(next));
            match at.next() {
                _ if needs_store(at) => found.spills.push(at),
                Some(next) => visit(next),
                None => at.successors().map(Value::insertion_point).for_each(visit),
            }
        }
        found
    }
}
