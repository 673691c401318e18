//! All that changes the module.

pub mod bundles;
mod cursor_spills;
pub mod failures;
pub mod lowering;
pub mod markers;
pub mod model;
pub mod process;
mod signal_handlers;
pub mod values;

use inkwell::attributes::AttributeLoc;
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::ContextRef;
use inkwell::intrinsics::Intrinsic;
use inkwell::module::Linkage;
use inkwell::types::{BasicTypeEnum, FunctionType, IntType, PointerType};
use inkwell::values::{
    BasicMetadataValueEnum, BasicValue, BasicValueEnum, CallSiteValue, FunctionValue, GlobalValue, IntValue,
    PointerValue,
};
use inkwell::{AddressSpace, GlobalVisibility, ThreadLocalMode};
use spectrace_abi::{Thread, names};

use crate::ir::{Unit, Value, attribute_kind, llvm, shim};

/// A builder fails only if it has no position, and [`Emitter::before`] is the only way to get one.
trait Built<T> {
    fn built(self) -> T;
}

impl<T> Built<T> for Result<T, BuilderError> {
    fn built(self) -> T {
        self.expect("the builder has a position")
    }
}

struct Emitter<'unit, 'ctx> {
    unit: &'unit Unit<'ctx>,
    context: ContextRef<'ctx>,
    builder: Builder<'ctx>,
    word: IntType<'ctx>,
    pointer: PointerType<'ctx>,
}

impl<'unit, 'ctx> Emitter<'unit, 'ctx> {
    fn new(unit: &'unit Unit<'ctx>) -> Self {
        let context = unit.get_context();
        let (word, pointer) = (context.i64_type(), context.ptr_type(AddressSpace::default()));
        Self { unit, context, builder: context.create_builder(), word, pointer }
    }

    fn before(&self, instruction: Value) -> &Builder<'ctx> {
        self.builder.position_before(&instruction.typed());
        &self.builder
    }

    fn number(&self, number: i64) -> IntValue<'ctx> {
        self.word.const_int(number as u64, true)
    }

    fn integer(&self, value: Value) -> IntValue<'ctx> {
        llvm!(IntValue::new(value.0))
    }

    fn intrinsic(&self, name: &str, overloads: &[BasicTypeEnum]) -> FunctionValue<'ctx> {
        Intrinsic::find(name).and_then(|found| found.get_declaration(self.unit, overloads)).expect("LLVM 22 has it")
    }

    fn call(
        &self,
        function: FunctionValue<'ctx>,
        arguments: &[BasicMetadataValueEnum<'ctx>],
    ) -> Option<BasicValueEnum<'ctx>> {
        self.builder.build_call(function, arguments, "").built().try_as_basic_value().basic()
    }

    fn runtime_function(&self, name: &str, ty: FunctionType<'ctx>) -> FunctionValue<'ctx> {
        let function = self.unit.get_function(name).unwrap_or_else(|| self.unit.add_function(name, ty, None));
        function.as_global_value().set_visibility(GlobalVisibility::Hidden);
        function
            .add_attribute(AttributeLoc::Function, self.context.create_enum_attribute(attribute_kind("nounwind"), 0));
        function
    }

    fn ask_runtime_for(&self, name: &str) {
        self.leave_note(name, b"");
    }

    /// Defines a string that many modules may define, and that the runtime or a wrapper looks for.
    fn leave_note(&self, name: &str, text: &[u8]) -> GlobalValue<'ctx> {
        let text = self.context.const_string(text, true);
        let note = self.unit.add_global(text.get_type(), None, name);
        note.set_initializer(&text);
        note.set_constant(true);
        note.set_linkage(Linkage::WeakAny);
        note.set_visibility(GlobalVisibility::Hidden);
        // Link-time optimization cannot see that anything refers to it.
        llvm!(shim::spectrace_keep_untouched(Value::of(note).0));
        note
    }

    /// The runtime's byte that says whether a probe may go straight to thread-local storage.
    fn is_ready(&self) -> GlobalValue<'ctx> {
        self.unit.get_global(names::IS_READY).unwrap_or_else(|| {
            let flag = self.unit.add_global(self.context.i8_type(), None, names::IS_READY);
            flag.set_visibility(GlobalVisibility::Hidden);
            flag
        })
    }

    /// What follows `start` is about to leave the entry block, where alone a stack slot has a fixed place.
    fn gather_stack_slots(&self, start: Value) {
        let slots: Vec<Value> =
            std::iter::successors(Some(start), |at| at.next()).filter(|at| at.is_stack_slot()).collect();
        for slot in slots {
            slot.typed().remove_from_basic_block();
            self.before(start).insert_instruction(&slot.typed(), None);
        }
    }

    fn thread(&self) -> GlobalValue<'ctx> {
        self.unit.get_global(names::THREAD).unwrap_or_else(|| {
            let thread =
                self.unit.add_global(self.word.array_type(size_of::<Thread>() as u32 / 8), None, names::THREAD);
            thread.set_thread_local_mode(Some(ThreadLocalMode::GeneralDynamicTLSModel));
            thread.set_visibility(GlobalVisibility::Hidden);
            thread
        })
    }

    fn hide_from_sanitizers(&self, instruction: Value) {
        let _ =
            instruction.typed().set_metadata(self.context.metadata_node(&[]), self.context.get_kind_id("nosanitize"));
    }

    fn add_attribute(&self, call: CallSiteValue<'ctx>, name: &str) {
        call.add_attribute(AttributeLoc::Function, self.context.create_enum_attribute(attribute_kind(name), 0));
    }

    /// A store that sanitizers leave alone, and that link-time optimization keeps.
    fn store(&self, address: PointerValue<'ctx>, value: BasicValueEnum<'ctx>) {
        let store = self.builder.build_store(address, value).built();
        self.hide_from_sanitizers(Value::of(store));
        let _ = store.set_volatile(true);
    }

    /// A load that sanitizers leave alone.
    fn load(&self, ty: BasicTypeEnum<'ctx>, address: BasicValueEnum<'ctx>) -> BasicValueEnum<'ctx> {
        let value = self.builder.build_load(ty, address.into_pointer_value(), "").built();
        let load = value.as_instruction_value().expect("a load is not folded");
        self.hide_from_sanitizers(Value::of(load));
        let _ = load.set_alignment(1);
        value
    }
}
