//! Carries the model through the optimizer, and embeds it at the end.

use inkwell::GlobalVisibility;
use inkwell::module::Linkage;
use inkwell::values::GlobalValue;
use spectrace_abi::names;
use spectrace_model::run::Digest;
use spectrace_model::{Module, record};

use super::emitter::Emitter;
use crate::error::fatal;
use crate::ir::{HostModule, IrModule, Value};

const PLANNED_METADATA: &str = "spectrace.probed";
const MODEL: &str = "__spectrace_model";
const SLOTS: &str = "__spectrace_slots";
const STASHED_MODEL: &str = "__spectrace_unfinished_model";

/// Marks the module, and says whether it had no mark yet. Bitcode can come through a pipeline twice.
pub fn mark_as_planned(module: &IrModule) -> bool {
    let is_new = module.get_global_metadata_size(PLANNED_METADATA) == 0;
    let _ = module.add_global_metadata(PLANNED_METADATA, &module.get_context().metadata_node(&[]));
    is_new
}

/// Keeps the model in the module until it is lowered, as a global that the optimizer must assume others link to.
pub fn stash(module: &IrModule, model: &Module) {
    let bytes = module.get_context().const_string(&record::encode(model), false);
    module.add_global(bytes.get_type(), None, STASHED_MODEL).set_initializer(&bytes);
}

/// Takes out the model that [`stash`] left in the module, if it did.
pub fn unstash(host: &mut HostModule) -> Option<Module> {
    let model = host.edit(|module| {
        let records = record::split(Value::of(module.get_global(STASHED_MODEL)?).initializer()?.data()?);
        Some(records.and_then(|records| record::decode(records[0].payload)))
    })?;
    host.delete_variable(STASHED_MODEL, None);
    Some(model.unwrap_or_else(|error| fatal(&format!("this module {error}"))))
}

/// Embeds the finished model and reserves its slots, which it gives.
pub fn embed<'m>(module: &IrModule<'m>, model: &Module, is_for_thin_lto: bool) -> GlobalValue<'m> {
    let emitter = Emitter::new(module);
    let Emitter { context, word, .. } = emitter;
    let size = (model.slot_count() * model.mode.slot_size()).next_multiple_of(8);
    let slots = reserve_slots(&emitter, size, &model.flags, is_for_thin_lto);

    let bytes = record::encode(model);
    let head = context.const_string(&bytes[..record::SLOTS_FIELD.start], false);
    let tail = context.const_string(&bytes[record::SLOTS_FIELD.end..], false);
    let layout = context.struct_type(&[head.get_type().into(), word.into(), tail.get_type().into()], true);
    // ThinLTO imports no function with assembly from a module that lists a local name as used. The model's reference
    // keeps the slots.
    let (name, linkage, visibility) = match is_for_thin_lto {
        true => (format!("{MODEL}_{}", Digest::of(&bytes)), Linkage::WeakAny, GlobalVisibility::Hidden),
        false => (MODEL.to_owned(), Linkage::Internal, GlobalVisibility::Default),
    };
    let embedded = module.add_global(layout, None, &name);
    let field = module.address_in(embedded, record::SLOTS_FIELD.start as u64);
    let distance = slots.as_pointer_value().const_to_int(word).const_sub(field.const_to_int(word));
    embedded.set_initializer(&context.const_struct(&[head.into(), distance.into(), tail.into()], true));
    embedded.set_constant(true);
    embedded.set_section(Some(record::SECTION));
    embedded.set_linkage(linkage);
    embedded.set_visibility(visibility);
    embedded.set_alignment(record::ALIGNMENT as u32);
    emitter.keep_untouched(embedded);
    slots
}

fn reserve_slots<'m>(emitter: &Emitter<'_, 'm>, size: u32, flags: &str, is_for_thin_lto: bool) -> GlobalValue<'m> {
    let module = emitter.module;
    let zeros = emitter.context.i8_type().array_type(size).const_zero();
    let slots = module.add_global(zeros.get_type(), None, SLOTS);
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
        module.append_inline_asm(&assembly);
        return slots;
    }
    slots.set_initializer(&zeros);
    slots.set_linkage(Linkage::Internal);
    Value::of(slots).set_bss_section(section);
    match is_for_thin_lto {
        true => Value::of(slots).exempt_from_sanitizers(),
        false => emitter.keep_untouched(slots),
    }
    slots
}
