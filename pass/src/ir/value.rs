//! Any LLVM value: a global, a constant, a block or an instruction.

use std::ffi::CStr;
use std::iter::successors;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{LLVMDIBuilderCreateDebugLocation, LLVMGetSubprogram, LLVMInstructionSetDebugLoc};
use inkwell::llvm_sys::prelude::{LLVMBasicBlockRef, LLVMUseRef, LLVMValueRef};
use inkwell::llvm_sys::{LLVMLinkage, LLVMOpcode, LLVMTailCallKind, LLVMValueKind};
use inkwell::values::{AsValueRef, InstructionValue};

use super::{Type, borrow, llvm, shim};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub LLVMValueRef);

impl Value {
    pub fn new(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    pub fn of(value: impl AsValueRef) -> Self {
        Self(value.as_value_ref())
    }

    pub fn kind(self) -> LLVMValueKind {
        llvm!(LLVMGetValueKind(self.0))
    }

    pub fn ty(self) -> Type {
        Type(llvm!(LLVMTypeOf(self.0)))
    }

    pub fn name<'a>(self) -> &'a [u8] {
        borrow(|len| llvm!(LLVMGetValueName2(self.0, len)))
    }

    pub fn users(self) -> impl Iterator<Item = Value> {
        let present = |link: LLVMUseRef| (!link.is_null()).then_some(link);
        successors(present(llvm!(LLVMGetFirstUse(self.0))), move |&link| present(llvm!(LLVMGetNextUse(link))))
            .map(|link| Value(llvm!(LLVMGetUser(link))))
    }

    pub fn operand(self, index: u32) -> Value {
        Value(llvm!(LLVMGetOperand(self.0, index)))
    }

    pub fn operands(self) -> impl Iterator<Item = Value> {
        (0..llvm!(LLVMGetNumOperands(self.0)) as u32).map(move |index| self.operand(index))
    }

    /// The directory, the file and the line of an instruction, a function or a variable.
    pub fn source<'a>(self) -> (&'a [u8], &'a [u8], u32) {
        let directory = borrow(|len| llvm!(LLVMGetDebugLocDirectory(self.0, len)));
        (directory, borrow(|len| llvm!(LLVMGetDebugLocFilename(self.0, len))), llvm!(LLVMGetDebugLocLine(self.0)))
    }
}

/// Constants.
impl Value {
    /// The value of an integer constant of up to 64 bits.
    pub fn integer(self) -> Option<u64> {
        (self.kind() == LLVMValueKind::LLVMConstantIntValueKind && self.ty().bits().is_some_and(|bits| bits <= 64))
            .then(|| llvm!(LLVMConstIntGetZExtValue(self.0)))
    }

    /// Whether the value is a constant, which every global is.
    pub fn is_constant(self) -> bool {
        llvm!(LLVMIsConstant(self.0)) != 0
    }

    pub fn is_zero(self) -> bool {
        llvm!(LLVMIsNull(self.0)) != 0
    }

    /// The content of an array or a vector of plain numbers.
    pub fn data<'a>(self) -> Option<&'a [u8]> {
        Value::new(llvm!(LLVMIsAConstantDataSequential(self.0)))?;
        Some(borrow(|len| llvm!(shim::LLVMGetRawDataValues(self.0, len))))
    }

    /// The first element of a vector, or else the constant itself.
    pub fn first_lane(self) -> Value {
        if self.ty().bits().is_some() { self } else { Value(llvm!(LLVMGetAggregateElement(self.0, 0))) }
    }

    /// The string that a metadata operand holds, if it is one.
    pub fn metadata_text<'a>(self) -> &'a [u8] {
        borrow(|len| llvm!(LLVMGetMDString(self.0, len)))
    }

    pub fn printed(self) -> Vec<u8> {
        let text = llvm!(LLVMPrintValueToString(self.0));
        let bytes = llvm!(CStr::from_ptr(text)).to_bytes().to_vec();
        llvm!(LLVMDisposeMessage(text));
        bytes
    }

