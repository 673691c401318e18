//! Carries the model through the optimizer, and embeds it at the end.

use inkwell::GlobalVisibility;
use inkwell::llvm_sys::core::LLVMAppendModuleInlineAsm;
use inkwell::module::Linkage;
use inkwell::values::{AsValueRef, GlobalValue};
use spectrace_abi::names;
use spectrace_model::run::Digest;
use spectrace_model::{Module, record};

use super::Emitter;
use crate::ir::{Unit, Value, llvm, shim};

const CLAIM: &str = "spectrace.probed";
const SLOTS: &str = "__spectrace_slots";
const SET_ASIDE: &str = "__spectrace_unfinished_model";

/// Says whether the module has yet to get probes. Bitcode can come through a pipeline twice.
pub fn claim(unit: &Unit) -> bool {
    let is_new = unit.get_global_metadata_size(CLAIM) == 0;
    let _ = unit.add_global_metadata(CLAIM, &unit.get_context().metadata_node(&[]));
    is_new
}

/// The optimizer keeps a global that others could link to.
pub fn set_aside(unit: &Unit, model: &Module) {
    let bytes = unit.get_context().const_string(&record::encode(model), false);
    unit.add_global(bytes.get_type(), None, SET_ASIDE).set_initializer(&bytes);
}

pub fn take_back(unit: &Unit) -> Option<Module> {
    let global = unit.get_global(SET_ASIDE)?;
    let records = record::split(Value::of(global).initializer()?.data()?);
    let model = records.and_then(|records| record::decode(records[0].payload));
    llvm!(global.delete());
    Some(model.unwrap_or_else(|error| crate::fail(&format!("this module {error}"))))
}

/// Gives the module's slots.
pub fn embed<'ctx>(unit: &Unit<'ctx>, model: &Module, is_for_thin_lto: bool) -> GlobalValue<'ctx> {
    let Emitter { context, word, .. } = Emitter::new(unit);
    let size = (model.slot_count() * model.mode.slot_size()).next_multiple_of(8);
    let slots = reserve_slots(unit, size, &model.flags, is_for_thin_lto);

    let bytes = record::encode(model);
    let head = context.const_string(&bytes[..record::SLOTS_FIELD.start], false);
    let tail = context.const_string(&bytes[record::SLOTS_FIELD.end..], false);
    let layout = context.struct_type(&[head.get_type().into(), word.into(), tail.get_type().into()], true);
    let embedded = unit.add_global(layout, None, "__spectrace_model");
    let field_offset = word.const_int(record::SLOTS_FIELD.start as u64, false);
    let field = llvm!(embedded.as_pointer_value().const_gep(context.i8_type(), &[field_offset]));
    let distance = slots.as_pointer_value().const_to_int(word).const_sub(field.const_to_int(word));
    embedded.set_initializer(&context.const_struct(&[head.into(), distance.into(), tail.into()], true));
    embedded.set_constant(true);
    embedded.set_section(Some(record::SECTION));

    embedded.set_linkage(Linkage::Internal);
    embedded.set_alignment(record::ALIGNMENT as u32);
    llvm!(shim::spectrace_keep_untouched(embedded.as_value_ref()));
    if is_for_thin_lto {
        // ThinLTO imports no function with assembly from a module that lists a local name as used. The model's
        // reference keeps the slots.
        embedded.set_name(&format!("__spectrace_model_{}", Digest::of(&bytes)));
        embedded.set_linkage(Linkage::WeakAny);
        embedded.set_visibility(GlobalVisibility::Hidden);
    }
    slots
}

fn reserve_slots<'ctx>(unit: &Unit<'ctx>, size: u32, flags: &str, is_for_thin_lto: bool) -> GlobalValue<'ctx> {
    let zeros = unit.get_context().i8_type().array_type(size).const_zero();
    let slots = unit.add_global(zeros.get_type(), None, SLOTS);
    slots.set_alignment(record::ALIGNMENT as u32);
    let section = names::SLOTS_SECTION;
    // With this flag the back end would make a section of another kind, which GNU ld keeps apart from the other
    // modules' slots. Link-time optimization does not get the flag.
    let has_flag = |start| flags.split(' ').any(|flag| flag.starts_with(start));
    if has_flag("-fno-zero-initialized-in-bss") && !has_flag("-flto") {
        slots.set_visibility(GlobalVisibility::Hidden);
        let assembly = format!(
            ".pushsection {section},\"awR\",@nobits\n.balign {}\n{SLOTS}: .zero {size}\n.popsection\n",
            record::ALIGNMENT
        );
        llvm!(LLVMAppendModuleInlineAsm(unit.as_mut_ptr(), assembly.as_ptr().cast(), assembly.len()));
        return slots;
    }
    slots.set_initializer(&zeros);
    slots.set_linkage(Linkage::Internal);
    llvm!(shim::spectrace_put_in_zero_section(slots.as_value_ref(), section.as_ptr(), section.len()));
    match is_for_thin_lto {
        true => llvm!(shim::spectrace_hide_from_sanitizers(slots.as_value_ref())),
        false => llvm!(shim::spectrace_keep_untouched(slots.as_value_ref())),
    }
    slots
}
