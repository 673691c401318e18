//! Plans each function's probes, and leaves a marker for each.
//!
//! A marker is `llvm.annotation(register, range, null, offset)`, and stands for the slot `register + offset`. The
//! optimizer keeps its effect and its order, counts it as free, and knows that it touches none of the program's memory.
//! It may fold two markers into one whose operands are computed, so only the sum is sure to mean anything.

use inkwell::AddressSpace;
use inkwell::values::{FunctionValue, IntValue, PointerValue};
use rustc_hash::FxHashMap;
use spectrace_model::plan::{Action, Placement, ProbePlan};
use spectrace_model::{Adjacency, Body, EdgeId, Graph, IdVec, Label, Mode, Module, NodeId, SlotRange};

use super::emitter::{BuilderResult, Emitter};
use super::path_register::{EdgeEffect, RegisterExpression};
use crate::error::fatal;
use crate::ir::{IrModule, Opcode, Value, ValueKind};
use crate::lift::{BlockMap, ProbedFunction};

/// The unusual address space keeps markers apart from the program's own annotations.
const ADDRESS_SPACE: u16 = 77;
/// The intrinsic that a marker calls.
pub const MARKER_INTRINSIC: &str = "llvm.annotation.i64.p77";
/// The intrinsic of a query, which has a marker's operands and reads that flag. loop_versioning.cpp makes these. One
/// that is not lowered gives 0, which is safe.
pub const QUERY_INTRINSIC: &str = "llvm.annotation.i64.p78";
/// This metadata tells hit_flags.cpp that it may optimize the module's markers.
const HIT_MODE_METADATA: &str = "spectrace.flags";

/// A call of the marker intrinsic, or a query.
#[derive(Clone, Copy)]
pub struct Marker<'m>(pub Value<'m>);

impl<'m> Marker<'m> {
    pub fn register(self) -> IntValue<'m> {
        self.0.operand(0).as_int().expect("the intrinsic takes an integer")
    }

    pub fn offset(self) -> IntValue<'m> {
        self.0.operand(3).as_int().expect("the intrinsic takes an integer")
    }

    pub fn constant_offset(self) -> Option<i64> {
        self.offset().get_sign_extended_constant()
    }

    /// Gives the slots that the marker can stand for, if they are known.
    pub fn slots(self) -> Option<SlotRange> {
        let offset = self.constant_offset()?;
        if let Some(register) = self.register().get_sign_extended_constant() {
            return Some(SlotRange { first: register.wrapping_add(offset) as u32, len: 1 });
        }
        let range = Some(self.0.operand(1)).filter(|range| range.kind() == ValueKind::Expression)?;
        range.operand(0).integer().map(|packed| SlotRange { first: (packed >> 32) as u32, len: packed as u32 })
    }
}

/// Plans the probes of each function, notes them in the model, and inserts their markers. Each of the `calls` gets one
/// after it.
pub fn place<'m>(module: &IrModule<'m>, model: &mut Module, functions: &[ProbedFunction<'m>], calls: &[Value<'m>]) {
    let emitter = Emitter::new(module);
    model.return_slots = SlotRange { first: model.planned_slots, len: calls.len() as u32 };
    model.planned_slots += model.return_slots.len;
    for (call, slot) in calls.iter().zip(model.return_slots.first..) {
        emitter.before(call.next().expect("an instruction on a later line follows the call"));
        mark(&emitter, annotation(&emitter), emitter.number(0), slot as i32, None);
    }
    for probed in functions {
        let definition = model.symbols[probed.symbol].definition.as_mut();
        let Some(Body::Probed(function)) = definition.map(|definition| &mut definition.body) else { continue };
        let (graph, blocks) = (&function.graph, &probed.blocks);
        let cold =
            blocks.of_node.iter_enumerated().map(|(node, &block)| node != Graph::ENTRY && is_cold(block)).collect();
        let is_address_taken = blocks.of_node[NodeId(1)].terminator().function().is_address_taken();
        let (probes, placement) = ProbePlan::plan(graph, model.mode, &cold, is_address_taken);
        let len = probes.slot_count(graph, model.mode).expect("the plan was made for this graph");
        (function.probes, function.slots) = (probes, SlotRange { first: model.planned_slots, len });
        model.planned_slots += len;
        if model.planned_slots > Module::MAX_SLOTS {
            fatal(&format!("{} needs over {} slots\nSplit it, or use `branch` probes.", model.unit, Module::MAX_SLOTS));
        }
        MarkerPlacer::new(&emitter, blocks, function.slots.first, &placement).place(graph, &placement);
    }
    if model.mode == Mode::Hit {
        let _ = module.add_global_metadata(HIT_MODE_METADATA, &emitter.context.metadata_node(&[]));
    }
    // Probes are side effects. The optimizer infers again what is still true.
    for function in module.defined_functions().into_iter().filter(|_| !functions.is_empty()) {
        function.remove_attribute_with_calls("memory");
        function.remove_attribute_with_calls("speculatable");
    }
}

