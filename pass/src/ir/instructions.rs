//! Reads blocks and instructions, and splits blocks and edges.

use std::iter::successors;

use inkwell::builder::{Builder, BuilderError};
use inkwell::llvm_sys::LLVMTailCallKind;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{LLVMDIBuilderCreateDebugLocation, LLVMGetSubprogram, LLVMInstructionSetDebugLoc};
use inkwell::types::AsTypeRef;
use inkwell::values::{CallSiteValue, InstructionValue, IntValue, PointerValue};

use super::kinds::{self, Opcode, ValueKind};
use super::shim;
use super::types::Type;
use super::value::Value;

/// Blocks.
impl<'m> Value<'m> {
    pub fn instructions(self) -> impl Iterator<Item = Self> {
        successors(self.as_block().and_then(|block| block.get_first_instruction()).map(Value::of), |last| last.next())
    }

    /// Lists every instruction of a function.
    pub fn body(self) -> impl Iterator<Item = Self> {
        self.blocks().flat_map(Value::instructions)
    }

    pub fn terminator(self) -> Self {
        Value::of(self.as_block().and_then(|block| block.get_terminator()).expect("it is a whole block"))
    }

    /// Gives the first instruction of a block that other code may go before.
    pub fn insertion_point(self) -> Self {
        let must_lead = |at: &Value| matches!(at.opcode(), Opcode::Phi | Opcode::LandingPad) || at.is_static_alloca();
        self.instructions().find(|at| !must_lead(at)).expect("a block ends with a terminator")
    }
}

/// Instructions.
impl<'m> Value<'m> {
    /// Gives the opcode of an instruction or a constant expression.
    pub fn opcode(self) -> Opcode {
        self.instruction_opcode().unwrap_or_else(|| {
            assert_eq!(self.kind(), ValueKind::Expression);
            // SAFETY: the value is a constant expression.
            Opcode::of(unsafe { kinds::LLVMGetConstOpcode(self.raw()) })
        })
    }

    fn instruction_opcode(self) -> Option<Opcode> {
        // SAFETY: the value is an instruction.
        self.is_instruction().then(|| Opcode::of(unsafe { kinds::LLVMGetInstructionOpcode(self.raw()) }))
    }

    /// Gives the block that an instruction is in.
    pub fn block(self) -> Self {
        Value::of_block(self.as_instruction().and_then(InstructionValue::get_parent).expect("it is in a block"))
    }

    /// Gives the function that an instruction is in.
    pub fn function(self) -> Self {
        Value::of(self.as_instruction().and_then(|it| it.get_parent()?.get_parent()).expect("it is in a function"))
    }

    /// Gives the next instruction of the same block.
    pub fn next(self) -> Option<Self> {
        self.instruction().get_next_instruction().map(Value::of)
    }

    /// Gives the instruction before this one in its block.
    pub fn previous(self) -> Option<Self> {
        self.instruction().get_previous_instruction().map(Value::of)
    }

    /// Says whether this is an `alloca` that is part of the function's frame, and so does nothing where it stands.
    pub fn is_static_alloca(self) -> bool {
        self.instruction_opcode() == Some(Opcode::Alloca)
            && self.operand(0).integer().is_some()
            && self.function().blocks().next() == Some(self.block())
    }

