//! Reads and removes attributes and metadata.

use std::cell::RefCell;

use inkwell::attributes::Attribute;
use inkwell::attributes::AttributeLoc::{Function, Param};
use inkwell::llvm_sys::core::LLVMGlobalEraseMetadata;
use rustc_hash::FxHashMap;

use super::value::Value;

impl Value<'_> {
    /// Says whether a function or a call has a built-in attribute. A call also has those of the function that it names.
    pub fn has_attribute(self, name: &'static str) -> bool {
        let kind = kind_of(name);
        let function = self.callee().unwrap_or(self).as_function();
        self.as_call().is_some_and(|call| call.get_enum_attribute(Function, kind).is_some())
            || function.is_some_and(|function| function.get_enum_attribute(Function, kind).is_some())
    }

    /// Says whether a function has an attribute whose key is a string.
    pub fn has_string_attribute(self, key: &str) -> bool {
        self.as_function().is_some_and(|function| function.get_string_attribute(Function, key).is_some())
    }

    /// Says whether this is an instruction with a kind of metadata.
    pub fn has_metadata(self, kind: &str) -> bool {
        self.as_instruction().is_some_and(|at| at.get_metadata(self.context().get_kind_id(kind)).is_some())
    }

    /// Takes a kind of metadata off a function.
    pub fn erase_metadata(self, kind: &str) {
        assert!(self.is_function());
        // SAFETY: the value is a function.
        unsafe { LLVMGlobalEraseMetadata(self.raw(), self.context().get_kind_id(kind)) }
    }

    /// Gives the parameter that says where a function is to put its result, if it returns that in memory.
    pub fn result_parameter(self) -> Option<Self> {
        let function = self.as_function()?;
        let is_for_result = |index| function.get_enum_attribute(Param(index), kind_of("sret")).is_some();
        self.parameters().zip(0..).find_map(|(parameter, index)| is_for_result(index).then_some(parameter))
    }

    /// Says whether a call is declared to come back, exactly once.
    pub fn always_returns(self) -> bool {
        self.has_attribute("willreturn") && self.has_attribute("nounwind") && !self.has_attribute("returns_twice")
    }

    /// Removes a built-in attribute from a function.
    pub fn remove_attribute(self, name: &'static str) {
        let function = self.as_function().expect("it is a function");
        function.remove_enum_attribute(Function, kind_of(name));
    }

    /// Removes a built-in attribute from a function and from its direct calls.
    pub fn remove_attribute_with_calls(self, name: &'static str) {
        let kind = kind_of(name);
        self.calls().filter_map(Value::as_call).for_each(|call| call.remove_enum_attribute(Function, kind));
        self.remove_attribute(name);
    }
}

/// Gives a built-in attribute's number. LLVM finds one by comparing its name with a hundred others.
fn kind_of(name: &'static str) -> u32 {
    thread_local!(static KINDS: RefCell<FxHashMap<&'static str, u32>> = RefCell::default());
    KINDS.with_borrow_mut(|kinds| *kinds.entry(name).or_insert_with(|| Attribute::get_named_enum_kind_id(name)))
}
