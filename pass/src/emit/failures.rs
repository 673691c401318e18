//! Lets a run tell that something failed in code without probes, as a panic does inside `unwrap`.

use inkwell::attributes::AttributeLoc;
use inkwell::llvm_sys::LLVMCallConv;
use inkwell::module::Linkage;
use spectrace_model::names;

use super::{Built, Emitter};
use crate::ir::{Unit, Value, attribute_kind};
use crate::lift::Choice;

const PRESERVE_MOST: u32 = LLVMCallConv::LLVMPreserveMostCallConv as u32;

/// Calls an empty function with probes before each such failure.
pub fn mark(unit: &Unit, choice: &mut Choice) {
    if choice.unseen_failures.is_empty() {
        return;
    }
    let emitter = Emitter::new(unit);
    let context = emitter.context;
    let marker =
        unit.add_function(names::FAILURE_MARKER, context.void_type().fn_type(&[], false), Some(Linkage::Internal));
    // Inlined, its probe would make each caller look for the thread's slots.
    for name in ["cold", "noinline", "nounwind"] {
        marker.add_attribute(AttributeLoc::Function, context.create_enum_attribute(attribute_kind(name), 0));
    }
    marker.set_call_conventions(PRESERVE_MOST);
    emitter.builder.position_at_end(context.append_basic_block(marker, ""));
    emitter.builder.build_return(None).built();
    for failure in choice.unseen_failures.drain(..) {
        // The call must cost its function neither registers nor the chance of being inlined.
        let call = emitter.before(failure).build_call(marker, &[], "").built();
        call.set_call_convention(PRESERVE_MOST);
        call.add_attribute(AttributeLoc::Function, context.create_string_attribute("call-inline-cost", "0"));
    }
    choice.probed.insert(Value::of(marker));
}
