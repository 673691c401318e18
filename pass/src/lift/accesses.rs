//! Finds where a function sets its local variables, and where it reads what another node has set.

use rustc_hash::FxHashSet;
use spectrace_model::{IdVec, LocalAccess, NodeId};

use super::instructions::FunctionContext;
use crate::ir::{Opcode, Value};

/// Lists the accesses of each node. A call that is given a variable's address is taken to set it.
pub fn list<'m>(listed: &IdVec<NodeId, Vec<Value<'m>>>, context: &FunctionContext<'m>) -> Vec<LocalAccess> {
    let mut accesses = Vec::new();
    for (node, instructions) in listed.iter_enumerated() {
        let mut defined = FxHashSet::default();
        for &at in instructions {
            let (addresses, is_definition): (Vec<Value>, bool) = match at.opcode() {
                Opcode::Load => (vec![at.operand(0)], false),
                Opcode::Store => (vec![at.operand(1)], true),
                _ => (at.operands().filter(|_| at.callee().is_some()).collect(), true),
            };
            for &variable in addresses
                .iter()
                .filter(|address| address.is_static_alloca())
                .filter_map(|slot| context.variables.get(slot))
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
