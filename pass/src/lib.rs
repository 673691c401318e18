//! The LLVM plugin. It runs twice in a pipeline.
//!
//! Before optimization, [`spectrace_plan`] lifts the module to its model and leaves a marker wherever the plan wants a
//! probe. Markers touch no memory that the program can see, so the optimizer works almost as it would without them.
//! Afterwards, [`spectrace_lower`] merges the markers that have come together, turns them into instructions, and
//! embeds the model.

mod emit;
mod filter;
mod ir;
mod lift;
mod settings;
mod x86_64;

use std::ffi::{c_char, c_void};

use inkwell::llvm_sys::prelude::LLVMModuleRef;
use spectrace_model::Settings;

use crate::ir::Unit;

/// `PassPluginLibraryInfo` of llvm/Plugins/PassPlugin.h.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: unsafe extern "C" fn(*mut c_void),
    before_code_generation: *const c_void,
}

#[unsafe(export_name = "llvmGetPassPluginInfo")]
pub extern "C" fn plugin_info() -> PluginInfo {
    PluginInfo {
        api_version: 2,
        name: c"spectrace".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register: ir::shim::spectrace_register,
        before_code_generation: std::ptr::null(),
    }
}

/// Says whether the module changed.
#[unsafe(no_mangle)]
unsafe extern "C" fn spectrace_plan(module: LLVMModuleRef) -> bool {
    // SAFETY: the pass manager lends the module for the length of the call.
    let unit = unsafe { Unit::new(module) };
    if !x86_64::inline_asm::is_target(unit.target()) || !emit::model::claim(&unit) {
        return false;
    }
    // SAFETY: nothing refers to the module's instructions yet.
    unsafe { ir::shim::spectrace_settle_unwinding(module) };
    let settings = settings::load();
    let mut choice = lift::Choice::new(&unit, &settings);
    emit::failures::mark(&unit, &mut choice);
    let (mut model, sites) = lift::lift(&unit, &settings, choice);
    if model.has_values && !sites.is_empty() {
        emit::values::observe(&unit, &mut model, &sites);
    }
    emit::markers::place(&unit, &mut model, &sites);
    emit::process::announce_changes(&unit);
    if std::env::var_os(Settings::DROP_LINES_VARIABLE).is_some() {
        unit.strip_debug_info();
    }
    emit::model::set_aside(&unit, &model);
    true
}

/// Says whether the module changed.
#[unsafe(no_mangle)]
unsafe extern "C" fn spectrace_lower(module: LLVMModuleRef, is_for_thin_lto: bool) -> bool {
    // SAFETY: as in `spectrace_plan`.
    let unit = unsafe { Unit::new(module) };
    let Some(mut model) = emit::model::take_back(&unit) else { return false };
    let probes = emit::bundles::merge_markers(&unit, &mut model);
    let slots = emit::model::embed(&unit, &model, is_for_thin_lto);
    emit::values::point_to_slots(&unit, slots);
    emit::lowering::lower(&unit, &model, slots, probes);
    true
}

/// Ends the compiler, as its own errors do.
fn fail(message: &str) -> ! {
    eprintln!("error: spectrace: {}", message.replace('\n', "\n  "));
    std::process::exit(1)
}
