//! The canonical form of instructions.

use inkwell::llvm_sys::LLVMOpcode::*;
use inkwell::llvm_sys::LLVMValueKind;
use inkwell::llvm_sys::core::*;
use rustc_hash::FxHashMap;
use spectrace_model::{Fingerprint, IdVec, LocalId, NodeId, Reference, names};

use super::code_builder::{Listing, Tag};
use super::{Lifter, lines};
use crate::ir::{Type, Value, llvm};

/// Where each value of one function comes from.
pub struct Frame {
    /// The node of each instruction, and its place among the node's listed ones.
    pub places: FxHashMap<Value, (NodeId, u32)>,
    pub exports: IdVec<NodeId, bool>,
    /// Arguments and stack slots, numbered after the nodes in order of first use.
    pub variables: FxHashMap<Value, LocalId>,
    /// The node that is being listed, or none for an edge.
    pub here: Option<NodeId>,
    pub has_probes: bool,
    pub is_registration: bool,
}

impl Frame {
    pub fn variable(&mut self, value: Value) -> LocalId {
        let next = LocalId::from(self.exports.len() + self.variables.len());
        *self.variables.entry(value).or_insert(next)
    }
}

/// Such a call only tells the optimizer where a variable lives. It counts as a change, but is no line of the source.
pub fn is_lifetime_marker(instruction: Value) -> bool {
    instruction.callee_name().starts_with(b"llvm.lifetime.")
}

impl Lifter {
    /// A stack slot is listed with each of its uses, and a test's registration by itself.
    pub(super) fn is_listed(&self, instruction: Value) -> bool {
        !(instruction.is_stack_slot()
            || instruction.callee().is_some_and(|callee| self.registrations.is_unlisted(callee)))
    }

    pub(super) fn signature(&mut self, listing: &mut Listing, frame: &mut Frame, function: Value) {
        listing.shape.part(self.type_shape(function.value_type())).part(self.global_properties(function));
        listing.locals.extend(function.parameters().map(|parameter| frame.variable(parameter)));
        self.registrations.context(function).into_iter().for_each(|earlier| self.reference(listing, earlier, false));
    }

    pub(super) fn operand(&mut self, listing: &mut Listing, frame: &mut Frame, value: Value) {
        match value.kind() {
            LLVMValueKind::LLVMBasicBlockValueKind => {}
            LLVMValueKind::LLVMArgumentValueKind => {
                listing.tag(Tag::Argument);
                listing.locals.push(frame.variable(value));
            }
            LLVMValueKind::LLVMInstructionValueKind => match frame.places.get(&value) {
                Some(&(node, place)) if frame.here == Some(node) => {
                    listing.tag(Tag::NearValue).number(place.into());
                }
                Some(&(node, place)) => {
                    listing.tag(Tag::FarValue).number(place.into());
                    listing.locals.push(LocalId(node.0));
                    frame.exports[node] = true;
                }
                None => {
                    listing.tag(Tag::StackSlot).number(value.operand(0).integer().unwrap_or(0));
                    self.allocation(listing, value);
                    listing.locals.push(frame.variable(value));
                }
            },
            _ => self.constant(listing, value),
        }
    }

    fn allocation(&mut self, listing: &mut Listing, alloca: Value) {
        let size = self.layout.size(Type(llvm!(LLVMGetAllocatedType(alloca.0))));
        listing.shape.number(size).part(self.properties.of(alloca));
    }

    pub(super) fn instruction(&mut self, listing: &mut Listing, frame: &mut Frame, instruction: Value) {
        let (opcode, ty) = (instruction.opcode(), self.type_shape(instruction.ty()));
        if !is_lifetime_marker(instruction) {
            listing.move_to(self.files.position(instruction));
        }
        listing.tag(Tag::Instruction).number(opcode as u64).part(ty).part(self.properties.of(instruction));
        // In code without probes, a failure is noticed by the marker's own probe.
        if lines::reads_location(instruction) || frame.has_probes && lines::reports_failure(instruction) {
            listing.references.push(Reference { symbol: self.symbols.named(names::SHOWS_LINES), is_call: false });
        }
        match opcode {
            // Their operands are listed with the edges, and with the calls that the handler covers.
            LLVMPHI | LLVMLandingPad => {}
            LLVMSwitch => self.operand(listing, frame, instruction.operand(0)),
            LLVMGetElementPtr => {
                self.address(listing, instruction, &mut |lifter, listing, value| lifter.operand(listing, frame, value));
            }
            LLVMCall | LLVMInvoke | LLVMCallBr => self.call(listing, frame, instruction),
            _ => {
                if opcode == LLVMAlloca {
                    self.allocation(listing, instruction);
                }
                instruction.operands().for_each(|value| self.operand(listing, frame, value));
            }
        }
    }

    fn call(&mut self, listing: &mut Listing, frame: &mut Frame, call: Value) {
        let ty = self.type_shape(Type(llvm!(LLVMGetCalledFunctionType(call.0))));
        listing.shape.part(ty);
        let callee_index = call.operands().count() - 1;
        for (index, value) in call.operands().enumerate() {
            if index == callee_index && value.is_global() {
                self.reference(listing, value, true);
            } else if lines::is_hidden_argument(call, index, frame.is_registration) {
                listing.tag(Tag::Hidden);
                self.hide_line(listing, Fingerprint(value.integer().unwrap_or(0)), frame.is_registration);
            } else {
                self.operand(listing, frame, value);
            }
        }
        // An exception that no clause matches never enters the handler, so only the call can stand for a new clause.
        if call.opcode() == LLVMInvoke {
            let handler = call.successors().last().into_iter().flat_map(Value::instructions);
            for pad in handler.filter(|instruction| instruction.opcode() == LLVMLandingPad) {
                listing.shape.number(llvm!(LLVMIsCleanup(pad.0)) as u64);
                pad.operands().for_each(|clause| self.constant(listing, clause));
            }
            self.constant(listing, Value(llvm!(LLVMGetPersonalityFn(call.function().0))));
        }
    }
}
