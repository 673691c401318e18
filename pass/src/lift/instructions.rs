//! The canonical form of instructions.
//!
//! Flags and attributes that only promise the absence of undefined behaviour are left out.

use std::sync::LazyLock;

use inkwell::llvm_sys::LLVMOpcode::*;
use inkwell::llvm_sys::LLVMValueKind;
use inkwell::llvm_sys::core::*;
use rustc_hash::FxHashMap;
use spectrace_model::{IdVec, LocalId, NodeId, Reference, names};

use super::listing::{Listing, Tag};
use super::{Lifter, frameworks};
use crate::ir::{Place, Type, Value, attribute_kind, llvm};

/// The attributes that change how a value is passed, or what the back end makes of a function.
static MEANINGFUL: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let passing = ["byval", "sret", "inalloca", "inreg", "nest", "signext", "zeroext"];
    let functions = ["naked", "strictfp", "returns_twice", "sanitize_address", "sanitize_memory", "sanitize_thread"];
    passing.into_iter().chain(functions).map(attribute_kind).collect()
});

/// Where each value of one function comes from.
pub struct Frame {
    /// The node of each instruction, and its place among the node's listed ones.
    pub places: FxHashMap<Value, (NodeId, u32)>,
    pub exports: IdVec<NodeId, bool>,
    /// Arguments and stack slots, numbered after the nodes in order of first use.
    pub variables: FxHashMap<Value, LocalId>,
    /// The node that is being listed, or none for an edge.
    pub here: Option<NodeId>,
    pub hides_lines: bool,
}

impl Frame {
    pub fn variable(&mut self, value: Value) -> LocalId {
        let next = LocalId::from(self.exports.len() + self.variables.len());
        *self.variables.entry(value).or_insert(next)
    }
}

impl Lifter {
    pub(super) fn is_listed(&self, instruction: Value, checks_lifetimes: bool) -> bool {
        let callee = instruction.callee_name();
        !(instruction.is_stack_slot()
            || callee.starts_with(b"llvm.lifetime.") && !checks_lifetimes
            || callee.starts_with(b"llvm.experimental.noalias.")
            || instruction.callee().is_some_and(|callee| self.registrations.key(callee).is_some()))
    }

    pub(super) fn signature(&mut self, listing: &mut Listing, frame: &mut Frame, function: Value) {
        let ty = self.type_shape(function.value_type());
        listing.shape.part(ty).number(llvm!(LLVMGetFunctionCallConv(function.0)).into());
        listing.locals.extend(function.parameters().map(|parameter| frame.variable(parameter)));
        self.attributes(listing, function, listing.locals.len() as u32);
        // The vector width follows from the body, where a change is seen in its own place.
        let options = function.attributes(Place::FUNCTION).filter_map(|attribute| attribute.text());
        for (key, value) in options.filter(|(key, _)| *key != b"min-legal-vector-width") {
            listing.shape.bytes(key).bytes(value);
        }
    }

    fn attributes(&mut self, listing: &mut Listing, owner: Value, parameters: u32) {
        for place in (0..=parameters).map(Place).chain([Place::FUNCTION]) {
            for attribute in owner.attributes(place) {
                if let Some(index) = MEANINGFUL.iter().position(|&kind| attribute.kind() == Some(kind)) {
                    let size = attribute.ty().map_or(0, |ty| self.layout.size(ty));
                    listing.tag(Tag::Attribute).number(place.0.into()).number(index as u64).number(size);
                }
            }
        }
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
        listing.shape.number(size).number(llvm!(LLVMGetAlignment(alloca.0)).into());
    }

    pub(super) fn instruction(&mut self, listing: &mut Listing, frame: &mut Frame, instruction: Value) {
        let (raw, opcode, ty) = (instruction.0, instruction.opcode(), self.type_shape(instruction.ty()));
        listing.move_to(self.files.position(instruction));
        listing.tag(Tag::Instruction).number(opcode as u64).part(ty);
        for detail in details(instruction) {
            listing.shape.number(detail);
        }
        if llvm!(LLVMCanValueUseFastMathFlags(raw)) != 0 {
            listing.shape.number(llvm!(LLVMGetFastMathFlags(raw)).into());
        }
        if frameworks::reads_location(instruction) {
            listing.references.push(Reference { symbol: self.symbols.named(names::HIDDEN_LINES), is_call: false });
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
        listing
            .shape
            .part(ty)
            .number(llvm!(LLVMGetInstructionCallConv(call.0)).into())
            .number(call.is_musttail().into());
        self.attributes(listing, call, call.argument_count());
        let callee_index = call.operands().count() - 1;
        for (index, value) in call.operands().enumerate() {
            if index == callee_index && value.is_global() {
                self.reference(listing, value, true);
            } else if frameworks::is_hidden_argument(call, index, frame.hides_lines) {
                listing.tag(Tag::Hidden);
                self.hidden_lines.number(value.integer().unwrap_or(0));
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

/// What an instruction holds besides its opcode, type and operands.
fn details(instruction: Value) -> Vec<u64> {
    let raw = instruction.0;
    let access = || [llvm!(LLVMGetAlignment(raw)).into(), llvm!(LLVMGetVolatile(raw)) as u64];
    let ordering = || llvm!(LLVMGetOrdering(raw)) as u64;
    match instruction.opcode() {
        LLVMICmp => vec![llvm!(LLVMGetICmpPredicate(raw)) as u64],
        LLVMFCmp => vec![llvm!(LLVMGetFCmpPredicate(raw)) as u64],
        LLVMLoad | LLVMStore => [&access()[..], &[ordering()]].concat(),
        LLVMFence => vec![ordering(), llvm!(LLVMIsAtomicSingleThread(raw)) as u64],
        LLVMAtomicRMW => [&access()[..], &[ordering(), llvm!(LLVMGetAtomicRMWBinOp(raw)) as u64]].concat(),
        LLVMAtomicCmpXchg => {
            let orderings =
                llvm!([LLVMGetCmpXchgSuccessOrdering(raw) as u64, LLVMGetCmpXchgFailureOrdering(raw) as u64]);
            [&access()[..], &orderings, &[llvm!(LLVMGetWeak(raw)) as u64]].concat()
        }
        LLVMExtractValue | LLVMInsertValue => {
            let indices = llvm!(std::slice::from_raw_parts(LLVMGetIndices(raw), LLVMGetNumIndices(raw) as usize));
            indices.iter().map(|&index| index.into()).collect()
        }
        LLVMShuffleVector => {
            (0..llvm!(LLVMGetNumMaskElements(raw))).map(|lane| llvm!(LLVMGetMaskValue(raw, lane)) as u64).collect()
        }
        _ => Vec::new(),
    }
}