    /// Gives the type that an `alloca` makes room for.
    pub fn allocated_type(self) -> Type<'m> {
        assert_eq!(self.opcode(), Opcode::Alloca);
        // SAFETY: the value is an `alloca`.
        unsafe { Type::new(LLVMGetAllocatedType(self.raw())) }
    }

    /// Gives the type that a `getelementptr` indexes into.
    pub fn source_element_type(self) -> Type<'m> {
        assert_eq!(self.opcode(), Opcode::GetElementPtr);
        // SAFETY: the call takes both the instruction and the constant expression.
        unsafe { Type::new(LLVMGetGEPSourceElementType(self.raw())) }
    }

    /// Says whether this is a `landingpad` that every exception enters.
    pub fn is_cleanup(self) -> bool {
        // SAFETY: the value is a `landingpad`.
        self.instruction_opcode() == Some(Opcode::LandingPad) && unsafe { LLVMIsCleanup(self.raw()) != 0 }
    }

    /// Lists the blocks and values of a `phi`.
    pub fn incoming(self) -> impl Iterator<Item = (Self, Self)> {
        assert_eq!(self.opcode(), Opcode::Phi);
        // SAFETY: a `phi` has a block for each of its operands, and `operands` has just read that one.
        let block = move |index| unsafe { Value::of_raw_block(LLVMGetIncomingBlock(self.raw(), index)) };
        self.operands().zip(0..).map(move |(value, index)| (block(index), value))
    }

    fn successor_count(self) -> u32 {
        let is_terminator = self.as_instruction().is_some_and(InstructionValue::is_terminator);
        // SAFETY: the value is a terminator.
        if is_terminator { unsafe { LLVMGetNumSuccessors(self.raw()) } } else { 0 }
    }

    /// Lists the blocks that a terminator can jump to.
    pub fn successors(self) -> impl Iterator<Item = Self> {
        // SAFETY: the value is a terminator that has this successor, and no edit takes one away.
        (0..self.successor_count())
            .map(move |index| unsafe { Value::of_raw_block(LLVMGetSuccessor(self.raw(), index)) })
    }

    /// Gives the constant for which a `switch` takes a successor. Successor 0 is the default, and has none.
    pub fn case_value(self, successor: u32) -> Option<Self> {
        let is_case = self.opcode() == Opcode::Switch && (1..self.successor_count()).contains(&successor);
        // SAFETY: the value is a `switch` that has this case.
        is_case.then(|| unsafe { Value::new(shim::spectrace_case_value(self.raw(), successor)) })?
    }
}

/// Calls.
impl<'m> Value<'m> {
    pub(super) fn as_call(self) -> Option<CallSiteValue<'m>> {
        matches!(self.instruction_opcode(), Some(Opcode::Call | Opcode::Invoke | Opcode::CallBr))
            // SAFETY: the value is one of the three kinds of call.
            .then(|| unsafe { CallSiteValue::new(self.raw()) })
    }

    /// Gives what a `call`, `invoke` or `callbr` calls.
    pub fn callee(self) -> Option<Self> {
        // SAFETY: the value is a call.
        self.as_call().and_then(|_| unsafe { Value::new(LLVMGetCalledValue(self.raw())) })
    }

    /// Gives the name of the function that this calls directly, or an empty one.
    pub fn callee_name(self) -> &'m [u8] {
        self.callee().map_or(&[], Value::name)
    }

    /// Lists the direct calls of a function.
    pub fn calls(self) -> impl Iterator<Item = Self> {
        self.users().filter(move |user| user.callee() == Some(self))
    }

    pub fn argument_count(self) -> u32 {
        self.as_call().map_or(0, CallSiteValue::count_arguments)
    }

    /// Gives the type that a call takes its callee to have.
    pub fn called_type(self) -> Type<'m> {
        let ty = self.as_call().expect("it is a call").get_called_fn_type();
        // SAFETY: inkwell's handle is live for as long.
        unsafe { Type::new(ty.as_type_ref()) }
    }

    pub fn is_musttail(self) -> bool {
        // SAFETY: the value is a `call`.
        self.instruction_opcode() == Some(Opcode::Call)
            && unsafe { LLVMGetTailCallKind(self.raw()) } == LLVMTailCallKind::LLVMTailCallKindMustTail
    }
}

/// Edits.
impl<'m> Value<'m> {
    /// Makes the users of an instruction use another value of the same type.
    pub fn replace_all_uses_with(self, other: Self) {
        assert!(self.is_instruction() && self != other && self.ty() == other.ty());
        // SAFETY: the types agree. No constant can use an instruction, so none is rebuilt and freed.
        unsafe { LLVMReplaceAllUsesWith(self.raw(), other.raw()) }
    }

