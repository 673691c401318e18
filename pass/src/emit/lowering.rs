//! Turns markers into instructions, and attaches each thread before it runs one.

use inkwell::IntPredicate;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::types::{AnyType, BasicMetadataTypeEnum, BasicTypeEnum};
use inkwell::values::{BasicMetadataValueEnum, BasicValueEnum, FunctionValue, GlobalValue, IntValue, PointerValue};
use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_abi::{ThreadView, names};
use spectrace_model::{Mode, Module, PassSettings};

use super::bundles::PendingProbe;
use super::cursor_spills::CursorSpills;
use super::emitter::{BuilderResult, Emitter};
use super::markers::{Marker, QUERY_INTRINSIC};
use super::{signal_handlers, slot_finder};
use crate::ir::{IrModule, Value, build_element_address};
use crate::x86_64::inline_asm::{self, InlineAsm, ThreadAddressing};
use crate::x86_64::segment;

/// Replaces the markers of each function with the instructions of its probes.
pub fn lower<'m>(
    module: &IrModule<'m>,
    model: &Module,
    slots: GlobalValue<'m>,
    functions: Vec<(Value<'m>, Vec<PendingProbe<'m>>)>,
    is_optimized: bool,
) {
    let (emitter, mode) = (Emitter::new(module), model.mode);
    let uses_segment = segment::is_used_by_program(module);
    if uses_segment {
        emitter
            .define_note(names::USES_SEGMENT, module.get_source_file_name().to_bytes())
            .set_section(Some(names::USES_SEGMENT_SECTION));
    }
    if functions.is_empty() {
        return;
    }
    let is_shared = module.may_be_shared() || std::env::var_os(PassSettings::SHARED_VARIABLE).is_some();
    let addressing = if is_shared || uses_segment { ThreadAddressing::Pointer } else { ThreadAddressing::Segment };
    if mode == Mode::Trace {
        emitter.request_runtime_feature(names::WANTS_RING);
    } else if addressing == ThreadAddressing::Segment {
        emitter.define_note(names::WANTS_SEGMENT, b"").set_section(Some(names::WANTS_SEGMENT_SECTION));
    }
    // A flag that lands among another thread's is as good.
    if addressing == ThreadAddressing::Pointer && (mode != Mode::Hit || model.has_values) {
        emitter.request_runtime_feature(names::KEEPS_VIEWS);
    }
    // Without optimization, LLVM selects a block's instructions in its slow way if one of them names a segment.
    let has_flags_in_segment = addressing == ThreadAddressing::Segment && (is_optimized || model.has_values);
    let (slots, slot_finder) = (slots.as_pointer_value(), None);
    let mut lowerer = ProbeLowerer { emitter, mode, addressing, has_flags_in_segment, slots, slot_finder };
    let mut lookups = thread_lookups(module);
    if mode == Mode::Hit && !is_optimized && !model.has_values {
        let body = |end| lowerer.look_up_thread(end, true).slots;
        lowerer.slot_finder = Some(slot_finder::define(&lowerer.emitter, functions[0].0, body));
    }

    // A coroutine that is yet to be split may go on in another thread after any suspension.
    let moves_between_threads = |function: Value| function.has_attribute("presplitcoroutine");
    let attached: FxHashSet<Value> =
        functions.iter().map(|(function, _)| *function).filter(|&function| !moves_between_threads(function)).collect();
    let is_entered_from_outside = |function: Value| {
        let is_attached_call = |user: Value| user.callee().is_none() || attached.contains(&user.function());
        !function.has_local_linkage() || function.is_address_taken() || !function.users().all(is_attached_call)
    };
    let query = module.get_function(QUERY_INTRINSIC).map(Value::of);
    for (function, probes) in functions {
        let mut start = function.blocks().next().expect("it has probes").insertion_point();
        if lowerer.slot_finder.is_some() {
            start = slot_finder::move_below_arguments(&lowerer.emitter, start);
        }
        let lookups = lookups.remove(&function).unwrap_or_default();
        let keeps_cursor =
            mode == Mode::Trace && !function.has_attribute("optnone") && !moves_between_threads(function);
        let spills = keeps_cursor.then(|| CursorSpills::find(function, &probes.iter().map(|probe| probe.at).collect()));
        let shared_view = (!moves_between_threads(function)).then(|| {
            let is_entry = is_entered_from_outside(function);
            if !(is_entry && signal_handlers::could_be_handler(module, function)) {
                return lowerer.find_slots(start, is_entry);
            }
            let view = lowerer.look_up_thread(start, is_entry);
            signal_handlers::wrap_when_called_by_kernel(&lowerer.emitter, function, start, || lowerer.cursor(view));
            view
        });
        match shared_view.zip(spills) {
            Some((view, spills)) => lowerer.trace_with_kept_cursor(start, view, &probes, &spills),
            None => (probes.iter()).for_each(|probe| {
                lowerer.probe(probe, shared_view.unwrap_or_else(|| lowerer.find_slots(probe.at, true)))
            }),
        }
        if let Some((query, view)) = query.zip(shared_view) {
            let queries: Vec<Value> = function.body().filter(|at| at.callee() == Some(query)).collect();
            queries.into_iter().for_each(|at| lowerer.read_flag(Marker(at), view));
        }
        if let Some(thread) = shared_view.and_then(|view| view.thread) {
            for lookup in lookups {
                lookup.replace_all_uses_with(Value::of(thread));
                module.remove_instruction(lookup);
            }
        }
        probes.iter().for_each(|probe| module.remove_instruction(probe.at));
        function.remove_attribute_with_calls("memory");
    }
}

