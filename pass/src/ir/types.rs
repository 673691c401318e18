//! LLVM's types, and their sizes on the target.

use std::marker::PhantomData;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMTypeRef;
use inkwell::llvm_sys::target::{LLVMABISizeOfType, LLVMOffsetOfElement, LLVMTargetDataRef};

use super::kinds::{self, TypeKind};
use super::shim::take_message;

/// A handle to an LLVM type of any kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type<'m>(LLVMTypeRef, PhantomData<&'m ()>);

impl Type<'_> {
    /// # Safety
    /// The pointer must be that of a type, and its context must outlive the handle.
    pub(super) unsafe fn new(raw: LLVMTypeRef) -> Self {
        Self(raw, PhantomData)
    }

    pub fn kind(self) -> TypeKind {
        // SAFETY: every type has a kind.
        TypeKind::of(unsafe { kinds::LLVMGetTypeKind(self.0) })
    }

    /// Prints the type as a file of IR would have it.
    pub fn to_text(self) -> Vec<u8> {
        // SAFETY: any type can be printed, and the message is ours.
        unsafe { take_message(LLVMPrintTypeToString(self.0)) }
    }

    /// Gives the width of an integer type.
    pub fn bits(self) -> Option<u32> {
        (self.kind() == TypeKind::Integer).then(|| self.parameter() as u32)
    }

    /// Gives the address space of a pointer type.
    pub fn address_space(self) -> Option<u32> {
        (self.kind() == TypeKind::Pointer).then(|| self.parameter() as u32)
    }

    pub fn is_variadic(self) -> bool {
        self.kind() == TypeKind::Function && self.parameter() != 0
    }

    /// Lists the fields of a struct, the element of an array or vector, or a function's result and parameters.
    pub fn subtypes(self) -> Vec<Self> {
        // SAFETY: every type has such a list, and the vector has room for all of it.
        unsafe {
            let mut subtypes = vec![std::ptr::null_mut(); LLVMGetNumContainedTypes(self.0) as usize];
            LLVMGetSubtypes(self.0, subtypes.as_mut_ptr());
            subtypes.into_iter().map(|raw| Self::new(raw)).collect()
        }
    }

    /// Gives the type of a struct's field.
    fn field(self, index: u32) -> Self {
        // SAFETY: the assertion checks that it is a struct, and then that it has the field.
        unsafe {
            assert!(self.kind() == TypeKind::Struct && index < LLVMCountStructElementTypes(self.0));
            Self::new(LLVMStructGetTypeAtIndex(self.0, index))
        }
    }

    /// Gives the one number that, with the kind and the subtypes, makes up the type.
    pub fn parameter(self) -> u64 {
        // SAFETY: each call is made only for the kind of type that it is meant for.
        unsafe {
            match self.kind() {
                TypeKind::Integer => LLVMGetIntTypeWidth(self.0).into(),
                TypeKind::Array => LLVMGetArrayLength2(self.0),
                TypeKind::Vector => LLVMGetVectorSize(self.0).into(),
                TypeKind::Pointer => LLVMGetPointerAddressSpace(self.0).into(),
                TypeKind::Struct => LLVMIsPackedStruct(self.0) as u64,
                TypeKind::Function => LLVMIsFunctionVarArg(self.0) as u64,
                _ => 0,
            }
        }
    }

    pub(super) fn is_sized(self) -> bool {
        // SAFETY: any type may be asked.
        unsafe { LLVMTypeIsSized(self.0) != 0 }
    }
}

/// Says how the module's target lays types out in memory.
#[derive(Clone, Copy)]
pub struct DataLayout<'m>(LLVMTargetDataRef, PhantomData<&'m ()>);

impl<'m> DataLayout<'m> {
    /// # Safety
    /// The layout must be live during `'m`.
    pub(super) unsafe fn new(raw: LLVMTargetDataRef) -> Self {
        Self(raw, PhantomData)
    }

    /// Gives the bytes that a value takes in an array, or 0 for a type without a size.
    pub fn size(self, ty: Type<'m>) -> u64 {
        // SAFETY: the type has a size.
        if ty.is_sized() { unsafe { LLVMABISizeOfType(self.0, ty.0) } } else { 0 }
    }

    /// Gives the offset and the type of a struct's field.
    pub fn field(self, structure: Type<'m>, index: u32) -> (u64, Type<'m>) {
        let field = structure.field(index);
        assert!(structure.is_sized());
        // SAFETY: the type is a struct that has a size and this field.
        (unsafe { LLVMOffsetOfElement(self.0, structure.0, index) }, field)
    }
}
