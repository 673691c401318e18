//! Plans each function's probes, and leaves a marker for each.
//!
//! A marker is `llvm.annotation(register, range, null, offset)`, and stands for the slot `register + offset`. The
//! optimizer keeps its effect and its order, counts it as free, and knows that it touches none of the program's memory.
//! It may fold two markers into one whose operands are computed, so only the sum is sure to mean anything.

use inkwell::AddressSpace;
use inkwell::basic_block::BasicBlock;
use inkwell::llvm_sys::LLVMOpcode::*;
use inkwell::llvm_sys::LLVMValueKind;
use inkwell::llvm_sys::core::LLVMValueAsBasicBlock;
use inkwell::values::{FunctionValue, IntValue, PointerValue};
use rustc_hash::FxHashMap;
use spectrace_model::plan::{Action, Placement, ProbePlan};
use spectrace_model::{Adjacency, Body, EdgeId, Graph, IdVec, Label, Mode, Module, NodeId, SlotRange};

use super::{Built, Emitter};
use crate::ir::{Unit, Value, llvm, shim};
use crate::lift::{Blocks, Site};

/// The unusual address space keeps markers apart from the program's own annotations.
const ADDRESS_SPACE: u16 = 77;
pub const INTRINSIC: &str = "llvm.annotation.i64.p77";
/// Has a marker's operands, and gives that flag. saturation.cpp makes these. One that stays gives 0, which is safe.
pub const QUERY: &str = "llvm.annotation.i64.p78";
/// Tells flags.cpp that it may tidy the module's markers.
const ARE_FLAGS: &str = "spectrace.flags";

#[derive(Clone, Copy)]
pub struct Marker(pub Value);

impl Marker {
    pub fn register(self) -> Value {
        self.0.operand(0)
    }

    pub fn offset(self) -> Value {
        self.0.operand(3)
    }

    pub fn constant_offset(self) -> Option<i64> {
        Some((self.offset().integer()? as i32).into())
    }

    /// The slots that the marker can stand for, if they are known.
    pub fn slots(self) -> Option<SlotRange> {
        let offset = self.constant_offset()?;
        if let Some(register) = self.register().integer() {
            return Some(SlotRange { first: (register as i64).wrapping_add(offset) as u32, len: 1 });
        }
        let range = Some(self.0.operand(1)).filter(|range| range.kind() == LLVMValueKind::LLVMConstantExprValueKind)?;
        range.operand(0).integer().map(|packed| SlotRange { first: (packed >> 32) as u32, len: packed as u32 })
    }
}

pub fn place(unit: &Unit, model: &mut Module, sites: &[Site]) {
    let emitter = Emitter::new(unit);
    for site in sites {
        let definition = model.symbols[site.symbol].definition.as_mut();
        let Some(Body::Probed(function)) = definition.map(|definition| &mut definition.body) else { continue };
        let (graph, blocks) = (&function.graph, &site.blocks);
        let cold =
            blocks.of_node.iter_enumerated().map(|(node, &block)| node != Graph::ENTRY && is_cold(block)).collect();
        let is_pointed_to = blocks.of_node[NodeId(1)].terminator().function().is_address_taken();
        let (probes, placement) = ProbePlan::plan(graph, model.mode, &cold, is_pointed_to);
        let len = probes.slot_count(graph, model.mode).expect("the plan was made for this graph");
        (function.probes, function.slots) = (probes, SlotRange { first: model.planned_slots, len });
        model.planned_slots += len;
        if model.planned_slots > Module::MAX_SLOTS {
            crate::fail(&format!(
                "{} needs over {} slots\nSplit it, or use `branch` probes.",
                model.unit,
                Module::MAX_SLOTS
            ));
        }
        Placer::new(&emitter, blocks, function.slots.first, &placement).place(graph, &placement);
    }
    if model.mode == Mode::Hit {
        let _ = unit.add_global_metadata(ARE_FLAGS, &emitter.context.metadata_node(&[]));
    }
    // Probes are side effects. The optimizer infers again what is still true.
    for function in unit.functions().into_iter().filter(|_| !sites.is_empty()) {
        for promiser in function.users().filter(|user| user.callee() == Some(function)).chain([function]) {
            promiser.remove("memory");
            promiser.remove("speculatable");
        }
    }
}

