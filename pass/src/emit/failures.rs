//! Lets a run tell that something failed in code without probes, as a panic does inside `unwrap`.

use inkwell::attributes::AttributeLoc;
use inkwell::module::Linkage;
use spectrace_model::names;

use super::emitter::{BuilderResult, Emitter};
use crate::ir::{IrModule, LLVMCallConv, Value};
use crate::lift::ProbeTargets;

const PRESERVE_MOST: u32 = LLVMCallConv::LLVMPreserveMostCallConv as u32;

/// Inserts a call of an empty function, which gets probes, before each such failure.
pub fn mark<'m>(module: &IrModule<'m>, targets: &mut ProbeTargets<'m>) {
    if targets.unprobed_failures.is_empty() {
        return;
    }
    let emitter = Emitter::new(module);
    let context = emitter.context;
    let marker =
        module.add_function(names::FAILURE_MARKER, context.void_type().fn_type(&[], false), Some(Linkage::Internal));
    // Inlined, its probe would make each caller look for the thread's slots.
    for name in ["cold", "noinline", "nounwind"] {
        marker.add_attribute(AttributeLoc::Function, emitter.attribute(name));
    }
    marker.set_call_conventions(PRESERVE_MOST);
    emitter.builder.position_at_end(context.append_basic_block(marker, ""));
    emitter.builder.build_return(None).built();
    for failure in targets.unprobed_failures.drain(..) {
        // The call must cost its function neither registers nor the chance of being inlined.
        let call = emitter.before(failure).build_call(marker, &[], "").built();
        call.set_call_convention(PRESERVE_MOST);
        call.add_attribute(AttributeLoc::Function, context.create_string_attribute("call-inline-cost", "0"));
    }
    targets.probed.insert(Value::of(marker));
}
