//! Says where a function must hand the ring's cursor over, so that it can keep it in a register everywhere else.

use inkwell::llvm_sys::LLVMOpcode::{LLVMResume, LLVMRet, LLVMUnreachable};
use rustc_hash::FxHashSet;

use crate::ir::Value;
use crate::x86_64::libcalls::may_write_events;

/// Each is an instruction before which the step goes.
#[derive(Default)]
pub struct Handovers {
    pub loads: Vec<Value>,
    pub stores: Vec<Value>,
}

impl Handovers {
    /// The function is taken to load the cursor when it starts.
    pub fn find(function: Value, probes: &FxHashSet<Value>) -> Self {
        let mut handovers = Self::default();
        let ends_in_call = |block: &Value| may_write_events(block.terminator());
        let after_calls: Vec<Value> =
            function.blocks().filter(ends_in_call).flat_map(|block| block.terminator().successors()).collect();
        let mut loading_blocks = FxHashSet::default();
        let first_mentions = after_calls.into_iter().filter(|&block| loading_blocks.insert(block));
        handovers.loads.extend(first_mentions.map(Value::insertion_point));
        let nexts = function.body().filter(|&at| may_write_events(at)).filter_map(Value::next);
        // A load that nothing needs would keep the call from being a tail call.
        let leaves_at_once = |next: Value| {
            let mut rest = std::iter::successors(Some(next), |at| at.next());
            rest.find(|at| probes.contains(at) || may_write_events(*at) || at.next().is_none())
                .is_some_and(|at| [LLVMRet, LLVMUnreachable].contains(&at.opcode()))
        };
        handovers.loads.extend(nexts.filter(|&next| !leaves_at_once(next)));

        // From each probe, follow every way on to the first place where the stored cursor is read.
        let needs_store = |at: Value| {
            may_write_events(at)
                || [LLVMRet, LLVMResume].contains(&at.opcode())
                || at.next().is_none() && at.successors().any(|block| loading_blocks.contains(&block))
        };
        let mut pending: Vec<Value> = function.body().filter(|at| probes.contains(at)).collect();
        let mut seen: FxHashSet<Value> = probes.clone();
        while let Some(at) = pending.pop() {
            let mut visit = |next: Value| pending.extend(seen.insert(next).then_some(next));
            match at.next() {
                _ if needs_store(at) => handovers.stores.push(at),
                Some(next) => visit(next),
                None => at.successors().map(Value::insertion_point).for_each(visit),
            }
        }
        handovers
    }
}