    /// Puts an instruction on line 0 of its function, if that has debug information.
    pub fn set_compiler_generated_location(self) {
        // SAFETY: `function` checks that this is an instruction in one, and the scope is checked for null.
        unsafe {
            let scope = LLVMGetSubprogram(self.function().raw());
            if !scope.is_null() {
                let context = self.context().raw();
                let location = LLVMDIBuilderCreateDebugLocation(context, 0, 0, scope, std::ptr::null_mut());
                LLVMInstructionSetDebugLoc(self.raw(), location);
            }
        }
    }

    /// Puts a new block on one edge of a terminator, and gives the jump that ends it.
    pub fn split_edge(self, successor: u32) -> Self {
        assert!(
            self.block().terminator() == self
                && self.opcode() != Opcode::IndirectBr
                && successor < self.successor_count()
        );
        // SAFETY: the value ends a block and can redirect this successor. Nothing is deleted.
        unsafe { Value::new(shim::spectrace_split_edge(self.raw(), successor)) }.expect("the edge can be split")
    }

    /// Inserts `if (condition) {}` before an instruction, and gives the jump that ends the arm.
    pub fn insert_if(self, condition: IntValue<'m>) -> Self {
        let condition = self.check_split(condition);
        // SAFETY: `check_split` has checked both values. Nothing that existed before is deleted.
        unsafe { Value::new(shim::spectrace_insert_if(condition.raw(), self.raw())) }.expect("it is made")
    }

    /// Inserts `if (unlikely(condition)) unreachable` before an instruction, and gives the `unreachable`.
    pub fn insert_unlikely_exit(self, condition: IntValue<'m>) -> Self {
        let condition = self.check_split(condition);
        // SAFETY: `check_split` has checked both values. Nothing that existed before is deleted.
        unsafe { Value::new(shim::spectrace_insert_unlikely_exit(condition.raw(), self.raw())) }.expect("it is made")
    }

    /// Inserts `if (unlikely(condition)) {} else {}` before an instruction, and gives the jumps that end the two arms.
    pub fn insert_unlikely_if_else(self, condition: IntValue<'m>) -> [Self; 2] {
        let (condition, mut jumps) = (self.check_split(condition), [std::ptr::null_mut(); 2]);
        // SAFETY: `check_split` has checked both values. Nothing that existed before is deleted.
        unsafe {
            shim::spectrace_insert_unlikely_if_else(condition.raw(), self.raw(), &mut jumps);
            jumps.map(|jump| Value::new(jump).expect("it is made"))
        }
    }

    /// Panics unless this instruction is in a whole block, and the condition is one bit.
    fn check_split(self, condition: IntValue<'m>) -> Self {
        self.block().terminator();
        assert_eq!(condition.get_type().get_bit_width(), 1);
        Value::of(condition)
    }
}

/// Builds the address `base + stride * index`.
pub fn build_element_address<'m>(
    builder: &Builder<'m>,
    base: PointerValue<'m>,
    stride: u32,
    index: IntValue<'m>,
) -> Result<PointerValue<'m>, BuilderError> {
    let element = base.get_type().get_context().i8_type().array_type(stride);
    // SAFETY: a single index is valid for any sized type.
    unsafe { builder.build_gep(element, base, &[index], "") }
}

/// Builds a store of a value whose type inkwell may not know.
pub fn build_store_of_any<'m>(builder: &Builder<'m>, address: PointerValue<'m>, value: Value<'m>, alignment: u32) {
    assert!(builder.get_insert_block().is_some() && value.ty().is_sized());
    // SAFETY: the builder has a position, and the value can be stored.
    unsafe { LLVMSetAlignment(LLVMBuildStore(builder.as_mut_ptr(), value.raw(), Value::of(address).raw()), alignment) }
}
