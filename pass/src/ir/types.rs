//! Types, and their sizes on the target.

use inkwell::llvm_sys::LLVMTypeKind;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMTypeRef;
use inkwell::llvm_sys::target::{LLVMABISizeOfType, LLVMOffsetOfElement, LLVMTargetDataRef};

use super::llvm;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(pub LLVMTypeRef);

impl Type {
    pub fn kind(self) -> LLVMTypeKind {
        llvm!(LLVMGetTypeKind(self.0))
    }

    /// The width of an integer type.
    pub fn bits(self) -> Option<u32> {
        (self.kind() == LLVMTypeKind::LLVMIntegerTypeKind).then(|| llvm!(LLVMGetIntTypeWidth(self.0)))
    }

    /// The fields of a struct, the element of an array or vector, or a function's result and parameters.
    pub fn parts(self) -> Vec<Type> {
        let mut parts = vec![std::ptr::null_mut(); llvm!(LLVMGetNumContainedTypes(self.0)) as usize];
        llvm!(LLVMGetSubtypes(self.0, parts.as_mut_ptr()));
        parts.into_iter().map(Type).collect()
    }

    pub fn field(self, index: u32) -> Type {
        Type(llvm!(LLVMStructGetTypeAtIndex(self.0, index)))
    }

    /// The one number that, with the kind and the parts, makes up the type.
    pub fn detail(self) -> u64 {
        use LLVMTypeKind::*;
        match self.kind() {
            LLVMIntegerTypeKind => llvm!(LLVMGetIntTypeWidth(self.0)).into(),
            LLVMArrayTypeKind => llvm!(LLVMGetArrayLength2(self.0)),
            LLVMVectorTypeKind | LLVMScalableVectorTypeKind => llvm!(LLVMGetVectorSize(self.0)).into(),
            LLVMPointerTypeKind => llvm!(LLVMGetPointerAddressSpace(self.0)).into(),
            LLVMStructTypeKind => llvm!(LLVMIsPackedStruct(self.0)) as u64,
            LLVMFunctionTypeKind => llvm!(LLVMIsFunctionVarArg(self.0)) as u64,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Layout(pub LLVMTargetDataRef);

impl Layout {
    pub fn size(self, ty: Type) -> u64 {
        if llvm!(LLVMTypeIsSized(ty.0)) != 0 { llvm!(LLVMABISizeOfType(self.0, ty.0)) } else { 0 }
    }

    pub fn offset(self, structure: Type, field: u32) -> u64 {
        llvm!(LLVMOffsetOfElement(self.0, structure.0, field))
    }
}
