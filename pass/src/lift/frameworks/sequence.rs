//! Follows a file's initializers in the order in which they run.
//!
//! doctest and Boost.Test keep a current suite, which one initializer sets and the next ones use. Each registration
//! therefore refers to the initializers that are in effect, and changes with them.

use spectrace_model::Fingerprint;

use super::headers::is_header_initializer;
use super::registrations::Registrations;
use crate::ir::Value;
use crate::lift::initializers::is_variable_initializer;

/// Takes a file's initializers one by one, and notes what each depends on.
pub struct InitializerSequence<'a, 'm> {
    pub found: &'a mut Registrations<'m>,
    /// Says whether an initializer may do more than register. It knows every framework, so it is passed in.
    may_have_side_effects: fn(Value) -> bool,
    /// The last initializer of the program's own. It may have changed the current suite.
    last_other: Option<Value<'m>>,
}

/// Gives the initializers that the file's main constructor calls, less those of the standard and the frameworks'
/// headers.
pub fn in_order<'m>(functions: &[Value<'m>]) -> Vec<Value<'m>> {
    let constructors = functions.iter().filter(|function| function.name().starts_with(b"_GLOBAL__sub_I_"));
    let callees = constructors.flat_map(|constructor| constructor.body()).filter_map(Value::callee);
    callees.filter(|&callee| is_variable_initializer(callee) && !is_header_initializer(callee)).collect()
}

impl<'a, 'm> InitializerSequence<'a, 'm> {
    pub fn new(found: &'a mut Registrations<'m>, may_have_side_effects: fn(Value) -> bool) -> Self {
        Self { found, may_have_side_effects, last_other: None }
    }

    /// Adds an initializer that registers something under a key.
    pub fn add_entry(&mut self, initializer: Value<'m>, key: Fingerprint, in_effect: &[Value<'m>]) {
        self.found.keys.insert(initializer, key);
        self.add_setting(initializer);
        self.found.contexts.entry(initializer).or_default().extend(in_effect);
    }

    /// Adds an initializer that only sets something for later ones. It keeps its place among the program's own
    /// initializers if it may have other effects.
    pub fn add_setting(&mut self, initializer: Value<'m>) {
        self.found.contexts.entry(initializer).or_default().extend(self.last_other);
        if !(self.may_have_side_effects)(initializer) {
            self.found.unlisted.insert(initializer);
        }
    }

    /// Adds an initializer that is not recognised. It may register tests in the current suite.
    pub fn add_other(&mut self, initializer: Value<'m>, in_effect: &[Value<'m>]) {
        self.found.contexts.entry(initializer).or_default().extend(in_effect);
        self.last_other = Some(initializer);
    }
}
