//! Adds the probes of `values` mode.

use inkwell::GlobalVisibility;
use spectrace_abi::{names, values as abi};
use spectrace_model::values::{self as stored, word};
use spectrace_model::{Body, Graph, Module};

use super::emitter::Emitter;
use crate::ir::{HostModule, IrModule, SampleSymbols, add_value_probes};
use crate::lift::ProbedFunction;

/// The variable that stands for the module's slots until those exist.
const SLOTS_PLACEHOLDER: &str = "__spectrace_future_slots";

const _: () = {
    let bits = word::PAYLOAD_BITS;
    assert!(bits == abi::PAYLOAD_BITS && stored::MAX_ELEMENTS as u64 == abi::MAX_ELEMENTS);
    assert!(word::LAST_DIGIT << bits == abi::LAST_DIGIT && word::DIGIT << bits == abi::DIGIT);
    assert!(word::HEAD << bits == abi::HEAD && word::ABSENT << bits == abi::ABSENT);
};

/// Adds value probes to each function, and their variables to the model. It must run before any marker is placed.
pub fn add_probes<'m>(module: &IrModule<'m>, model: &mut Module, functions: &[ProbedFunction<'m>]) {
    let emitter = Emitter::new(module);
    let (pointer, word) = (emitter.pointer.into(), emitter.word.into());
    let signature =
        emitter.context.void_type().fn_type(&[pointer, pointer, pointer, word, pointer, pointer, word], false);
    let slots = module.add_global(emitter.context.i8_type().array_type(0), None, SLOTS_PLACEHOLDER);
    slots.set_visibility(GlobalVisibility::Hidden);
    let symbols =
        SampleSymbols { sample: emitter.runtime_function(names::SAMPLE, signature), thread: emitter.thread(), slots };
    for probed in functions {
        let observed = add_value_probes(probed.blocks.of_node[Graph::ENTRY], &symbols, model.planned_slots);
        let body = model.symbols[probed.symbol].definition.as_mut().map(|definition| &mut definition.body);
        if let Some(Body::Probed(function)) = body.filter(|_| !observed.variables.is_empty()) {
            model.planned_slots += 1 + observed.exits.len() as u32;
            function.observed = Some(observed);
        }
    }
}

/// Turns on the parts of the runtime that value probes need, if the module has any.
pub fn request_runtime(module: &IrModule) {
    if module.get_global(SLOTS_PLACEHOLDER).is_some() {
        let emitter = Emitter::new(module);
        emitter.request_runtime_feature(names::WANTS_RING);
        emitter.request_runtime_feature(names::WRITES_SAMPLES);
    }
}

/// Points the value probes, if the module has any, to its real slots.
pub fn resolve_slots(host: &mut HostModule, slots_name: &str) {
    if host.edit(|module| module.get_global(SLOTS_PLACEHOLDER).is_some()) {
        host.delete_variable(SLOTS_PLACEHOLDER, Some(slots_name));
        host.weaken_unused_roots();
    }
}
