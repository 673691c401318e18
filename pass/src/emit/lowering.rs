//! Turns markers into instructions, and attaches each thread before it runs one.

use inkwell::IntPredicate;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::types::{AnyType, BasicMetadataTypeEnum, BasicTypeEnum};
use inkwell::values::{AsValueRef, BasicMetadataValueEnum, BasicValueEnum, GlobalValue, PointerValue};
use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_abi::{Thread, names};
use spectrace_model::{Mode, Module, Settings};

use super::bundles::Probe;
use super::cursor_spills::Handovers;
use super::markers::{Marker, QUERY};
use super::{Built, Emitter, signal_handlers};
use crate::ir::{Unit, Value, llvm, shim};
use crate::x86_64::inline_asm::{self as x86_64, Reach, Snippet};
use crate::x86_64::segment;

pub fn lower<'ctx>(
    unit: &Unit<'ctx>,
    model: &Module,
    slots: GlobalValue<'ctx>,
    functions: Vec<(Value, Vec<Probe<'ctx>>)>,
) {
    let (emitter, mode) = (Emitter::new(unit), model.mode);
    let uses_segment = segment::is_used_by_program(unit);
    if uses_segment {
        emitter.leave_note(names::USES_SEGMENT, unit.source_name()).set_section(Some(names::USES_SEGMENT_SECTION));
    }
    if functions.is_empty() {
        return;
    }
    let is_shared = unit.may_be_shared() || std::env::var_os(Settings::SHARED_VARIABLE).is_some();
    let reach = if is_shared || uses_segment { Reach::Pointer } else { Reach::Segment };
    if mode == Mode::Trace {
        emitter.ask_runtime_for(names::WANTS_RING);
    } else if reach == Reach::Segment {
        emitter.leave_note(names::WANTS_SEGMENT, b"").set_section(Some(names::WANTS_SEGMENT_SECTION));
    }
    // A flag that lands among another thread's is as good.
    if reach == Reach::Pointer && (mode != Mode::Hit || model.has_values) {
        emitter.ask_runtime_for(names::KEEPS_VIEWS);
    }
    let lowerer = Lowerer { emitter, mode, reach, slots: slots.as_pointer_value() };
    let mut lookups = thread_lookups(unit);

    // A coroutine that is yet to be split may go on in another thread after any suspension.
    let moves_between_threads = |function: Value| function.has("presplitcoroutine");
    let attached: FxHashSet<Value> =
        functions.iter().map(|(function, _)| *function).filter(|&function| !moves_between_threads(function)).collect();
    let is_entered_from_outside = |function: Value| {
        let is_attached_call = |user: Value| user.callee().is_none() || attached.contains(&user.function());
        !function.is_local() || function.is_address_taken() || !function.users().all(is_attached_call)
    };
    let query = unit.get_function(QUERY).map(Value::of);
    for (function, probes) in functions {
        let start = function.blocks().next().expect("it has probes").insertion_point();
        let lookups = lookups.remove(&function).unwrap_or_default();
        let keeps_cursor = mode == Mode::Trace && !function.has("optnone") && !moves_between_threads(function);
        let handovers = keeps_cursor.then(|| Handovers::find(function, &probes.iter().map(|probe| probe.at).collect()));
        let shared_view = (!moves_between_threads(function)).then(|| {
            let is_entry = is_entered_from_outside(function);
            let view = lowerer.look_up(start, is_entry);
            if is_entry && signal_handlers::could_be_handler(unit, function) {
                signal_handlers::bracket(&lowerer.emitter, function, start, || lowerer.cursor(view));
            }
            view
        });
        match shared_view.zip(handovers) {
            Some((view, handovers)) => lowerer.trace_with_kept_cursor(start, view, &probes, &handovers),
            None => (probes.iter())
                .for_each(|probe| lowerer.probe(probe, shared_view.unwrap_or_else(|| lowerer.look_up(probe.at, true)))),
        }
        if let Some((query, view)) = query.zip(shared_view) {
            let queries: Vec<Value> = function.body().filter(|at| at.callee() == Some(query)).collect();
            queries.into_iter().for_each(|at| lowerer.read_flag(Marker(at), view));
        }
        if let Some(thread) = shared_view.and_then(|view| view.thread) {
            for lookup in lookups {
                llvm!(PointerValue::new(lookup.0)).replace_all_uses_with(thread);
                lookup.typed().erase_from_basic_block();
            }
        }
        probes.iter().for_each(|probe| probe.at.typed().erase_from_basic_block());
        for promiser in function.users().filter(|user| user.callee() == Some(function)).chain([function]) {
            promiser.remove("memory");
        }
    }
}

