//! The canonical form of instructions.

use rustc_hash::FxHashMap;
use spectrace_model::variables::NAMED;
use spectrace_model::{Fingerprint, IdVec, LocalId, NodeId, Reference, names};

use super::code_builder::{CodeBuilder, FieldTag};
use super::lifter::Lifter;
use super::{lines, variables};
use crate::ir::{Opcode, Value, ValueKind};

/// Says where each value of one function comes from.
pub struct FunctionContext<'m> {
    /// The node of each instruction, and its index among the node's listed ones.
    pub indices: FxHashMap<Value<'m>, (NodeId, u32)>,
    /// Whether another node uses a value of each node.
    pub exports: IdVec<NodeId, bool>,
    /// Arguments and stack slots, numbered after the nodes in order of first use.
    pub variables: FxHashMap<Value<'m>, LocalId>,
    /// The node that is being listed, or none for an edge.
    pub current_node: Option<NodeId>,
    pub has_probes: bool,
    pub is_registration: bool,
}

impl<'m> FunctionContext<'m> {
    pub fn variable(&mut self, value: Value<'m>) -> LocalId {
        let next = LocalId::from(self.exports.len() + self.variables.len());
        *self.variables.entry(value).or_insert(next)
    }
}

/// Says whether a call only tells the optimizer where a variable lives. That counts as a change, but has no line.
pub fn is_lifetime_marker(instruction: Value) -> bool {
    instruction.callee_name().starts_with(b"llvm.lifetime.")
}

impl<'m> Lifter<'m> {
    /// Says whether an instruction is part of its node. A stack slot is listed with each use, and a registration apart.
    pub(super) fn is_listed(&self, instruction: Value<'m>) -> bool {
        !(instruction.is_static_alloca()
            || instruction.callee().is_some_and(|callee| self.registrations.is_unlisted(callee)))
    }

    /// Adds the code of a function's virtual entry: its type, properties and parameters.
    pub(super) fn signature(&mut self, code: &mut CodeBuilder, context: &mut FunctionContext<'m>, function: Value<'m>) {
        code.shape.part(self.type_shape(function.value_type())).part(self.global_properties(function));
        code.locals.extend(function.parameters().map(|parameter| context.variable(parameter)));
        self.registrations.context(function).into_iter().for_each(|earlier| self.reference(code, earlier, false));
    }

    pub(super) fn operand(&mut self, code: &mut CodeBuilder, context: &mut FunctionContext<'m>, value: Value<'m>) {
        match value.kind() {
            ValueKind::Block => {}
            ValueKind::Argument => {
                code.tag(FieldTag::Argument);
                code.locals.push(context.variable(value));
            }
            _ if value.is_instruction() => match context.indices.get(&value) {
                Some(&(node, index)) if context.current_node == Some(node) => {
                    code.tag(FieldTag::SameNodeValue).number(index.into());
                }
                Some(&(node, index)) => {
                    code.tag(FieldTag::OtherNodeValue).number(index.into());
                    code.locals.push(LocalId(node.0));
                    context.exports[node] = true;
                }
                None => {
                    code.tag(FieldTag::StackSlot).number(value.operand(0).integer().unwrap_or(0));
                    self.allocation(code, value);
                    code.locals.push(context.variable(value));
                }
            },
            _ => self.constant(code, value),
        }
    }

    fn allocation(&mut self, code: &mut CodeBuilder, alloca: Value<'m>) {
        let size = self.layout.size(alloca.allocated_type());
        code.shape.number(size).part(self.properties.of(alloca));
    }

    pub(super) fn instruction(
        &mut self,
        code: &mut CodeBuilder,
        context: &mut FunctionContext<'m>,
        instruction: Value<'m>,
    ) {
        let (opcode, ty) = (instruction.opcode(), self.type_shape(instruction.ty()));
        if !is_lifetime_marker(instruction) {
            code.move_to(self.files.position(instruction));
        }
        code.tag(FieldTag::Instruction).bytes(opcode.name()).part(ty).part(self.properties.of(instruction));
        if opcode == Opcode::Other {
            code.shape.bytes(instruction.to_text());
        }
        // In code without probes, a failure is noticed by the marker's own probe.
        if lines::reads_location(instruction) || context.has_probes && lines::reports_failure(instruction) {
            code.references.push(Reference { symbol: self.symbols.named(names::SHOWS_LINES), is_call: false });
        }
        match opcode {
            // Their operands are listed with the edges, and with the calls that the handler covers.
            Opcode::Phi | Opcode::LandingPad => {}
            Opcode::Switch => self.operand(code, context, instruction.operand(0)),
            Opcode::GetElementPtr => {
                self.address(code, instruction, &mut |lifter, code, value| lifter.operand(code, context, value));
            }
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => self.call(code, context, instruction),
            _ => {
                if opcode == Opcode::Alloca {
                    self.allocation(code, instruction);
                }
                instruction.operands().for_each(|value| self.operand(code, context, value));
            }
        }
    }

    fn call(&mut self, code: &mut CodeBuilder, context: &mut FunctionContext<'m>, call: Value<'m>) {
        let ty = self.type_shape(call.called_type());
        code.shape.part(ty);
        let callee_index = call.operands().len() - 1;
        for (index, value) in call.operands().enumerate() {
            if index == callee_index && value.is_global() {
                self.reference(code, value, true);
            } else if lines::is_hidden_argument(call, index, context.is_registration) {
                code.tag(FieldTag::Hidden);
                self.hide_line(code, Fingerprint(value.integer().unwrap_or(0)), context.is_registration);
            } else {
                self.operand(code, context, value);
            }
        }
        if let Some(name) = variables::named_in(call) {
            code.references.push(Reference { symbol: self.symbols.named(&format!("{NAMED}{name}")), is_call: false });
        }
        // An exception that no clause matches never enters the handler, so only the call can stand for a new clause.
        if call.opcode() == Opcode::Invoke {
            let handler = call.successors().last().into_iter().flat_map(Value::instructions);
            for pad in handler.filter(|instruction| instruction.opcode() == Opcode::LandingPad) {
                code.shape.number(pad.is_cleanup().into());
                pad.operands().for_each(|clause| self.constant(code, clause));
            }
            self.constant(code, call.function().personality().expect("an `invoke` needs one"));
        }
    }
}
