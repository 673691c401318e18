//! Declares the adapter's functions, which are in `cpp/`. A parameter's name says which kind of value it must be.

use std::ffi::{CStr, c_char, c_void};
use std::sync::LazyLock;

use inkwell::llvm_sys::prelude::{LLVMMetadataRef, LLVMModuleRef, LLVMValueRef};

use super::plugin::adapter_function;

type DeclarationVisitor = unsafe extern "C" fn(*mut c_void, LLVMMetadataRef, LLVMValueRef, bool);

/// Defines functions that call the adapter's of the same name. Each finds its address when it is first called.
macro_rules! from_adapter {
    ($(fn $name:ident($($parameter:ident: $ty:ty),*) $(-> $result:ty)?;)*) => {$(
        pub unsafe fn $name($($parameter: $ty),*) $(-> $result)? {
            type Signature = unsafe extern "C" fn($($ty),*) $(-> $result)?;
            static FUNCTION: LazyLock<Signature> = LazyLock::new(|| {
                let name = CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes());
                // SAFETY: the adapter defines the name as a function with this signature.
                unsafe { std::mem::transmute::<*mut c_void, Signature>(adapter_function(name.expect("it has one zero"))) }
            });
            // SAFETY: the caller passes what the parameters' names ask for.
            unsafe { FUNCTION($($parameter),*) }
        }
    )*};
}

from_adapter! {
    fn spectrace_describe_plugin(description: *mut c_void, version: *const c_char, steps: *const c_void);
    fn spectrace_canonicalize_exception_handling(module: LLVMModuleRef);

    fn spectrace_split_edge(terminator: LLVMValueRef, successor: u32) -> LLVMValueRef;
    fn spectrace_insert_if(bit: LLVMValueRef, instruction: LLVMValueRef) -> LLVMValueRef;
    fn spectrace_insert_unlikely_exit(bit: LLVMValueRef, instruction: LLVMValueRef) -> LLVMValueRef;
    fn spectrace_insert_unlikely_if_else(bit: LLVMValueRef, instruction: LLVMValueRef, jumps: *mut [LLVMValueRef; 2]);
    fn spectrace_promote_to_register(alloca: LLVMValueRef);
    fn spectrace_class_of(value: LLVMValueRef) -> u8;
    fn spectrace_class_name(class: u8) -> *const c_char;
    fn spectrace_case_value(switch: LLVMValueRef, successor: u32) -> LLVMValueRef;
    fn spectrace_raw_data(constant_data: LLVMValueRef, len: *mut usize) -> *const c_char;

    fn spectrace_is_dso_local(global: LLVMValueRef) -> bool;
    fn spectrace_make_external_weak(declaration: LLVMValueRef);
    fn spectrace_remove_dead_constant_users(global: LLVMValueRef);
    fn spectrace_has_implicit_section(variable: LLVMValueRef) -> bool;
    fn spectrace_set_bss_section(variable: LLVMValueRef, name: *const u8, len: usize);
    fn spectrace_exempt_from_sanitizers(variable: LLVMValueRef);

    fn spectrace_hasher_new(module: LLVMModuleRef) -> *mut c_void;
    fn spectrace_hasher_delete(hasher: *mut c_void);
    fn spectrace_hash_value(hasher: *mut c_void, value: LLVMValueRef) -> u64;
    fn spectrace_hash_module(hasher: *mut c_void) -> u64;
    fn spectrace_hash_binding(global: LLVMValueRef) -> u64;

    fn spectrace_read_debug_node(node: LLVMMetadataRef, fields: *mut c_void);
    fn spectrace_visit_declarations(instruction: LLVMValueRef, context: *mut c_void, visit: DeclarationVisitor);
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

/// Copies a string that LLVM has allocated for its caller, and frees it.
///
/// # Safety
/// The message must be such a string, which is not used again.
pub unsafe fn take_message(message: *mut c_char) -> Vec<u8> {
    // SAFETY: the caller promises a C string of ours, and it is freed once it has been copied.
    unsafe {
        let bytes = CStr::from_ptr(message).to_bytes().to_vec();
        inkwell::llvm_sys::core::LLVMDisposeMessage(message);
        bytes
    }
}