fn is_cold(block: Value) -> bool {
    block.terminator().opcode() == LLVMUnreachable
        || block.instructions().any(|at| at.callee().is_some() && at.has("cold"))
}

struct Placer<'a, 'ctx> {
    emitter: &'a Emitter<'a, 'ctx>,
    blocks: &'a Blocks,
    annotation: FunctionValue<'ctx>,
    first_slot: u32,
    /// The stack slot of the path register, if any action needs one.
    register: Option<PointerValue<'ctx>>,
    /// Each node's first instruction of its own. Markers go before it in the order in which they are made.
    starts: IdVec<NodeId, Value>,
}

impl<'a, 'ctx> Placer<'a, 'ctx> {
    fn new(emitter: &'a Emitter<'a, 'ctx>, blocks: &'a Blocks, first_slot: u32, placement: &Placement) -> Self {
        let tag = emitter.context.ptr_type(AddressSpace::from(ADDRESS_SPACE));
        let start =
            |(node, block): (NodeId, &Value)| if node == Graph::ENTRY { *block } else { block.insertion_point() };
        let starts: IdVec<NodeId, Value> = blocks.of_node.iter_enumerated().map(start).collect();
        let sets_register = placement.on_edge.iter().flatten().any(|action| matches!(action, Action::Set(_)));
        let register = sets_register.then(|| {
            let register = emitter.before(starts[NodeId(1)]).build_alloca(emitter.word, "path").built();
            emitter.builder.build_store(register, emitter.number(0)).built();
            register
        });
        let annotation = emitter.intrinsic("llvm.annotation", &[emitter.word.into(), tag.into()]);
        Self { emitter, blocks, annotation, first_slot, register, starts }
    }

    fn place(&self, graph: &Graph, placement: &Placement) {
        let adjacency = Adjacency::new(graph);
        let mut at_source = Vec::new();
        let mut unsplittable: IdVec<NodeId, Vec<EdgeId>> = IdVec::from(vec![Vec::new(); graph.nodes.len()]);
        for (id, edge) in graph.edges.iter_enumerated().filter(|(id, _)| !placement.on_edge[*id].is_empty()) {
            let terminator = || self.blocks.of_node[edge.from].terminator();
            if adjacency.incoming[edge.to].len() == 1 {
                self.run(self.starts[edge.to], &placement.on_edge[id]);
            } else if edge.label == Label::Jump {
                at_source.push((terminator(), id));
            } else if edge.label == Label::Unwind || terminator().opcode() == LLVMIndirectBr {
                unsplittable[edge.to].push(id);
            } else {
                let jump = Value(llvm!(shim::spectrace_split_edge(terminator().0, self.blocks.successor[id])));
                self.run(jump, &placement.on_edge[id]);
            }
        }
        for (node, edges) in unsplittable.iter_enumerated().filter(|(_, edges)| !edges.is_empty()) {
            let by_source =
                edges.iter().map(|&id| (self.blocks.of_node[graph.edges[id].from], &placement.on_edge[id][..]));
            self.run_by_source(node, &by_source.collect());
        }
        for node in graph.nodes.keys().skip(1) {
            self.run(self.starts[node], placement.on_arrival[node].as_slice());
            // Nothing may come between a `musttail` call and its return.
            let block = self.blocks.of_node[node];
            if let Some(action) = placement.on_return[node] {
                self.run(block.instructions().find(|at| at.is_musttail()).unwrap_or(block.terminator()), &[action]);
            }
        }
        at_source.into_iter().for_each(|(jump, id)| self.run(jump, &placement.on_edge[id]));
    }