/// Finds, by function, where samples and deep tail calls take the address of the thread-local, which may not exist yet.
fn thread_lookups<'m>(module: &IrModule<'m>) -> FxHashMap<Value<'m>, Vec<Value<'m>>> {
    let mut lookups: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    let users = module.get_global(names::THREAD).into_iter().flat_map(|thread| Value::of(thread).users());
    for lookup in users.filter(|user| user.callee_name().starts_with(b"llvm.threadlocal.address")) {
        lookups.entry(lookup.function()).or_default().push(lookup);
    }
    lookups
}

struct ProbeLowerer<'a, 'm> {
    emitter: Emitter<'a, 'm>,
    mode: Mode,
    addressing: ThreadAddressing,
    /// Whether flags are set through `%gs`, and not through a pointer that each function loads.
    has_flags_in_segment: bool,
    slots: PointerValue<'m>,
    slot_finder: Option<FunctionValue<'m>>,
}

/// What a function's probes need to know of their thread.
#[derive(Clone, Copy)]
struct ThreadAccess<'m> {
    slots: PointerValue<'m>,
    /// With [`ThreadAddressing::Pointer`], these are the addresses of the thread's state and, in a trace, its cursor.
    thread: Option<PointerValue<'m>>,
    cursor: Option<BasicValueEnum<'m>>,
}

