//! Declares the functions of cpp/shim.cpp and cpp/pipeline.cpp. A parameter's name says which kind of value it must be.

use std::ffi::{c_char, c_void};

use inkwell::llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};

unsafe extern "C" {
    pub fn spectrace_register(pass_builder: *mut c_void);

    pub fn spectrace_canonicalize_exception_handling(module: LLVMModuleRef);
    pub fn spectrace_remove_coverage(module: LLVMModuleRef);
    pub fn spectrace_weaken_unused_roots(module: LLVMModuleRef);
    pub fn spectrace_may_be_shared(module: LLVMModuleRef) -> bool;

    pub fn spectrace_split_edge(terminator: LLVMValueRef, successor: u32) -> LLVMValueRef;
    pub fn spectrace_insert_if(bit: LLVMValueRef, instruction: LLVMValueRef) -> LLVMValueRef;
    pub fn spectrace_insert_unlikely_exit(bit: LLVMValueRef, instruction: LLVMValueRef) -> LLVMValueRef;
    pub fn spectrace_insert_unlikely_if_else(
        bit: LLVMValueRef,
        instruction: LLVMValueRef,
        jumps: &mut [LLVMValueRef; 2],
    );
    pub fn spectrace_promote_to_register(alloca: LLVMValueRef);
    pub fn spectrace_delete_detached(instruction_or_variable: LLVMValueRef);

    pub fn spectrace_is_address_taken(function: LLVMValueRef) -> bool;
    pub fn spectrace_is_dso_local(global: LLVMValueRef) -> bool;
    pub fn spectrace_has_implicit_section(variable: LLVMValueRef) -> bool;
    pub fn spectrace_set_bss_section(variable: LLVMValueRef, name: *const u8, len: usize);
    pub fn spectrace_exempt_from_sanitizers(variable: LLVMValueRef);
    pub fn spectrace_append_to_used(variable: LLVMValueRef) -> LLVMValueRef;

    /// This is part of the C API, but llvm-sys declares the length as a value.
    pub fn LLVMGetRawDataValues(constant_data: LLVMValueRef, len: *mut usize) -> *const c_char;
}

/// Borrows a string that LLVM gives as a pointer and a length.
///
/// # Safety
/// `get` must give null, or the start of as many bytes as it says, which do not change during `'a`.
pub unsafe fn borrow_bytes<'a, Len: Default + TryInto<usize>>(get: impl FnOnce(&mut Len) -> *const c_char) -> &'a [u8] {
    let mut len = Len::default();
    let start = get(&mut len);
    // SAFETY: the pointer is not null, and the caller promises the rest.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start.cast(), len.try_into().unwrap_or(0)) } }
}
