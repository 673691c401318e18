//! Reads and marks global variables and functions.

use inkwell::llvm_sys::core::*;
use inkwell::module::Linkage;
use inkwell::values::{FunctionValue, GlobalValue};

use super::shim::{self, borrow_bytes};
use super::types::Type;
use super::value::Value;

impl<'m> Value<'m> {
    /// Gives the name of a global. Other values give an empty one, since LLVM may rename those when they move.
    pub fn name(self) -> &'m [u8] {
        // SAFETY: a global keeps its name for as long as handles exist.
        if self.is_global() { unsafe { borrow_bytes(|len| LLVMGetValueName2(self.raw(), len)) } } else { &[] }
    }

    pub fn is_declaration(self) -> bool {
        self.as_global().is_some_and(GlobalValue::is_declaration)
    }

    pub fn linkage(self) -> Option<Linkage> {
        self.as_global().map(GlobalValue::get_linkage)
    }

    pub fn has_local_linkage(self) -> bool {
        matches!(self.linkage(), Some(Linkage::Internal | Linkage::Private))
    }

    /// Says whether a call is sure to run this module's body of the function, or one from the same source.
    pub fn has_final_definition(self) -> bool {
        match self.linkage() {
            // SAFETY: only a global has a linkage.
            Some(Linkage::External) => !self.is_declaration() && unsafe { shim::spectrace_is_dso_local(self.raw()) },
            Some(Linkage::LinkOnceODR | Linkage::WeakODR) => true,
            _ => self.has_local_linkage(),
        }
    }

    /// Gives the section that a function or a variable asks for, which is empty for most.
    pub fn section(self) -> Vec<u8> {
        let global = self.as_global().filter(|_| self.is_function() || self.is_variable());
        global.and_then(|global| Some(global.get_section()?.to_bytes().to_vec())).unwrap_or_default()
    }

    /// Says whether `#pragma clang section` gave a variable attributes in place of a section.
    pub fn has_implicit_section(self) -> bool {
        // SAFETY: the value is a variable.
        self.is_variable() && unsafe { shim::spectrace_has_implicit_section(self.raw()) }
    }

    /// Gives the type of what a global points to.
    pub fn value_type(self) -> Type<'m> {
        assert!(self.is_global());
        // SAFETY: the value is a global.
        unsafe { Type::new(LLVMGlobalGetValueType(self.raw())) }
    }

    /// Gives the initial value of a variable that is defined here.
    pub fn initializer(self) -> Option<Self> {
        self.is_variable().then(|| self.operands().next())?
    }

    pub fn is_constant_variable(self) -> bool {
        self.is_variable() && self.as_global().is_some_and(GlobalValue::is_constant)
    }

    pub fn is_thread_local(self) -> bool {
        self.is_variable() && self.as_global().is_some_and(GlobalValue::is_thread_local)
    }

    /// Puts a variable of zeros in a section that takes no room in the file.
    pub fn set_bss_section(self, name: &str) {
        assert!(self.is_variable());
        // SAFETY: the value is a variable, and LLVM copies the name.
        unsafe { shim::spectrace_set_bss_section(self.raw(), name.as_ptr(), name.len()) }
    }

    /// Keeps the address sanitizers from padding or tagging a variable.
    pub fn exempt_from_sanitizers(self) {
        assert!(self.is_variable());
        // SAFETY: the value is a variable.
        unsafe { shim::spectrace_exempt_from_sanitizers(self.raw()) }
    }

    pub fn is_intrinsic(self) -> bool {
        self.is_function() && self.name().starts_with(b"llvm.")
    }

    /// Says whether a function is used in any other way than by calling it.
    pub fn is_address_taken(self) -> bool {
        let only_calls = |user: Self| {
            let is_call = user.callee() == Some(self) && user.called_type() == self.value_type();
            is_call && user.operands().filter(|&operand| operand == self).count() == 1
        };
        // Up to LLVM 20, the address of a label has its function as an operand.
        self.is_function() && !self.users().all(|user| only_calls(user) || user.block_address().is_some())
    }

    /// Gives the routine that unwinds a function's frames.
    pub fn personality(self) -> Option<Self> {
        let has_one = self.as_function().is_some_and(FunctionValue::has_personality_function);
        // SAFETY: the value is a function that has one.
        has_one.then(|| unsafe { Value::new(LLVMGetPersonalityFn(self.raw())) })?
    }

    pub fn parameters(self) -> impl Iterator<Item = Self> {
        let count = self.as_function().map_or(0, FunctionValue::count_params);
        // SAFETY: the value is a function that has this parameter.
        (0..count).filter_map(move |index| unsafe { Value::new(LLVMGetParam(self.raw(), index)) })
    }

    pub fn blocks(self) -> impl Iterator<Item = Self> {
        self.as_function().into_iter().flat_map(FunctionValue::get_basic_block_iter).map(Value::of_block)
    }
}
