//! Decides which functions of a module get probes.

use rustc_hash::FxHashSet;
use spectrace_model::PassSettings;

use super::files::FileTable;
use super::frameworks::Registrations;
use super::{initializers, lines};
use crate::filter::FunctionFilter;
use crate::ir::{IrModule, Value};

/// The functions that get probes, and what was learnt of the module in choosing them.
pub struct ProbeTargets<'m> {
    pub probed: FxHashSet<Value<'m>>,
    /// The calls that report a failure in the other functions, where no probe would notice them.
    pub unprobed_failures: Vec<Value<'m>>,
    pub(super) files: FileTable,
    pub(super) registrations: Registrations<'m>,
}

impl<'m> ProbeTargets<'m> {
    pub fn new(module: &IrModule<'m>, settings: &PassSettings) -> Self {
        let filter = FunctionFilter::new(settings);
        let (probed, unprobed_failures) = Default::default();
        let mut targets = Self {
            probed,
            unprobed_failures,
            files: FileTable::new(module),
            registrations: Registrations::find(module),
        };
        for function in module.defined_functions() {
            // The compiler generates the resolver of a function with several versions, so its branches are in no
            // source.
            if function.name().ends_with(b".resolver") || function.has_attribute("naked") {
                continue;
            }
            let file = targets.files.position(function).file;
            let is_start_up = initializers::is_initializer(function)
                || targets.registrations.is_registrar(function)
                || targets.registrations.is_helper(function);
            if !is_start_up && filter.includes(&String::from_utf8_lossy(function.name()), &targets.files.paths[file]) {
                targets.probed.insert(function);
            } else {
                targets.unprobed_failures.extend(function.body().filter(|&at| lines::reports_failure(at)));
            }
        }
        targets
    }
}
