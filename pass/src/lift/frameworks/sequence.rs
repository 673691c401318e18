//! Follows a file's initializers in the order in which they run.
//!
//! doctest and Boost.Test keep a current suite, which one initializer sets and the next ones use. Each registration
//! therefore refers to the initializers that are in effect, and changes with them.

use spectrace_model::Fingerprint;

use super::{Registrations, effects, is_of_headers, is_variable_initializer};
use crate::ir::Value;

pub struct Sequence<'a> {
    pub found: &'a mut Registrations,
    /// The last initializer of the program's own. It may have changed the current suite.
    last_other: Option<Value>,
}

/// The initializers that the file's main constructor calls, less those of the standard and the frameworks' headers.
pub fn in_order(functions: &[Value]) -> Vec<Value> {
    let constructors = functions.iter().filter(|function| function.name().starts_with(b"_GLOBAL__sub_I_"));
    let callees = constructors.flat_map(|constructor| constructor.body()).filter_map(Value::callee);
    callees.filter(|&callee| is_variable_initializer(callee) && !is_of_headers(callee)).collect()
}

impl<'a> Sequence<'a> {
    pub fn new(found: &'a mut Registrations) -> Self {
        Self { found, last_other: None }
    }

    /// Adds an initializer that registers something under a key.
    pub fn add_entry(&mut self, initializer: Value, key: Fingerprint, in_effect: &[Value]) {
        self.found.keys.insert(initializer, key);
        self.add_setting(initializer);
        self.found.contexts.entry(initializer).or_default().extend(in_effect);
    }

    /// Adds an initializer that only sets something for later ones. It keeps its place among the program's own
    /// initializers if it may have other effects.
    pub fn add_setting(&mut self, initializer: Value) {
        self.found.contexts.entry(initializer).or_default().extend(self.last_other);
        if !effects::may_have_effects(initializer) {
            self.found.unlisted.insert(initializer);
        }
    }

    /// Adds an initializer that is not recognised. It may register tests in the current suite.
    pub fn add_other(&mut self, initializer: Value, in_effect: &[Value]) {
        self.found.contexts.entry(initializer).or_default().extend(in_effect);
        self.last_other = Some(initializer);
    }
}
