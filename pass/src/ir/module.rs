//! The LLVM module that the pass is running on.

use std::ffi::CStr;
use std::iter::successors;
use std::mem::ManuallyDrop;
use std::ops::Deref;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};
use inkwell::llvm_sys::target::LLVMGetModuleDataLayout;
use inkwell::module::Module;

use super::{Layout, Value, borrow, llvm, shim};

/// Borrows the compiler's module.
pub struct Unit<'ctx>(ManuallyDrop<Module<'ctx>>);

impl<'ctx> Deref for Unit<'ctx> {
    type Target = Module<'ctx>;

    fn deref(&self) -> &Module<'ctx> {
        &self.0
    }
}

impl Unit<'_> {
    /// # Safety
    /// The module must outlive the result.
    pub unsafe fn new(module: LLVMModuleRef) -> Self {
        Self(ManuallyDrop::new(llvm!(Module::new(module))))
    }

    fn list(
        &self,
        first: unsafe extern "C" fn(LLVMModuleRef) -> LLVMValueRef,
        next: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef,
    ) -> impl Iterator<Item = Value> + use<> {
        successors(Value::new(llvm!(first(self.as_mut_ptr()))), move |last| Value::new(llvm!(next(last.0))))
    }

    /// The functions that have a body.
    pub fn functions(&self) -> Vec<Value> {
        self.list(LLVMGetFirstFunction, LLVMGetNextFunction).filter(|function| !function.is_declaration()).collect()
    }

    pub fn indirect_functions(&self) -> impl Iterator<Item = Value> + use<> {
        self.list(LLVMGetFirstGlobalIFunc, LLVMGetNextGlobalIFunc)
    }

    /// Every global, declared or defined.
    pub fn globals(&self) -> impl Iterator<Item = Value> + use<> {
        (self.list(LLVMGetFirstFunction, LLVMGetNextFunction))
            .chain(self.list(LLVMGetFirstGlobal, LLVMGetNextGlobal))
            .chain(self.list(LLVMGetFirstGlobalAlias, LLVMGetNextGlobalAlias))
            .chain(self.indirect_functions())
    }

    pub fn layout(&self) -> Layout {
        Layout(llvm!(LLVMGetModuleDataLayout(self.as_mut_ptr())))
    }

    pub fn target(&self) -> &[u8] {
        llvm!(CStr::from_ptr(LLVMGetTarget(self.as_mut_ptr()))).to_bytes()
    }

    pub fn source_name(&self) -> &[u8] {
        borrow(|len| llvm!(LLVMGetSourceFileName(self.as_mut_ptr(), len)))
    }

    pub fn assembly(&self) -> &[u8] {
        borrow(|len| llvm!(LLVMGetModuleInlineAsm(self.as_mut_ptr(), len)))
    }

    /// The compiler's name and version.
    pub fn compiler(&self) -> &[u8] {
        let ident = self.get_global_metadata("llvm.ident").into_iter().next();
        let text = ident.and_then(|node| Value::of(node).operands().next());
        text.map_or(&[], Value::metadata_text)
    }

    /// With `-fno-ident` the compiler does not name itself, and its LLVM has to stand for it.
    pub fn compiler_or_llvm(&self) -> String {
        match self.compiler() {
            [] => format!("LLVM {:?}", inkwell::support::get_llvm_version()),
            name => String::from_utf8_lossy(name).into_owned(),
        }
    }

    /// Whether the code is compiled so that it can go into a shared library.
    pub fn may_be_shared(&self) -> bool {
        llvm!(shim::spectrace_may_be_shared(self.as_mut_ptr()))
    }
}
