//! Adds the probes of `values` mode. values.cpp finds the variables and writes the calls.

use std::ffi::{CStr, c_char};

use inkwell::GlobalVisibility;
use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::values::{AsValueRef, GlobalValue};
use spectrace_abi::names;
use spectrace_abi::values::{self as abi, ValueRead};
use spectrace_model::values::{self as stored, ObservedValues, Phase, ValueKind, Variable, word};
use spectrace_model::{Body, Graph, Module};

use super::Emitter;
use crate::ir::{Unit, llvm, shim};
use crate::lift::Site;

/// Stands for the module's slots until those exist.
const SLOTS: &str = "__spectrace_future_slots";

const _: () = {
    let bits = word::PAYLOAD_BITS;
    assert!(bits == abi::PAYLOAD_BITS && stored::MAX_ELEMENTS as u64 == abi::MAX_ELEMENTS);
    assert!(word::LAST_DIGIT << bits == abi::LAST_DIGIT && word::DIGIT << bits == abi::DIGIT);
    assert!(word::HEAD << bits == abi::HEAD && word::ABSENT << bits == abi::ABSENT);
};

#[repr(C)]
struct Request<'a> {
    function: LLVMValueRef,
    sample: LLVMValueRef,
    thread: LLVMValueRef,
    slots: LLVMValueRef,
    first_slot: u32,
    observed: &'a mut ObservedValues,
    add_variable: unsafe extern "C" fn(&mut ObservedValues, &ValueRead, *const c_char, *const c_char),
    add_exit: extern "C" fn(&mut ObservedValues, u32),
}

unsafe extern "C" {
    #[expect(improper_ctypes, reason = "C++ only hands `observed` back")]
    fn spectrace_observe(request: *mut Request);
}

/// Before any marker is placed.
pub fn observe(unit: &Unit, model: &mut Module, sites: &[Site]) {
    let emitter = Emitter::new(unit);
    let (pointer, word) = (emitter.pointer.into(), emitter.word.into());
    let signature =
        emitter.context.void_type().fn_type(&[pointer, pointer, pointer, word, pointer, pointer, word], false);
    let slots = unit.add_global(emitter.context.i8_type().array_type(0), None, SLOTS);
    slots.set_visibility(GlobalVisibility::Hidden);
    for site in sites {
        let mut observed = ObservedValues { first_slot: model.planned_slots, variables: Vec::new(), exits: Vec::new() };
        llvm!(spectrace_observe(&mut Request {
            function: site.blocks.of_node[Graph::ENTRY].0,
            sample: emitter.runtime_function(names::SAMPLE, signature).as_value_ref(),
            thread: emitter.thread().as_value_ref(),
            slots: slots.as_value_ref(),
            first_slot: model.planned_slots,
            observed: &mut observed,
            add_variable,
            add_exit,
        }));
        let body = model.symbols[site.symbol].definition.as_mut().map(|definition| &mut definition.body);
        if let Some(Body::Probed(function)) = body.filter(|_| !observed.variables.is_empty()) {
            model.planned_slots += 1 + observed.exits.len() as u32;
            function.observed = Some(observed);
        }
    }
}

pub fn point_to_slots<'ctx>(unit: &Unit<'ctx>, slots: GlobalValue<'ctx>) {
    if let Some(stand_in) = unit.get_global(SLOTS) {
        stand_in.as_pointer_value().replace_all_uses_with(slots.as_pointer_value());
        llvm!(stand_in.delete());
        llvm!(shim::spectrace_weaken_unused_roots(unit.as_mut_ptr()));
        Emitter::new(unit).ask_runtime_for(names::WANTS_RING);
        Emitter::new(unit).ask_runtime_for(names::WRITES_SAMPLES);
    }
}

unsafe extern "C" fn add_variable(
    observed: &mut ObservedValues,
    read: &ValueRead,
    name: *const c_char,
    type_name: *const c_char,
) {
    let [name, type_name] = [name, type_name].map(|text| llvm!(CStr::from_ptr(text)).to_string_lossy().into_owned());
    let kind = [ValueKind::Signed, ValueKind::Unsigned, ValueKind::Float, ValueKind::Bool, ValueKind::Pointer]
        [read.kind as usize];
    let phase = [Phase::Argument, Phase::State, Phase::Result][read.phase as usize];
    observed.variables.push(Variable { name, type_name, kind, is_array: read.is_array(), phase });
}

extern "C" fn add_exit(observed: &mut ObservedValues, line: u32) {
    observed.exits.push(line);
}
