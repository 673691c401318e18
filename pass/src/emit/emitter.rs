//! Builds the pieces of IR that markers and probes have in common.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::ContextRef;
use inkwell::intrinsics::Intrinsic;
use inkwell::module::Linkage;
use inkwell::types::{BasicTypeEnum, FunctionType, IntType, PointerType};
use inkwell::values::{
    BasicMetadataValueEnum, BasicValue, BasicValueEnum, FunctionValue, GlobalValue, IntValue, PointerValue,
};
use inkwell::{AddressSpace, GlobalVisibility, ThreadLocalMode};
use spectrace_abi::{ThreadView, names};

use crate::ir::{IrModule, Value};

/// Unwraps a builder's result. It fails only without a position, and [`Emitter::before`] gives it one.
pub trait BuilderResult<T> {
    fn built(self) -> T;
}

impl<T> BuilderResult<T> for Result<T, BuilderError> {
    fn built(self) -> T {
        self.expect("the builder has a position")
    }
}

/// An IR builder for one module, with the types that it needs most.
pub struct Emitter<'a, 'm> {
    pub module: &'a IrModule<'m>,
    pub context: ContextRef<'m>,
    pub builder: Builder<'m>,
    pub word: IntType<'m>,
    pub pointer: PointerType<'m>,
}

impl<'a, 'm> Emitter<'a, 'm> {
    pub fn new(module: &'a IrModule<'m>) -> Self {
        let context = module.get_context();
        let (word, pointer) = (context.i64_type(), context.ptr_type(AddressSpace::default()));
        Self { module, context, builder: context.create_builder(), word, pointer }
    }

    /// Puts the builder before an instruction.
    pub fn before(&self, instruction: Value) -> &Builder<'m> {
        self.builder.position_before(&instruction.instruction());
        &self.builder
    }

    /// Gives a constant of 64 bits.
    pub fn number(&self, number: i64) -> IntValue<'m> {
        self.word.const_int(number as u64, true)
    }

    /// Declares an intrinsic. Its `overloads` are left out for a version of LLVM in which it has none.
    pub fn intrinsic(&self, name: &str, overloads: &[BasicTypeEnum]) -> FunctionValue<'m> {
        let intrinsic = Intrinsic::find(name).expect("every supported LLVM has it");
        let overloads = if intrinsic.is_overloaded() { overloads } else { &[] };
        intrinsic.get_declaration(self.module, overloads).expect("the caller gives the overloads")
    }

    pub fn call(
        &self,
        function: FunctionValue<'m>,
        arguments: &[BasicMetadataValueEnum<'m>],
    ) -> Option<BasicValueEnum<'m>> {
        self.builder.build_call(function, arguments, "").built().try_as_basic_value().basic()
    }

    /// Declares one of the runtime's functions.
    pub fn runtime_function(&self, name: &str, ty: FunctionType<'m>) -> FunctionValue<'m> {
        let function = self.module.get_function(name).unwrap_or_else(|| self.module.add_function(name, ty, None));
        function.as_global_value().set_visibility(GlobalVisibility::Hidden);
        function.add_attribute(AttributeLoc::Function, self.attribute("nounwind"));
        function
    }

    /// Defines the symbol whose presence turns on a part of the runtime.
    pub fn request_runtime_feature(&self, name: &str) {
        self.define_note(name, b"");
    }

    /// Defines a string that many modules may define, and that the runtime or a wrapper looks for.
    pub fn define_note(&self, name: &str, text: &[u8]) -> GlobalValue<'m> {
        let text = self.context.const_string(text, true);
        let note = self.module.add_global(text.get_type(), None, name);
        note.set_initializer(&text);
        note.set_constant(true);
        note.set_linkage(Linkage::WeakAny);
        note.set_visibility(GlobalVisibility::Hidden);
        // Link-time optimization cannot see that anything refers to it.
        self.keep_untouched(note);
        note
    }

    /// Keeps the optimizer, the linker and the sanitizers from dropping or changing a variable.
    pub fn keep_untouched(&self, variable: GlobalValue<'m>) {
        Value::of(variable).exempt_from_sanitizers();
        self.module.append_to_used(variable);
    }

    /// Declares the runtime's byte that says whether a probe may go straight to thread-local storage.
    pub fn ready_flag(&self) -> GlobalValue<'m> {
        self.module.get_global(names::IS_READY).unwrap_or_else(|| {
            let flag = self.module.add_global(self.context.i8_type(), None, names::IS_READY);
            flag.set_visibility(GlobalVisibility::Hidden);
            flag
        })
    }

    /// Moves the `alloca`s after `start` before it, so that they stay in the entry block when that is split there.
    pub fn hoist_static_allocas(&self, start: Value) {
        let slots: Vec<Value> =
            std::iter::successors(Some(start), |at| at.next()).filter(|at| at.is_static_alloca()).collect();
        for slot in slots.into_iter().map(Value::instruction) {
            slot.remove_from_basic_block();
            self.before(start).insert_instruction(&slot, None);
        }
    }

    /// Builds the address of the running thread's copy of a thread-local variable.
    pub fn address_in_this_thread(&self, variable: PointerValue<'m>) -> PointerValue<'m> {
        let intrinsic = self.intrinsic("llvm.threadlocal.address", &[self.pointer.into()]);
        self.call(intrinsic, &[variable.into()]).expect("it has a result").into_pointer_value()
    }

    /// Declares the runtime's thread-local state.
    pub fn thread(&self) -> GlobalValue<'m> {
        self.module.get_global(names::THREAD).unwrap_or_else(|| {
            let thread =
                self.module.add_global(self.word.array_type(size_of::<ThreadView>() as u32 / 8), None, names::THREAD);
            thread.set_thread_local_mode(Some(ThreadLocalMode::GeneralDynamicTLSModel));
            thread.set_visibility(GlobalVisibility::Hidden);
            thread
        })
    }

    pub fn hide_from_sanitizers(&self, instruction: Value) {
        let kind = self.context.get_kind_id("nosanitize");
        let _ = instruction.instruction().set_metadata(self.context.metadata_node(&[]), kind);
    }

    /// Gives a built-in attribute that has no value.
    pub fn attribute(&self, name: &str) -> Attribute {
        self.context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), 0)
    }

    /// Builds a store that sanitizers leave alone, and that link-time optimization keeps.
    pub fn store(&self, address: PointerValue<'m>, value: BasicValueEnum<'m>) {
        let store = self.builder.build_store(address, value).built();
        self.hide_from_sanitizers(Value::of(store));
        let _ = store.set_volatile(true);
    }

    /// Builds a load that sanitizers leave alone.
    pub fn load(&self, ty: BasicTypeEnum<'m>, address: BasicValueEnum<'m>) -> BasicValueEnum<'m> {
        let value = self.builder.build_load(ty, address.into_pointer_value(), "").built();
        let load = value.as_instruction_value().expect("a load is not folded");
        self.hide_from_sanitizers(Value::of(load));
        let _ = load.set_alignment(1);
        value
    }
}
