//! Adds the probes of `values` mode.

mod exits;
mod flatten;
mod samples;
mod sequences;
mod types;
mod variables;

use inkwell::GlobalVisibility;
use spectrace_abi::{names, values as abi};
use spectrace_model::values::{self as stored, ObservedValues, Phase, ValueKind, Variable, word};
use spectrace_model::{Body, Graph, Module};

use self::flatten::ObservedVariable;
use self::samples::{ROOT_METADATA, SampleWriter};
use self::variables::FunctionVariables;
use super::emitter::Emitter;
use crate::ir::{HostModule, IrModule};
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
    let writer = SampleWriter { sample: emitter.runtime_function(names::SAMPLE, signature), emitter, slots };
    let is_rust = model.is_rust();
    for probed in functions {
        let function = probed.blocks.of_node[Graph::ENTRY];
        // A coroutine's first function returns long before its body does.
        let described =
            function.debug_node().filter(|it| it.has_variables && !function.has_attribute("presplitcoroutine"));
        let found = described.map(|described| FunctionVariables::find(function, described, is_rust));
        let body = model.symbols[probed.symbol].definition.as_mut().map(|definition| &mut definition.body);
        if let (Some(found), Some(Body::Probed(body))) = (found.filter(|found| !found.variables.is_empty()), body) {
            let first_slot = model.planned_slots;
            let exits = writer.write(function, &found, first_slot);
            model.planned_slots += 1 + exits.len() as u32;
            let variables = found.variables.into_iter().map(for_model).collect();
            body.observed = Some(ObservedValues { first_slot, variables, exits });
        }
    }
}

fn for_model(ObservedVariable { read, name, type_name }: ObservedVariable) -> Variable {
    use ValueKind::*;
    let kinds = [Signed, Unsigned, Float, Bool, Pointer, Text, Length];
    let phase = [Phase::Argument, Phase::State, Phase::Result][read.phase as usize];
    Variable { name, type_name, kind: kinds[read.kind as usize], is_array: read.is_array(), phase }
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
        // A global that only dead code used need not be defined anywhere, so the probes alone must not ask for it.
        host.weaken_declarations(|user| user.has_metadata(ROOT_METADATA));
    }
}