impl<'m> ProbeLowerer<'_, 'm> {
    fn thread(&self) -> BasicValueEnum<'m> {
        self.emitter.address_in_this_thread(self.emitter.thread().as_pointer_value()).into()
    }

    /// Gives the address of the ring's cursor.
    fn cursor(&self, view: ThreadAccess<'m>) -> BasicValueEnum<'m> {
        let thread = || view.thread.map_or_else(|| self.thread(), Into::into);
        view.cursor.unwrap_or_else(|| self.emitter.load(self.emitter.pointer.into(), thread()))
    }

    /// Does as much of [`Self::look_up_thread`] as probes need, by a call if the module has a function for that.
    fn find_slots(&self, before: Value<'m>, may_be_new: bool) -> ThreadAccess<'m> {
        let Some(finder) = self.slot_finder else { return self.look_up_thread(before, may_be_new) };
        self.emitter.before(before);
        let slots = self.emitter.call(finder, &[]).expect("it gives a pointer");
        self.emitter.hide_from_sanitizers(Value::of(slots));
        ThreadAccess { slots: slots.into_pointer_value(), thread: None, cursor: None }
    }

    /// Finds the thread's slots before an instruction. If the thread may be new to the runtime, attaches it first.
    fn look_up_thread(&self, before: Value<'m>, may_be_new: bool) -> ThreadAccess<'m> {
        let view = ThreadAccess { slots: self.slots, thread: None, cursor: None };
        if self.addressing == ThreadAddressing::Segment {
            self.emitter.before(before);
            if may_be_new {
                self.assemble(inline_asm::attach_thread(self.addressing), &[]);
            }
            let needs_pointer = self.mode == Mode::Hit && !self.has_flags_in_segment;
            return ThreadAccess {
                slots: if needs_pointer { self.slots_of(self.thread()) } else { self.slots },
                ..view
            };
        }
        let thread = self.attached_thread(before);
        let view = ThreadAccess { thread: Some(thread), ..view };
        if self.mode == Mode::Trace {
            return ThreadAccess { cursor: Some(self.cursor(view)), ..view };
        }
        ThreadAccess { slots: self.slots_of(thread.into()), ..view }
    }

    /// Gives the address of a thread's own copy of the module's slots.
    fn slots_of(&self, thread: BasicValueEnum<'m>) -> PointerValue<'m> {
        let field = self.emitter.number(std::mem::offset_of!(ThreadView, distance) as i64);
        let field = self.add(thread.into_pointer_value(), 1, field);
        self.add(self.slots, 1, self.emitter.load(self.emitter.word.into(), field.into()).into_int_value())
    }

    /// Attaches the thread and gives its state.
    ///
    /// A library's thread-locals are out of reach while it is being loaded, so until then the runtime finds a stand-in.
    /// That can end between a call and its callee, so a function cannot rely on its caller to have attached the thread.
    fn attached_thread(&self, before: Value<'m>) -> PointerValue<'m> {
        let Emitter { context, pointer, ref builder, .. } = self.emitter;
        self.emitter.hoist_static_allocas(before);
        self.emitter.before(before);
        let flag = self.emitter.load(context.i8_type().into(), self.emitter.ready_flag().as_pointer_value().into());
        let _ = Value::of(flag).instruction().set_volatile(true);
        let is_early =
            builder.build_int_compare(IntPredicate::EQ, flag.into_int_value(), context.i8_type().const_zero(), "");
        let [early, usual] = before.insert_unlikely_if_else(is_early.built());

        self.emitter.before(early);
        let stand_in = self.assemble(inline_asm::find_thread(), &[]).expect("it has an output").into_int_value();
        let stand_in = builder.build_int_to_ptr(stand_in, pointer, "").built();
        self.emitter.before(usual);
        let own = self.thread();
        self.assemble(inline_asm::attach_thread(self.addressing), &[own]);

        let thread = self.emitter.before(before).build_phi(pointer, "").built();
        let block = |jump: Value<'m>| jump.instruction().get_parent().expect("it ends a block");
        thread.add_incoming(&[(&stand_in, block(early)), (&own, block(usual))]);
        thread.as_basic_value().into_pointer_value()
    }

    fn add(&self, base: PointerValue<'m>, stride: u32, index: IntValue<'m>) -> PointerValue<'m> {
        build_element_address(&self.emitter.builder, base, stride, index).built()
    }

    /// Puts the builder before a probe, and builds the address of its slot.
    fn slot(&self, probe: &PendingProbe<'m>, view: ThreadAccess<'m>) -> PointerValue<'m> {
        self.emitter.before(probe.at);
        let size = self.mode.slot_size();
        let row = probe.register.map_or(view.slots, |register| self.add(view.slots, size, register));
        self.add(row, size, self.emitter.number(probe.offset))
    }

    fn probe(&self, probe: &PendingProbe<'m>, view: ThreadAccess<'m>) {
        let slot = self.slot(probe, view);
        match self.mode {
            Mode::Hit | Mode::Values => {
                self.emitter.store(self.flag(slot), self.emitter.context.i8_type().const_int(1, false).into())
            }
            Mode::Branch | Mode::Path => _ = self.assemble(inline_asm::increment(self.addressing), &[slot.into()]),
            Mode::Trace => self.store_cursor(view, self.write_event(slot, view, self.load_cursor(view))),
        }
    }

    fn flag(&self, slot: PointerValue<'m>) -> PointerValue<'m> {
        let Emitter { context, word, ref builder, .. } = self.emitter;
        if !self.has_flags_in_segment {
            return slot;
        }
        let in_segment = context.ptr_type(segment::GS_ADDRESS_SPACE.into());
        builder.build_int_to_ptr(builder.build_ptr_to_int(slot, word, "").built(), in_segment, "").built()
    }

    fn read_flag(&self, query: Marker<'m>, view: ThreadAccess<'m>) {
        let Emitter { context, word, ref builder, .. } = self.emitter;
        let flag = self.flag(self.slot(&PendingProbe::single(&self.emitter, query), view));
        let byte = self.emitter.load(context.i8_type().into(), flag.into()).into_int_value();
        // A thread's `%gs` changes when it attaches, which link-time optimization cannot know.
        let _ = Value::of(byte).instruction().set_volatile(true);
        query.0.replace_all_uses_with(Value::of(builder.build_int_z_extend(byte, word, "").built()));
        self.emitter.module.remove_instruction(query.0);
    }

    /// Lowers a function's `trace` probes with the cursor in a register.
    fn trace_with_kept_cursor(
        &self,
        start: Value<'m>,
        view: ThreadAccess<'m>,
        probes: &[PendingProbe<'m>],
        spills: &CursorSpills,
    ) {
        let Emitter { word, ref builder, .. } = self.emitter;
        let first = start.function().body().next().expect("it has probes");
        let kept = self.emitter.before(first).build_alloca(word, "").built();
        for &at in [start].iter().chain(&spills.reloads) {
            self.emitter.before(at).build_store(kept, self.load_cursor(view)).built();
        }
        for probe in probes {
            let slot = self.slot(probe, view);
            let next = self.write_event(slot, view, builder.build_load(word, kept, "").built());
            builder.build_store(kept, next).built();
        }
        for &at in &spills.spills {
            self.store_cursor(view, self.emitter.before(at).build_load(word, kept, "").built());
        }
        self.emitter.module.promote_to_register(Value::of(kept));
    }

    fn load_cursor(&self, view: ThreadAccess<'m>) -> BasicValueEnum<'m> {
        self.emitter.load(self.emitter.word.into(), self.cursor(view))
    }

    fn store_cursor(&self, view: ThreadAccess<'m>, cursor: BasicValueEnum<'m>) {
        self.emitter.store(self.cursor(view).into_pointer_value(), cursor);
    }

    /// Appends a slot's event to the ring, and gives the next cursor.
    fn write_event(
        &self,
        slot: PointerValue<'m>,
        view: ThreadAccess<'m>,
        cursor: BasicValueEnum<'m>,
    ) -> BasicValueEnum<'m> {
        let operands: Vec<BasicValueEnum> = [slot.into(), cursor].into_iter().chain(view.cursor).collect();
        let outputs = self.assemble(inline_asm::write_event(self.addressing), &operands).expect("it has outputs");
        self.emitter.builder.build_extract_value(outputs.into_struct_value(), 0, "").built()
    }

    fn assemble(&self, snippet: InlineAsm, operands: &[BasicValueEnum<'m>]) -> Option<BasicValueEnum<'m>> {
        let Emitter { context, word, ref builder, .. } = self.emitter;
        let parameters: Vec<BasicMetadataTypeEnum> = operands.iter().map(|operand| operand.get_type().into()).collect();
        let ty = match snippet.outputs {
            0 => context.void_type().fn_type(&parameters, false),
            1 => word.fn_type(&parameters, false),
            count => context.struct_type(&vec![BasicTypeEnum::from(word); count], false).fn_type(&parameters, false),
        };
        let assembly = context.create_inline_asm(ty, snippet.text, snippet.constraints, true, false, None, false);
        let arguments: Vec<BasicMetadataValueEnum> = operands.iter().map(|&operand| operand.into()).collect();
        let call = builder.build_indirect_call(ty, assembly, &arguments, "").built();
        call.add_attribute(AttributeLoc::Function, self.emitter.attribute("nounwind"));
        if snippet.takes_slot {
            let kind = Attribute::get_named_enum_kind_id("elementtype");
            call.add_attribute(
                AttributeLoc::Param(0),
                context.create_type_attribute(kind, context.i8_type().as_any_type_enum()),
            );
        }
        self.emitter.hide_from_sanitizers(Value::of(call));
        call.try_as_basic_value().basic()
    }
}
