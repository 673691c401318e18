//! What each function takes of the stack.

use spectrace_model::IdVec;

use super::components::for_each_component;
use super::{EntityId, Program, SymbolRef};

/// How much stack a function and its callees take.
#[derive(Clone, Copy, Default)]
pub struct StackUse {
    /// The largest frame among its definitions.
    pub frame: u64,
    /// The largest frame of all that it leads to by direct calls. Inlining can make that part of its own.
    pub largest_below: u64,
    /// The sum, over the functions that it calls, of the largest frame at or below each.
    pub callees: u64,
    /// See [`spectrace_model::StackFrame::pins`].
    pub pins: u32,
    /// It is on a cycle of direct calls, or it both calls through a pointer and is pointed to.
    pub is_recursive: bool,
}

impl Program {
    pub(crate) fn stack_uses(&self) -> &IdVec<EntityId, StackUse> {
        self.stack_uses.get_or_init(|| self.find_stack_uses())
    }

    fn find_stack_uses(&self) -> IdVec<EntityId, StackUse> {
        let mut callees = vec![Vec::new(); self.entities.len()];
        let mut is_pointed_to = IdVec::from(vec![false; self.entities.len()]);
        for (owner, code, _) in self.codes() {
            for (reference, entity) in code.references.iter().zip(self.referents(owner.module, code)) {
                match reference.is_call {
                    true => callees[usize::from(self.entity_of(owner))].push(entity.0),
                    false => is_pointed_to[entity] = true,
                }
            }
        }
        let mut uses = IdVec::from(vec![StackUse::default(); self.entities.len()]);
        for (id, module) in self.modules.iter_enumerated() {
            for frame in &module.frames {
                let entity = self.entity_of(SymbolRef { module: id, symbol: frame.function });
                uses[entity].frame = uses[entity].frame.max(frame.bytes);
                uses[entity].pins = uses[entity].pins.max(frame.pins);
                uses[entity].is_recursive |= frame.calls_indirectly && is_pointed_to[entity];
            }
        }
        for_each_component(&callees, |members| {
            let called = || members.iter().flat_map(|&member| &callees[member as usize]);
            let frames = called().map(|&callee| uses[EntityId(callee)]).map(|it| it.frame.max(it.largest_below));
            let (largest, is_cycle) = (frames.max().unwrap_or(0), called().any(|&callee| callee == members[0]));
            for &member in members {
                uses[EntityId(member)].largest_below = largest;
                uses[EntityId(member)].is_recursive |= is_cycle;
            }
        });
        for (entity, mut called) in self.entities.keys().zip(callees) {
            called.sort_unstable();
            called.dedup();
            let largest = called.iter().map(|&callee| uses[EntityId(callee)]).map(|it| it.frame.max(it.largest_below));
            uses[entity].callees = largest.fold(0, u64::saturating_add);
        }
        uses
    }
}
