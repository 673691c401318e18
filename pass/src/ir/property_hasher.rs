//! Fingerprints of all that a value carries besides its type and operands. properties.cpp computes them.

use std::ffi::c_void;

use inkwell::llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};
use spectrace_model::Fingerprint;

use super::{Unit, Value, llvm};

unsafe extern "C" {
    fn spectrace_properties_new(module: LLVMModuleRef) -> *mut c_void;
    fn spectrace_properties_delete(properties: *mut c_void);
    fn spectrace_properties_of(properties: *mut c_void, value: LLVMValueRef) -> u64;
    fn spectrace_properties_of_module(properties: *mut c_void) -> u64;
    fn spectrace_has_section_by_pragma(global: LLVMValueRef) -> bool;
    fn spectrace_binding_of(global: LLVMValueRef) -> u64;
}

/// Remembers what it has hashed, so the module must not change while it lives.
pub struct Properties(*mut c_void);

impl Properties {
    pub fn new(unit: &Unit) -> Self {
        Self(llvm!(spectrace_properties_new(unit.as_mut_ptr())))
    }

    /// Of the value's flags, attributes and metadata, and of a global's section and alignment.
    pub fn of(&mut self, value: Value) -> Fingerprint {
        Fingerprint(llvm!(spectrace_properties_of(self.0, value.0)))
    }

    /// Of the target, the module's flags and its named metadata.
    pub fn of_module(&mut self) -> Fingerprint {
        Fingerprint(llvm!(spectrace_properties_of_module(self.0)))
    }

    /// Of what tells the linker and the loader how to treat a global's name: its linkage and its visibility.
    pub fn binding(global: Value) -> Fingerprint {
        Fingerprint(llvm!(spectrace_binding_of(global.0)))
    }
}

impl Value {
    /// `#pragma clang section` gives a variable attributes in place of a section.
    pub fn has_section_by_pragma(self) -> bool {
        llvm!(spectrace_has_section_by_pragma(self.0))
    }
}

impl Drop for Properties {
    fn drop(&mut self) {
        llvm!(spectrace_properties_delete(self.0));
    }
}
