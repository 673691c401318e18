//! Finds the places at which a function's source returns.

use rustc_hash::FxHashSet;

use crate::ir::{Opcode, Value};

/// Lists the `ret`s that a probe can go before.
pub fn returns(function: Value) -> Vec<Value> {
    let has_room = |exit: &Value| exit.opcode() == Opcode::Ret && !exit.previous().is_some_and(Value::is_musttail);
    function.blocks().map(Value::terminator).filter(has_room).collect()
}

/// Finds an instruction for each `return` of the source, if there are several. Compilers give a function one `ret`, so
/// these are the stores to its result, or else the jumps to it.
pub fn sources_of(exit: Value) -> Vec<Value> {
    let function = exit.function();
    let load = exit.operands().next().filter(|result| result.is_instruction() && result.opcode() == Opcode::Load);
    let is_variable = |slot| function.body().flat_map(Value::declarations).any(|declared| declared.address == slot);
    let slot = load.map(|load| load.operand(0)).filter(|&slot| slot.is_static_alloca() && !is_variable(slot));
    let sets_result = |at: &Value| at.opcode() == Opcode::Store && Some(at.operand(1)) == slot && line_of(*at) > 0;
    let leads_there = |jump: &Value| jump.successors().any(|next| next == exit.block());
    let stores = Vec::from_iter(function.body().filter(sets_result));
    let jumps = Vec::from_iter(function.blocks().map(Value::terminator).filter(leads_there));
    [stores, jumps].into_iter().find(|sources| sources.len() > 1).unwrap_or_default()
}

/// Gives an instruction's line. A compiler-generated jump has none, so it takes the last one on a path to it.
pub fn line_before<'m>(start: Value<'m>) -> u32 {
    let mut seen = FxHashSet::default();
    let earlier = |at: &Value<'m>| {
        let jump = || at.block().users().find(|user| user.is_instruction()).filter(|_| seen.insert(at.block()));
        at.previous().or_else(jump)
    };
    let mut lines = std::iter::successors(Some(start), earlier).map(line_of);
    lines.find(|&line| line > 0).unwrap_or_else(|| line_of(start.function()))
}

fn line_of(at: Value) -> u32 {
    at.debug_location().line
}
