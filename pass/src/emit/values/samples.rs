//! Makes a function hand its variables to the runtime, at its entry and at each exit.

use inkwell::attributes::AttributeLoc;
use inkwell::module::Linkage;
use inkwell::values::{BasicValue, FunctionValue, GlobalValue, IntValue, PointerValue};
use spectrace_abi::values::ValueRead;

use super::exits;
use super::types::WORD_BYTES;
use super::variables::{FunctionVariables, Root};
use crate::emit::emitter::{BuilderResult, Emitter};
use crate::ir::{Value, build_element_address, build_store_of_any};

/// Marks the store that hands the runtime a global of another file. That store is volatile, so the optimizer keeps it.
pub const ROOT_METADATA: &str = "spectrace.root";

/// Writes the probes of one module.
pub struct SampleWriter<'a, 'm> {
    pub emitter: Emitter<'a, 'm>,
    /// The runtime's function that writes a sample.
    pub sample: FunctionValue<'m>,
    pub slots: GlobalValue<'m>,
}

impl<'m> SampleWriter<'_, 'm> {
    /// Adds a function's probes, whose slots are that of the entry and then one for each exit. Gives the exits' lines.
    pub fn write(&self, function: Value<'m>, found: &FunctionVariables<'m>, first_slot: u32) -> Vec<u32> {
        let emitter = &self.emitter;
        let returns = exits::returns(function);
        let sources = if let [only] = returns[..] { exits::sources_of(only) } else { Vec::new() };
        let lines = Vec::from_iter(returns.iter().chain(&sources).map(|&at| exits::line_before(at)));
        let slot = |index: usize| emitter.number(i64::from(first_slot) + index as i64);

        let words = |count: usize| self.stack_slot(function, u64::from(WORD_BYTES) * count as u64);
        let (roots, saved, exit_slot) = (words(found.roots.len()), words(found.variables.len() + 1), words(1));
        let (reads, count) = (self.table(found), emitter.number(found.variables.len() as i64));
        let sample = |slot: IntValue<'m>, is_exit: bool| {
            let thread = self.address_of(Value::of(emitter.thread()));
            let slot = build_element_address(&emitter.builder, self.slots.as_pointer_value(), 1, slot).built();
            let is_exit = emitter.number(is_exit.into());
            let arguments =
                [thread.into(), slot.into(), reads.into(), count.into(), roots.into(), saved.into(), is_exit.into()];
            let call = emitter.builder.build_call(self.sample, &arguments, "").built();
            call.add_attribute(AttributeLoc::Function, emitter.attribute("nounwind"));
        };

        let result = self.fill_roots(function, found, roots);
        emitter.before(found.start).build_store(exit_slot, slot(1)).built();
        sample(slot(0), false);
        for (&exit, index) in returns.iter().zip(1..) {
            let builder = emitter.before(exit);
            if let Some(result) = result {
                build_store_of_any(builder, result, exit.operand(0), WORD_BYTES);
            }
            let taken = || builder.build_load(emitter.word, exit_slot, "").built().into_int_value();
            sample(if sources.is_empty() { slot(index) } else { taken() }, true);
        }
        for (&source, index) in sources.iter().zip(1 + returns.len()..) {
            emitter.before(source).build_store(exit_slot, slot(index)).built();
        }
        lines
    }

    /// Stores the addresses that the reads start from. Gives that of the room for a result which is not in memory yet.
    fn fill_roots(
        &self,
        function: Value<'m>,
        found: &FunctionVariables<'m>,
        list: PointerValue<'m>,
    ) -> Option<PointerValue<'m>> {
        let (emitter, mut result) = (&self.emitter, None);
        let pointer = |value: Value<'m>| value.as_pointer().expect("it is an address");
        for (&root, index) in found.roots.iter().zip(0..) {
            emitter.before(found.start);
            let address = match root {
                Root::Global(global) => self.address_of(global),
                Root::Argument(argument, bytes) => {
                    let (copy, len) = (self.stack_slot(function, bytes), emitter.number(bytes as i64));
                    // A call of `memcpy` could run the program's own, with probes.
                    let overloads = [emitter.pointer.into(), emitter.pointer.into(), emitter.word.into()];
                    let is_volatile = emitter.context.bool_type().const_zero();
                    let arguments = [copy.into(), pointer(argument).into(), len.into(), is_volatile.into()];
                    emitter.before(found.start);
                    emitter.call(emitter.intrinsic("llvm.memcpy.inline", &overloads), &arguments);
                    copy
                }
                Root::Result(_) if let Some(parameter) = function.result_parameter() => pointer(parameter),
                Root::Result(bytes) => {
                    let returned = emitter.module.data_layout().size(function.value_type().subtypes()[0]);
                    *result.insert(self.stack_slot(function, bytes.max(returned)))
                }
            };
            let builder = emitter.before(found.start);
            let entry = build_element_address(builder, list, WORD_BYTES, emitter.number(index)).built();
            let store = builder.build_store(entry, address).built();
            if matches!(root, Root::Global(global) if global.is_declaration()) {
                let _ = store.set_volatile(true);
                let _ =
                    store.set_metadata(emitter.context.metadata_node(&[]), emitter.context.get_kind_id(ROOT_METADATA));
            }
        }
        result
    }

    /// Gives the address of a global, which for a thread-local one is built at the builder's position.
    fn address_of(&self, global: Value<'m>) -> PointerValue<'m> {
        let address = global.as_pointer().expect("it is a global");
        if global.is_thread_local() { self.emitter.address_in_this_thread(address) } else { address }
    }

    /// Makes room in a function's frame. It moves the builder.
    fn stack_slot(&self, function: Value<'m>, bytes: u64) -> PointerValue<'m> {
        let builder = self.emitter.before(function.body().next().expect("it has a body"));
        let slot = builder.build_alloca(self.emitter.context.i8_type().array_type(bytes as u32), "").built();
        let _ = slot.as_instruction_value().expect("it is an `alloca`").set_alignment(WORD_BYTES);
        slot
    }

    /// Embeds the reads, for the runtime.
    fn table(&self, found: &FunctionVariables<'m>) -> PointerValue<'m> {
        let number = self.emitter.context.i32_type();
        let words = found.variables.iter().flat_map(|variable| {
            let ValueRead { root, offset, inner, shape, data_offset, extent, size, kind, phase } = variable.read;
            [root, offset, inner, shape, data_offset, extent, size, kind, phase]
        });
        let content = number.const_array(&Vec::from_iter(words.map(|word| number.const_int(word.into(), false))));
        let table = self.emitter.module.add_global(content.get_type(), None, "");
        table.set_initializer(&content);
        table.set_constant(true);
        table.set_linkage(Linkage::Private);
        table.as_pointer_value()
    }
}