/// By function, where samples and deep calls take the address of the thread-local, which may not exist yet.
fn thread_lookups(unit: &Unit) -> FxHashMap<Value, Vec<Value>> {
    let mut lookups: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    let users = unit.get_global(names::THREAD).into_iter().flat_map(|thread| Value::of(thread).users());
    for lookup in users.filter(|user| user.callee_name().starts_with(b"llvm.threadlocal.address")) {
        lookups.entry(lookup.function()).or_default().push(lookup);
    }
    lookups
}

struct Lowerer<'a, 'ctx> {
    emitter: Emitter<'a, 'ctx>,
    mode: Mode,
    reach: Reach,
    slots: PointerValue<'ctx>,
}

/// What a function's probes need to know of their thread.
#[derive(Clone, Copy)]
struct View<'ctx> {
    slots: PointerValue<'ctx>,
    /// With [`Reach::Pointer`], the thread's state and, in a trace, its cursor.
    thread: Option<PointerValue<'ctx>>,
    cursor: Option<BasicValueEnum<'ctx>>,
}

impl<'ctx> Lowerer<'_, 'ctx> {
    fn thread(&self) -> BasicValueEnum<'ctx> {
        let (pointer, thread) = (self.emitter.pointer, self.emitter.thread());
        let address_of = self.emitter.intrinsic("llvm.threadlocal.address", &[pointer.into()]);
        self.emitter.call(address_of, &[thread.as_pointer_value().into()]).expect("it gives a pointer")
    }

    /// The address of the ring's cursor.
    fn cursor(&self, view: View<'ctx>) -> BasicValueEnum<'ctx> {
        let thread = || view.thread.map_or_else(|| self.thread(), Into::into);
        view.cursor.unwrap_or_else(|| self.emitter.load(self.emitter.pointer.into(), thread()))
    }

    fn look_up(&self, before: Value, may_be_new: bool) -> View<'ctx> {
        let view = View { slots: self.slots, thread: None, cursor: None };
        if self.reach == Reach::Segment {
            self.emitter.before(before);
            if may_be_new {
                self.assemble(x86_64::attach(self.reach), &[]);
            }
            return view;
        }
        let thread = self.attached_thread(before);
        let view = View { thread: Some(thread), ..view };
        if self.mode == Mode::Trace {
            return View { cursor: Some(self.cursor(view)), ..view };
        }
        let field = self.emitter.number(std::mem::offset_of!(Thread, distance) as i64);
        let distance = self.emitter.load(self.emitter.word.into(), self.add(thread, 1, field).into());
        View { slots: self.add(self.slots, 1, distance.into_int_value()), ..view }
    }

    /// A library's thread-locals are out of reach while it is being loaded, so until then the runtime finds a stand-in.
    /// That can end between a call and its callee, so a function cannot rely on its caller to have attached the thread.
    fn attached_thread(&self, before: Value) -> PointerValue<'ctx> {
        let Emitter { context, pointer, ref builder, .. } = self.emitter;
        self.emitter.gather_stack_slots(before);
        self.emitter.before(before);
        let flag = self.emitter.load(context.i8_type().into(), self.emitter.is_ready().as_pointer_value().into());
        let _ = Value::of(flag).typed().set_volatile(true);
        let is_early =
            builder.build_int_compare(IntPredicate::EQ, flag.into_int_value(), context.i8_type().const_zero(), "");
        let mut jumps = [std::ptr::null_mut(); 2];
        llvm!(shim::spectrace_rare_fork(is_early.built().as_value_ref(), before.0, &mut jumps));
        let [early, usual] = jumps.map(Value);

        self.emitter.before(early);
        let stand_in = self.assemble(x86_64::find_thread(), &[]).expect("it has an output").into_int_value();
        let stand_in = builder.build_int_to_ptr(stand_in, pointer, "").built();
        self.emitter.before(usual);
        let own = self.thread();
        self.assemble(x86_64::attach(self.reach), &[own]);

        let thread = self.emitter.before(before).build_phi(pointer, "").built();
        let block = |jump: Value| jump.typed().get_parent().expect("it ends a block");
        thread.add_incoming(&[(&stand_in, block(early)), (&own, block(usual))]);
        thread.as_basic_value().into_pointer_value()
    }

    fn add(&self, base: PointerValue<'ctx>, stride: u32, index: inkwell::values::IntValue<'ctx>) -> PointerValue<'ctx> {
        let element = self.emitter.context.i8_type().array_type(stride);
        llvm!(self.emitter.builder.build_gep(element, base, &[index], "")).built()
    }

    /// Also puts the builder before the probe.
    fn slot(&self, probe: &Probe<'ctx>, view: View<'ctx>) -> PointerValue<'ctx> {
        self.emitter.before(probe.at);
        let size = self.mode.slot_size();
        let row = probe.register.map_or(view.slots, |register| self.add(view.slots, size, register));
        self.add(row, size, self.emitter.number(probe.offset))
    }

    fn probe(&self, probe: &Probe<'ctx>, view: View<'ctx>) {
        let slot = self.slot(probe, view);
        match self.mode {
            Mode::Hit | Mode::Values => {
                self.emitter.store(self.flag(slot), self.emitter.context.i8_type().const_int(1, false).into())
            }
            Mode::Branch | Mode::Path => _ = self.assemble(x86_64::count(self.reach), &[slot.into()]),
            Mode::Trace => self.store_cursor(view, self.write_event(slot, view, self.load_cursor(view))),
        }
    }

    fn flag(&self, slot: PointerValue<'ctx>) -> PointerValue<'ctx> {
        let Emitter { context, word, ref builder, .. } = self.emitter;
        if self.reach == Reach::Pointer {
            return slot;
        }
        let in_segment = context.ptr_type(x86_64::SEGMENT_SPACE.into());
        builder.build_int_to_ptr(builder.build_ptr_to_int(slot, word, "").built(), in_segment, "").built()
    }

    fn read_flag(&self, query: Marker, view: View<'ctx>) {
        let Emitter { context, word, ref builder, .. } = self.emitter;
        let flag = self.flag(self.slot(&Probe::single(&self.emitter, query), view));
        let byte = self.emitter.load(context.i8_type().into(), flag.into()).into_int_value();
        // A thread's `%gs` changes when it attaches, which link-time optimization cannot know.
        let _ = Value::of(byte).typed().set_volatile(true);
        self.emitter.integer(query.0).replace_all_uses_with(builder.build_int_z_extend(byte, word, "").built());
        query.0.typed().erase_from_basic_block();
    }

    fn trace_with_kept_cursor(&self, start: Value, view: View<'ctx>, probes: &[Probe<'ctx>], handovers: &Handovers) {
        let Emitter { word, ref builder, .. } = self.emitter;
        let first = start.function().body().next().expect("it has probes");
        let kept = self.emitter.before(first).build_alloca(word, "").built();
        for &at in [start].iter().chain(&handovers.loads) {
            self.emitter.before(at).build_store(kept, self.load_cursor(view)).built();
        }
        for probe in probes {
            let slot = self.slot(probe, view);
            let next = self.write_event(slot, view, builder.build_load(word, kept, "").built());
            builder.build_store(kept, next).built();
        }
        for &at in &handovers.stores {
            self.store_cursor(view, self.emitter.before(at).build_load(word, kept, "").built());
        }
        llvm!(shim::spectrace_promote(Value::of(kept).0));
    }

    fn load_cursor(&self, view: View<'ctx>) -> BasicValueEnum<'ctx> {
        self.emitter.load(self.emitter.word.into(), self.cursor(view))
    }

    fn store_cursor(&self, view: View<'ctx>, cursor: BasicValueEnum<'ctx>) {
        self.emitter.store(self.cursor(view).into_pointer_value(), cursor);
    }

    /// Gives the next cursor.
    fn write_event(
        &self,
        slot: PointerValue<'ctx>,
        view: View<'ctx>,
        cursor: BasicValueEnum<'ctx>,
    ) -> BasicValueEnum<'ctx> {
        let operands: Vec<BasicValueEnum> = [slot.into(), cursor].into_iter().chain(view.cursor).collect();
        let outputs = self.assemble(x86_64::event(self.reach), &operands).expect("it has outputs");
        self.emitter.builder.build_extract_value(outputs.into_struct_value(), 0, "").built()
    }

    fn assemble(&self, snippet: Snippet, operands: &[BasicValueEnum<'ctx>]) -> Option<BasicValueEnum<'ctx>> {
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
        self.emitter.add_attribute(call, "nounwind");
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
