//! The functions of shim.cpp.

use std::ffi::{c_char, c_void};

use inkwell::llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};

unsafe extern "C" {
    pub fn spectrace_register(pass_builder: *mut c_void);
    pub fn spectrace_settle_unwinding(module: LLVMModuleRef);
    pub fn spectrace_split_edge(terminator: LLVMValueRef, successor: u32) -> LLVMValueRef;
    pub fn spectrace_rare_dead_end(condition: LLVMValueRef, before: LLVMValueRef) -> LLVMValueRef;
    /// Gives the jumps that end the arm for a true condition and the other one.
    pub fn spectrace_rare_fork(condition: LLVMValueRef, before: LLVMValueRef, jumps: &mut [LLVMValueRef; 2]);
    pub fn spectrace_weaken_unused_roots(module: LLVMModuleRef);
    pub fn spectrace_promote(stack_slot: LLVMValueRef);
    pub fn spectrace_is_address_taken(function: LLVMValueRef) -> bool;
    pub fn spectrace_is_dso_local(global: LLVMValueRef) -> bool;
    pub fn spectrace_may_be_shared(module: LLVMModuleRef) -> bool;
    pub fn spectrace_put_in_zero_section(global: LLVMValueRef, name: *const u8, len: usize);
    pub fn spectrace_hide_from_sanitizers(global: LLVMValueRef);
    pub fn spectrace_keep_untouched(global: LLVMValueRef);

    /// Part of the C API, but llvm-sys declares the length as a value.
    pub fn LLVMGetRawDataValues(constant: LLVMValueRef, len: *mut usize) -> *const c_char;
}
