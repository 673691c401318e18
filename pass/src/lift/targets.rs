//! Which functions of a module get probes.

use rustc_hash::FxHashSet;
use spectrace_model::Settings;

use super::files::Files;
use super::frameworks::Registrations;
use super::{lines, symbols};
use crate::filter::Scope;
use crate::ir::{Unit, Value};

pub struct Choice {
    pub probed: FxHashSet<Value>,
    /// The calls that report a failure in the other functions, where no probe would notice them.
    pub unseen_failures: Vec<Value>,
    pub(super) files: Files,
    pub(super) registrations: Registrations,
}

impl Choice {
    pub fn new(unit: &Unit, settings: &Settings) -> Self {
        let scope = Scope::new(settings);
        let (probed, unseen_failures) = Default::default();
        let mut choice =
            Self { probed, unseen_failures, files: Files::new(unit), registrations: Registrations::find(unit) };
        for function in unit.functions() {
            // The compiler makes up the resolver of a function with several versions, so its branches are in no source.
            if function.name().ends_with(b".resolver") || function.has("naked") {
                continue;
            }
            let file = choice.files.position(function).file;
            let is_start_up = symbols::is_initializer(function)
                || choice.registrations.is_part(function)
                || choice.registrations.is_helper(function);
            if !is_start_up && scope.wants(&String::from_utf8_lossy(function.name()), &choice.files.paths[file]) {
                choice.probed.insert(function);
            } else {
                choice.unseen_failures.extend(function.body().filter(|&at| lines::reports_failure(at)));
            }
        }
        choice
    }
}
