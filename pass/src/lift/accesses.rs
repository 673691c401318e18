//! Where a function sets its local variables, and where it reads what another node has set.

use inkwell::llvm_sys::LLVMOpcode::{LLVMLoad, LLVMStore};
use rustc_hash::FxHashSet;
use spectrace_model::{IdVec, LocalAccess, NodeId};

use super::instructions::Frame;
use crate::ir::Value;

/// A call that is given a variable's address is taken to set it.
pub fn list(listed: &IdVec<NodeId, Vec<Value>>, frame: &Frame) -> Vec<LocalAccess> {
    let mut accesses = Vec::new();
    for (node, instructions) in listed.iter_enumerated() {
        let mut defined = FxHashSet::default();
        for &at in instructions {
            let (addresses, is_definition): (Vec<Value>, bool) = match at.opcode() {
                LLVMLoad => (vec![at.operand(0)], false),
                LLVMStore => (vec![at.operand(1)], true),
                _ => (at.operands().filter(|_| at.callee().is_some()).collect(), true),
            };
            for &variable in
                addresses.iter().filter(|address| address.is_stack_slot()).filter_map(|slot| frame.variables.get(slot))
            {
                accesses.extend((!defined.contains(&variable)).then_some(LocalAccess {
                    node,
                    is_definition,
                    variable,
                }));
                defined.extend(is_definition.then_some(variable));
            }
        }
    }
    accesses.sort_unstable();
    accesses.dedup();
    accesses
}
