//! Gathers what mapping needs to know of a function's instructions.

use rustc_hash::FxHashMap;
use spectrace_model::mapping::{NodeFacts, Point};
use spectrace_model::{Flow, Graph, IdVec, NodeId, names};

use crate::ir::{Opcode, Value};
use crate::lift::{BlockMap, FlowAnalysis, is_lifetime_marker};

/// Lists a block's calls, by whose order a site names one. Intrinsics come and go with the level of optimization.
pub fn calls(block: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    block.instructions().filter(|&at| is_call(at))
}

fn is_call(instruction: Value) -> bool {
    instruction.callee().is_some_and(|callee| !callee.is_intrinsic())
}

/// Describes each node. `point_of` places an instruction, if it is in the function's own text.
pub fn of_nodes<'m>(
    blocks: &BlockMap<'m>,
    increments: &[(usize, u32)],
    flows: &FlowAnalysis<'m>,
    mut point_of: impl FnMut(Value<'m>) -> Option<Point>,
) -> IdVec<NodeId, NodeFacts> {
    let function = blocks.of_node[Graph::ENTRY];
    let (all_blocks, variables) = (Vec::from_iter(function.blocks()), steering_variables(blocks));
    let mut counters: FxHashMap<Value, Vec<u32>> = FxHashMap::default();
    increments.iter().for_each(|&(place, counter)| counters.entry(all_blocks[place]).or_default().push(counter));
    let describe = |(node, &block): (NodeId, &Value<'m>)| {
        let mut facts = NodeFacts { counters: counters.remove(&block).unwrap_or_default(), ..NodeFacts::default() };
        if node == Graph::ENTRY {
            return facts;
        }
        let (mut calls, mut count) = (0, 0);
        for at in block.instructions().filter(|&at| !is_lifetime_marker(at)) {
            facts.end = point_of(at);
            facts.points.extend(facts.end.map(|point| (point, calls)));
            count += 1;
            if at.opcode() == Opcode::Store {
                // As in a label, the value is that of a signed number.
                let value = || at.operand(0).integer().map(|value| value as i32 as u64);
                facts.sets = variables.get(&at.operand(1)).copied().and_then(|it| Some((it, value()?))).or(facts.sets);
            } else if is_call(at) {
                facts.leaving_calls.extend((flows.of_call(at) >= Flow::MayLeave).then_some(calls));
                facts.is_impossible |= names::is_failed_check(&String::from_utf8_lossy(at.callee_name()));
                calls += 1;
            }
        }
        let last = block.terminator();
        facts.switches_on = switched_variable(last).and_then(|variable| variables.get(&variable).copied());
        facts.returns = last.opcode() == Opcode::Ret;
        facts.is_impossible |= count == 1 && last.opcode() == Opcode::Unreachable && facts.counters.is_empty();
        facts
    };
    blocks.of_node.iter_enumerated().map(describe).collect()
}

/// Gives the variable that a `switch` has just loaded.
fn switched_variable(terminator: Value<'_>) -> Option<Value<'_>> {
    let load = (terminator.opcode() == Opcode::Switch).then(|| terminator.operand(0))?;
    let is_load = load.is_instruction() && load.opcode() == Opcode::Load && load.next() == Some(terminator);
    (is_load && load.ty().bits() == Some(32)).then(|| load.operand(0))
}

/// Numbers the local variables that a `switch` reads, and that are only ever loaded or set to a constant.
fn steering_variables<'m>(blocks: &BlockMap<'m>) -> FxHashMap<Value<'m>, u32> {
    let is_plain_use = |user: Value| match user.opcode() {
        Opcode::Store => user.operand(0).integer().is_some() && user.operand(0).ty().bits() == Some(32),
        opcode => opcode == Opcode::Load,
    };
    let switched = blocks.of_node.iter().skip(1).filter_map(|block| switched_variable(block.terminator()));
    let mut variables: FxHashMap<Value, u32> = switched.zip(0..).collect();
    variables.retain(|variable, _| variable.is_static_alloca() && variable.users().all(is_plain_use));
    variables
}
