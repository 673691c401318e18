//! The LLVM plugin. It runs twice in a pipeline.
//!
//! Before optimization, [`plan`] lifts the module to its model and leaves a marker wherever the plan wants a
//! probe. Markers touch no memory that the program can see, so the optimizer works almost as it would without them.
//! Afterwards, [`lower`] merges the markers that have come together, turns them into instructions, and
//! embeds the model.
#![deny(unsafe_code)]

mod emit;
mod error;
mod filter;
#[expect(unsafe_code, reason = "it is the interface to LLVM")]
mod ir;
mod lift;
mod mapping;
mod settings;
mod x86_64;

use std::ffi::c_void;

use spectrace_model::PassSettings;

use crate::ir::{HostModule, Steps};

/// Describes the plugin to the compiler that has just loaded it. The result is a struct that grows with LLVM's version,
/// so this takes the address for it as x86-64's calling convention passes that: first, and to be returned.
#[expect(unsafe_code, reason = "LLVM looks this name up")]
#[unsafe(export_name = "llvmGetPassPluginInfo")]
unsafe extern "C" fn plugin_info(result: *mut c_void) -> *mut c_void {
    static STEPS: Steps = Steps { plan, lower };
    // SAFETY: the compiler has made room for its own version of the struct.
    unsafe { STEPS.describe(result) };
    result
}

/// Builds the model and places the markers. Says whether the module changed.
extern "C" fn plan(mut host: HostModule) -> bool {
    if !host.edit(|module| x86_64::is_target(module) && emit::model::mark_as_planned(module)) {
        return false;
    }
    host.canonicalize_exception_handling();
    let settings = settings::load();
    // Without this variable, any counters are those of the user's own coverage build, and stay.
    let removes_counters = std::env::var_os(PassSettings::DROP_COUNTERS_VARIABLE).is_some();
    let records = host.edit(|module| mapping::read(module, removes_counters));
    if removes_counters {
        mapping::remove(&mut host);
    }
    host.edit(|module| {
        let mut targets = lift::ProbeTargets::new(module, &settings);
        emit::failures::mark(module, &mut targets);
        let mut lifted = lift::lift(module, &settings, targets);
        let calls = records.map(|records| mapping::add(module, &mut lifted, records, &settings)).unwrap_or_default();
        let lift::Lifted { mut model, functions, .. } = lifted;
        if model.has_values && !functions.is_empty() {
            emit::values::add_probes(module, &mut model, &functions);
        }
        emit::markers::place(module, &mut model, &functions, &calls);
        emit::process::notify_runtime(module);
        emit::model::stash(module, &model);
    });
    if std::env::var_os(PassSettings::DROP_LINES_VARIABLE).is_some() {
        host.strip_debug_info();
    }
    true
}

/// Turns the markers into probes and embeds the model. Says whether the module changed.
extern "C" fn lower(mut host: HostModule, is_for_thin_lto: bool, is_optimized: bool) -> bool {
    let Some(mut model) = emit::model::unstash(&mut host) else { return false };
    let slots_name = host.edit(|module| {
        let probes = emit::bundles::merge_markers(module, &mut model);
        let slots = emit::model::embed(module, &model, is_for_thin_lto);
        emit::values::request_runtime(module);
        emit::lowering::lower(module, &model, slots, probes, is_optimized);
        slots.get_name().to_string_lossy().into_owned()
    });
    emit::values::resolve_slots(&mut host, &slots_name);
    true
}