    fn run(&self, before: Value, actions: &[Action]) {
        let builder = self.emitter.before(before);
        for &action in actions {
            match action {
                Action::Set(value) => self.set_register(self.emitter.number(value.into())),
                Action::Add(value) => {
                    self.set_register(
                        builder.build_int_add(self.register(), self.emitter.number(value.into()), "").built(),
                    );
                }
                Action::Mark { slots, offset } => {
                    let first = self.first_slot + slots.first;
                    match slots.len {
                        1 => self.mark(self.emitter.number(0), first as i32, None),
                        len => self.mark(self.register(), first as i32 + offset, Some(SlotRange { first, len })),
                    }
                }
            }
        }
    }

    /// Tells edges that cannot be split apart in their target. Each one's actions come to `mark(register & keep + add)`
    /// and then `register = register & keep + add`, with constants that a `phi` chooses.
    fn run_by_source(&self, node: NodeId, actions: &FxHashMap<Value, &[Action]>) {
        let block = self.blocks.of_node[node];
        let jumps = block.users().filter(|user| user.is_instruction());
        let sources: Vec<Value> = jumps.map(Value::block).collect();
        let terms_of = |source: &Value| {
            let (mut mark, mut register) = ([0, Module::SPARE_SLOT.into()], [-1, 0]);
            for &action in actions.get(source).copied().unwrap_or_default() {
                match action {
                    Action::Set(value) => register = [0, value.into()],
                    Action::Add(value) => register[1] = value.into(),
                    Action::Mark { slots, offset } => {
                        let first = i64::from(self.first_slot + slots.first);
                        mark = if slots.len == 1 { [0, first] } else { [-1, first + i64::from(offset)] };
                    }
                }
            }
            [mark, register]
        };
        let terms: Vec<[[i64; 2]; 2]> = sources.iter().map(terms_of).collect();
        let choose = |step: usize, term: usize| {
            let first = block.instructions().next().expect("a block ends with a terminator");
            let phi = self.emitter.before(first).build_phi(self.emitter.word, "").built();
            for (source, terms) in sources.iter().zip(&terms) {
                let source = llvm!(BasicBlock::new(LLVMValueAsBasicBlock(source.0))).expect("a block is not null");
                phi.add_incoming(&[(&self.emitter.number(terms[step][term]), source)]);
            }
            phi.as_basic_value().into_int_value()
        };
        let evaluate = |step: usize| {
            let (keep, add) = (choose(step, 0), choose(step, 1));
            let builder = self.emitter.before(self.starts[node]);
            builder.build_int_add(builder.build_and(self.register(), keep, "").built(), add, "").built()
        };
        if terms.iter().any(|[mark, _]| *mark != [0, Module::SPARE_SLOT.into()]) {
            self.mark(evaluate(0), 0, None);
        }
        if terms.iter().any(|[_, register]| *register != [-1, 0]) {
            self.set_register(evaluate(1));
        }
    }

    fn register(&self) -> IntValue<'ctx> {
        let load = |slot| self.emitter.builder.build_load(self.emitter.word, slot, "").built().into_int_value();
        self.register.map_or(self.emitter.number(0), load)
    }

    fn set_register(&self, value: IntValue<'ctx>) {
        self.emitter
            .builder
            .build_store(self.register.expect("a path sets the register before it adds"), value)
            .built();
    }

    fn mark(&self, register: IntValue<'ctx>, offset: i32, range: Option<SlotRange>) {
        let tag = self.emitter.context.ptr_type(AddressSpace::from(ADDRESS_SPACE));
        let packed = range.map_or(0, |range| i64::from(range.first) << 32 | i64::from(range.len));
        let offset = self.emitter.context.i32_type().const_int(offset as u64, true);
        let range = self.emitter.number(packed).const_to_pointer(tag);
        self.emitter.call(self.annotation, &[register.into(), range.into(), tag.const_null().into(), offset.into()]);
    }
}