fn is_cold(block: Value) -> bool {
    block.terminator().opcode() == Opcode::Unreachable
        || block.instructions().any(|at| at.callee().is_some() && at.has_attribute("cold"))
}

/// Inserts the markers and the path register of one function.
struct MarkerPlacer<'a, 'm> {
    emitter: &'a Emitter<'a, 'm>,
    blocks: &'a BlockMap<'m>,
    annotation: FunctionValue<'m>,
    first_slot: u32,
    /// The stack slot of the path register, if any action needs one.
    register: Option<PointerValue<'m>>,
    /// Each node's first instruction of its own. Markers go before it in the order in which they are made.
    starts: IdVec<NodeId, Value<'m>>,
}

impl<'a, 'm> MarkerPlacer<'a, 'm> {
    fn new(emitter: &'a Emitter<'a, 'm>, blocks: &'a BlockMap<'m>, first_slot: u32, placement: &Placement) -> Self {
        let start =
            |(node, block): (NodeId, &Value<'m>)| if node == Graph::ENTRY { *block } else { block.insertion_point() };
        let starts: IdVec<NodeId, Value> = blocks.of_node.iter_enumerated().map(start).collect();
        let sets_register = placement.on_edge.iter().flatten().any(|action| matches!(action, Action::Set(_)));
        let register = sets_register.then(|| {
            let register = emitter.before(starts[NodeId(1)]).build_alloca(emitter.word, "path").built();
            emitter.builder.build_store(register, emitter.number(0)).built();
            register
        });
        Self { emitter, blocks, annotation: annotation(emitter), first_slot, register, starts }
    }

    fn place(&self, graph: &Graph, placement: &Placement) {
        let adjacency = Adjacency::new(graph);
        let mut at_source = Vec::new();
        let mut unsplittable: IdVec<NodeId, Vec<EdgeId>> = IdVec::from(vec![Vec::new(); graph.nodes.len()]);
        for (id, edge) in graph.edges.iter_enumerated().filter(|(id, _)| !placement.on_edge[*id].is_empty()) {
            let terminator = || self.blocks.of_node[edge.from].terminator();
            if adjacency.incoming[edge.to].len() == 1 {
                self.emit(self.starts[edge.to], &placement.on_edge[id]);
            } else if edge.label == Label::Jump {
                at_source.push((terminator(), id));
            } else if edge.label == Label::Unwind || terminator().opcode() == Opcode::IndirectBr {
                unsplittable[edge.to].push(id);
            } else {
                let jump = terminator().split_edge(self.blocks.successor[id]);
                self.emit(jump, &placement.on_edge[id]);
            }
        }
        for (node, edges) in unsplittable.iter_enumerated().filter(|(_, edges)| !edges.is_empty()) {
            let by_source =
                edges.iter().map(|&id| (self.blocks.of_node[graph.edges[id].from], &placement.on_edge[id][..]));
            self.emit_in_target(node, &by_source.collect());
        }
        for node in graph.nodes.keys().skip(1) {
            self.emit(self.starts[node], placement.on_arrival[node].as_slice());
            // Nothing may come between a `musttail` call and its return.
            let block = self.blocks.of_node[node];
            if let Some(action) = placement.on_return[node] {
                self.emit(block.instructions().find(|at| at.is_musttail()).unwrap_or(block.terminator()), &[action]);
            }
        }
        at_source.into_iter().for_each(|(jump, id)| self.emit(jump, &placement.on_edge[id]));
    }

    fn emit(&self, before: Value, actions: &[Action]) {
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

    /// Runs the actions of edges that cannot be split in their target, where `phi`s tell the edges apart.
    fn emit_in_target(&self, node: NodeId, actions: &FxHashMap<Value<'m>, &[Action]>) {
        let block = self.blocks.of_node[node];
        let effect_of = |source| EdgeEffect::of(actions.get(&source).copied().unwrap_or_default(), self.first_slot);
        let sources = block.users().filter(|user| user.is_instruction()).map(Value::block);
        let effects: Vec<(Value, EdgeEffect)> = sources.map(|source| (source, effect_of(source))).collect();
        let phi_of = |constant: &dyn Fn(EdgeEffect) -> i64| {
            let first = block.instructions().next().expect("a block ends with a terminator");
            let phi = self.emitter.before(first).build_phi(self.emitter.word, "").built();
            for &(source, effect) in &effects {
                phi.add_incoming(&[(&self.emitter.number(constant(effect)), source.as_block().expect("it is one"))]);
            }
            phi.as_basic_value().into_int_value()
        };
        // Gives nothing if no edge needs the expression.
        let evaluate = |expression: fn(EdgeEffect) -> RegisterExpression| {
            effects.iter().any(|&(_, effect)| expression(effect) != expression(EdgeEffect::NONE)).then(|| {
                let mask = phi_of(&|effect| expression(effect).mask);
                let addend = phi_of(&|effect| expression(effect).addend);
                let builder = self.emitter.before(self.starts[node]);
                builder.build_int_add(builder.build_and(self.register(), mask, "").built(), addend, "").built()
            })
        };
        if let Some(slot) = evaluate(|effect| effect.slot) {
            self.mark(slot, 0, None);
        }
        if let Some(next) = evaluate(|effect| effect.next_register) {
            self.set_register(next);
        }
    }

    fn register(&self) -> IntValue<'m> {
        let load = |slot| self.emitter.builder.build_load(self.emitter.word, slot, "").built().into_int_value();
        self.register.map_or(self.emitter.number(0), load)
    }

    fn set_register(&self, value: IntValue<'m>) {
        self.emitter
            .builder
            .build_store(self.register.expect("a path sets the register before it adds"), value)
            .built();
    }

    fn mark(&self, register: IntValue<'m>, offset: i32, range: Option<SlotRange>) {
        mark(self.emitter, self.annotation, register, offset, range);
    }
}

fn annotation<'m>(emitter: &Emitter<'_, 'm>) -> FunctionValue<'m> {
    let tag = emitter.context.ptr_type(AddressSpace::from(ADDRESS_SPACE));
    emitter.intrinsic("llvm.annotation", &[emitter.word.into(), tag.into()])
}

/// Inserts a marker where the emitter's builder stands.
fn mark<'m>(
    emitter: &Emitter<'_, 'm>,
    annotation: FunctionValue<'m>,
    register: IntValue<'m>,
    offset: i32,
    range: Option<SlotRange>,
) {
    let tag = emitter.context.ptr_type(AddressSpace::from(ADDRESS_SPACE));
    let packed = range.map_or(0, |range| i64::from(range.first) << 32 | i64::from(range.len));
    let offset = emitter.context.i32_type().const_int(offset as u64, true);
    let range = emitter.number(packed).const_to_pointer(tag);
    emitter.call(annotation, &[register.into(), range.into(), tag.const_null().into(), offset.into()]);
}
