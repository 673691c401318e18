//! The handle to a value of any kind, and its checked conversions to inkwell's handles.

use std::iter::successors;
use std::marker::PhantomData;
use std::ptr::NonNull;

use inkwell::basic_block::BasicBlock;
use inkwell::context::ContextRef;
use inkwell::llvm_sys::LLVMValue;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMBasicBlockRef, LLVMValueRef};
use inkwell::values::{AnyValue, FunctionValue, GlobalValue, InstructionValue, IntValue, PointerValue};

use super::kinds::{TypeKind, ValueKind};
use super::shim::{self, borrow_bytes};
use super::types::Type;

/// A handle to an LLVM value of any kind: a global, a constant, an argument, a block or an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value<'m>(NonNull<LLVMValue>, PhantomData<&'m ()>);

/// A position in the source, as debug information gives it. Without any, the names are empty.
#[derive(Default)]
pub struct DebugLocation<'m> {
    pub directory: &'m [u8],
    pub file: &'m [u8],
    pub line: u32,
}

impl<'m> Value<'m> {
    /// # Safety
    /// The pointer must be null, or that of a value which is live during `'m`.
    pub(super) unsafe fn new(raw: LLVMValueRef) -> Option<Self> {
        NonNull::new(raw).map(|raw| Self(raw, PhantomData))
    }

    /// # Safety
    /// The pointer must be that of a block which is live during `'m`.
    pub(super) unsafe fn of_raw_block(block: LLVMBasicBlockRef) -> Self {
        // SAFETY: the caller promises a live block.
        unsafe { Self::new(LLVMBasicBlockAsValue(block)) }.expect("a block is not null")
    }

    pub(super) fn raw(self) -> LLVMValueRef {
        self.0.as_ptr()
    }

    pub fn of(value: impl AnyValue<'m>) -> Self {
        // SAFETY: inkwell's handle is live for as long.
        unsafe { Self::new(value.as_value_ref()) }.expect("inkwell's handles are not null")
    }

    pub fn of_block(block: BasicBlock<'m>) -> Self {
        // SAFETY: inkwell's handle is live for as long.
        unsafe { Self::of_raw_block(block.as_mut_ptr()) }
    }

    pub fn kind(self) -> ValueKind {
        // SAFETY: every value has a kind.
        ValueKind::of_class(unsafe { shim::spectrace_class_of(self.raw()) })
    }

    pub(super) fn context(self) -> ContextRef<'m> {
        // SAFETY: every value has a type, and the context that owns both outlives them.
        unsafe { ContextRef::new(LLVMGetTypeContext(LLVMTypeOf(self.raw()))) }
    }

    pub fn ty(self) -> Type<'m> {
        // SAFETY: every value has a type, which its context owns.
        unsafe { Type::new(LLVMTypeOf(self.raw())) }
    }

    /// Lists the values that have this one as an operand, once for each use.
    pub fn users(self) -> impl Iterator<Item = Self> {
        // SAFETY: every value has a list of uses. An edit can move those, so all are read before this returns.
        let users: Vec<Self> = unsafe {
            successors(NonNull::new(LLVMGetFirstUse(self.raw())), |last| NonNull::new(LLVMGetNextUse(last.as_ptr())))
                .filter_map(|link| Self::new(LLVMGetUser(link.as_ptr())))
                .collect()
        };
        users.into_iter()
    }

    fn operand_count(self) -> u32 {
        // SAFETY: the count is asked only of a user.
        unsafe { if LLVMIsAUser(self.raw()).is_null() { 0 } else { LLVMGetNumOperands(self.raw()) as u32 } }
    }

    pub fn operand(self, index: u32) -> Self {
        assert!(index < self.operand_count());
        // SAFETY: the value is a user and has this operand.
        unsafe { Self::new(LLVMGetOperand(self.raw(), index)) }.expect("valid IR has no null operand")
    }

    pub fn operands(self) -> impl ExactSizeIterator<Item = Self> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    /// Gives the position of an instruction, a function or a variable.
    pub fn debug_location(self) -> DebugLocation<'m> {
        if !(self.is_instruction() || self.is_function() || self.is_variable()) {
            return DebugLocation::default();
        }
        // SAFETY: these calls take those three kinds, and give metadata strings, which the context owns.
        unsafe {
            DebugLocation {
                directory: borrow_bytes(|len| LLVMGetDebugLocDirectory(self.raw(), len)),
                file: borrow_bytes(|len| LLVMGetDebugLocFilename(self.raw(), len)),
                line: LLVMGetDebugLocLine(self.raw()),
            }
        }
    }

    /// Gives the column of an instruction, or 0.
    pub fn column(self) -> u32 {
        // SAFETY: the value is an instruction.
        if self.is_instruction() { unsafe { LLVMGetDebugLocColumn(self.raw()) } } else { 0 }
    }

    pub fn is_global(self) -> bool {
        self.as_global().is_some()
    }

    pub fn is_function(self) -> bool {
        self.kind() == ValueKind::Function
    }

    pub fn is_variable(self) -> bool {
        self.kind() == ValueKind::Variable
    }

    pub fn is_instruction(self) -> bool {
        self.as_instruction().is_some()
    }

    pub(super) fn as_global(self) -> Option<GlobalValue<'m>> {
        // SAFETY: any value may be asked, and only a global is converted.
        unsafe { (!LLVMIsAGlobalValue(self.raw()).is_null()).then(|| GlobalValue::new(self.raw())) }
    }

    pub(super) fn as_instruction(self) -> Option<InstructionValue<'m>> {
        // SAFETY: any value may be asked, and only an instruction is converted.
        unsafe { (!LLVMIsAInstruction(self.raw()).is_null()).then(|| InstructionValue::new(self.raw())) }
    }

    /// Gives inkwell's handle to an instruction, which must be in a block.
    pub fn instruction(self) -> InstructionValue<'m> {
        self.as_instruction().filter(|it| it.get_parent().is_some()).expect("it is an instruction in a block")
    }

    pub fn as_function(self) -> Option<FunctionValue<'m>> {
        // SAFETY: inkwell checks the kind.
        unsafe { FunctionValue::new(self.raw()) }
    }

    pub fn as_block(self) -> Option<BasicBlock<'m>> {
        let is_block = self.kind() == ValueKind::Block;
        // SAFETY: the value is a block.
        is_block.then(|| unsafe { BasicBlock::new(LLVMValueAsBasicBlock(self.raw())) })?
    }

    pub fn as_pointer(self) -> Option<PointerValue<'m>> {
        // SAFETY: the value is a pointer.
        (self.ty().kind() == TypeKind::Pointer).then(|| unsafe { PointerValue::new(self.raw()) })
    }

    pub fn as_int(self) -> Option<IntValue<'m>> {
        // SAFETY: the value is an integer.
        (self.ty().kind() == TypeKind::Integer).then(|| unsafe { IntValue::new(self.raw()) })
    }
}