    pub fn assembly<'a>(self) -> Option<&'a [u8]> {
        (self.kind() == LLVMValueKind::LLVMInlineAsmValueKind)
            .then(|| borrow(|len| llvm!(LLVMGetInlineAsmAsmString(self.0, len))))
    }
}

/// Globals.
impl Value {
    pub fn is_global(self) -> bool {
        !llvm!(LLVMIsAGlobalValue(self.0)).is_null()
    }

    pub fn is_function(self) -> bool {
        self.kind() == LLVMValueKind::LLVMFunctionValueKind
    }

    pub fn is_variable(self) -> bool {
        self.kind() == LLVMValueKind::LLVMGlobalVariableValueKind
    }

    pub fn is_declaration(self) -> bool {
        llvm!(LLVMIsDeclaration(self.0)) != 0
    }

    pub fn linkage(self) -> LLVMLinkage {
        llvm!(LLVMGetLinkage(self.0))
    }

    pub fn is_local(self) -> bool {
        matches!(self.linkage(), LLVMLinkage::LLVMInternalLinkage | LLVMLinkage::LLVMPrivateLinkage)
    }

    pub fn is_strong(self) -> bool {
        self.linkage() == LLVMLinkage::LLVMExternalLinkage
    }

    /// Whether the definition is another module's, and is only here to be inlined.
    pub fn is_inlined_copy(self) -> bool {
        self.linkage() == LLVMLinkage::LLVMAvailableExternallyLinkage
    }

    /// Whether a call is sure to run this body, or one from the same source.
    pub fn is_final(self) -> bool {
        use LLVMLinkage::*;
        match self.linkage() {
            LLVMExternalLinkage => !self.is_declaration() && llvm!(shim::spectrace_is_dso_local(self.0)),
            LLVMLinkOnceODRLinkage | LLVMWeakODRLinkage => true,
            _ => self.is_local(),
        }
    }

    pub fn section<'a>(self) -> &'a [u8] {
        let name = llvm!(LLVMGetSection(self.0));
        if name.is_null() { &[] } else { llvm!(CStr::from_ptr(name)).to_bytes() }
    }

    pub fn value_type(self) -> Type {
        Type(llvm!(LLVMGlobalGetValueType(self.0)))
    }

    pub fn initializer(self) -> Option<Value> {
        self.is_variable().then(|| Value::new(llvm!(LLVMGetInitializer(self.0))))?
    }

    pub fn is_constant_variable(self) -> bool {
        self.is_variable() && llvm!(LLVMIsGlobalConstant(self.0)) != 0
    }
}

/// Functions and blocks.
impl Value {
    pub fn is_intrinsic(self) -> bool {
        self.is_function() && self.name().starts_with(b"llvm.")
    }

    pub fn is_address_taken(self) -> bool {
        llvm!(shim::spectrace_is_address_taken(self.0))
    }

    pub fn parameters(self) -> impl Iterator<Item = Value> {
        successors(Value::new(llvm!(LLVMGetFirstParam(self.0))), |last| Value::new(llvm!(LLVMGetNextParam(last.0))))
    }

    pub fn blocks(self) -> impl Iterator<Item = Value> {
        let present = |block: LLVMBasicBlockRef| (!block.is_null()).then_some(block);
        let first = present(llvm!(LLVMGetFirstBasicBlock(self.0)));
        successors(first, move |&block| present(llvm!(LLVMGetNextBasicBlock(block))))
            .map(|block| Value(llvm!(LLVMBasicBlockAsValue(block))))
    }

    pub fn instructions(self) -> impl Iterator<Item = Value> {
        successors(Value::new(llvm!(LLVMGetFirstInstruction(LLVMValueAsBasicBlock(self.0)))), |last| last.next())
    }

    /// Every instruction of a function.
    pub fn body(self) -> impl Iterator<Item = Value> {
        self.blocks().flat_map(Value::instructions)
    }

    pub fn terminator(self) -> Value {
        Value(llvm!(LLVMGetBasicBlockTerminator(LLVMValueAsBasicBlock(self.0))))
    }

    /// The first instruction of a block that other code may go before.
    pub fn insertion_point(self) -> Value {
        use LLVMOpcode::*;
        let leads = |at: &Value| matches!(at.opcode(), LLVMPHI | LLVMLandingPad) || at.is_stack_slot();
        self.instructions().find(|at| !leads(at)).expect("a block ends with a terminator")
    }
}

/// Instructions.
impl Value {
    pub fn is_instruction(self) -> bool {
        self.kind() == LLVMValueKind::LLVMInstructionValueKind
    }

    pub fn typed<'a>(self) -> InstructionValue<'a> {
        llvm!(InstructionValue::new(self.0))
    }

    pub fn opcode(self) -> LLVMOpcode {
        if self.is_instruction() { llvm!(LLVMGetInstructionOpcode(self.0)) } else { llvm!(LLVMGetConstOpcode(self.0)) }
    }

    pub fn block(self) -> Value {
        Value(llvm!(LLVMBasicBlockAsValue(LLVMGetInstructionParent(self.0))))
    }

    pub fn function(self) -> Value {
        Value(llvm!(LLVMGetBasicBlockParent(LLVMGetInstructionParent(self.0))))
    }

    pub fn next(self) -> Option<Value> {
        Value::new(llvm!(LLVMGetNextInstruction(self.0)))
    }

    /// An `alloca` that is part of the function's frame, and so does nothing where it stands.
    pub fn is_stack_slot(self) -> bool {
        self.is_instruction()
            && self.opcode() == LLVMOpcode::LLVMAlloca
            && self.operand(0).integer().is_some()
            && self.function().blocks().next() == Some(self.block())
    }

    /// What a `call`, `invoke` or `callbr` calls.
    pub fn callee(self) -> Option<Value> {
        use LLVMOpcode::*;
        (self.is_instruction() && matches!(self.opcode(), LLVMCall | LLVMInvoke | LLVMCallBr))
            .then(|| Value(llvm!(LLVMGetCalledValue(self.0))))
    }

    /// The name of the function that this calls directly, or nothing.
    pub fn callee_name<'a>(self) -> &'a [u8] {
        self.callee().filter(|callee| callee.is_global()).map_or(&[], Value::name)
    }

    pub fn argument_count(self) -> u32 {
        llvm!(LLVMGetNumArgOperands(self.0))
    }

    /// The verifier wants a position on each call between two functions that have debug information.
    pub fn locate_at_start_of(self, function: Value) {
        let scope = llvm!(LLVMGetSubprogram(function.0));
        if !scope.is_null() {
            let context = llvm!(LLVMGetValueContext(self.0));
            let location = llvm!(LLVMDIBuilderCreateDebugLocation(context, 0, 0, scope, std::ptr::null_mut()));
            llvm!(LLVMInstructionSetDebugLoc(self.0, location));
        }
    }

    pub fn is_musttail(self) -> bool {
        self.opcode() == LLVMOpcode::LLVMCall
            && llvm!(LLVMGetTailCallKind(self.0)) == LLVMTailCallKind::LLVMTailCallKindMustTail
    }

    pub fn successors(self) -> impl Iterator<Item = Value> {
        (0..llvm!(LLVMGetNumSuccessors(self.0)))
            .map(move |index| Value(llvm!(LLVMBasicBlockAsValue(LLVMGetSuccessor(self.0, index)))))
    }

    /// The blocks and values of a `phi`.
    pub fn incoming(self) -> impl Iterator<Item = (Value, Value)> {
        (0..llvm!(LLVMCountIncoming(self.0))).map(move |index| {
            (Value(llvm!(LLVMBasicBlockAsValue(LLVMGetIncomingBlock(self.0, index)))), self.operand(index))
        })
    }
}
