//! What is known of the code that registers a module's tests.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_model::{Fingerprint, names};

use super::headers::is_header_initializer;
use super::mangling::with_key;
use crate::ir::{Opcode, Value};
use crate::lift::initializers::is_initializer;

/// The functions and variables that register tests, and the keys under which they are compared.
#[derive(Default)]
pub struct Registrations<'m> {
    /// The initializer or the descriptor that registers each test.
    pub(super) keys: FxHashMap<Value<'m>, Fingerprint>,
    /// The functions that do nothing but register, and whose lines only the report of a failure has.
    pub(super) registrars: FxHashSet<Value<'m>>,
    /// The other functions that a macro writes to register a test. With probes, every test would run them.
    pub(super) helpers: FxHashSet<Value<'m>>,
    /// The initializers that count only through the registrations, so that their constructor leaves them out.
    pub(super) unlisted: FxHashSet<Value<'m>>,
    /// The earlier initializers that decide what an initializer registers, such as the start of its suite.
    pub(super) contexts: FxHashMap<Value<'m>, Vec<Value<'m>>>,
    /// Mangled names and identifiers with a counter in them, and others that depend on the test's name alone.
    pub(super) renames: FxHashMap<String, String>,
    /// The function that identifies each fixture of a GoogleTest suite, by the names of the suite and the function.
    pub fixtures: BTreeMap<(Fingerprint, Fingerprint), Value<'m>>,
    /// The registrations that have no definition, each as its key and what is compared under that.
    pub facts: Vec<(Fingerprint, Fingerprint)>,
    /// The initializers whose parameters are made by the program's own code. That runs whichever case is asked for.
    pub(super) with_side_effects: FxHashSet<Value<'m>>,
}

impl<'m> Registrations<'m> {
    /// Has a registration compared under a key, and left out of its constructor.
    pub(super) fn add(&mut self, registration: Value<'m>, key: Fingerprint) {
        self.keys.insert(registration, key);
        self.unlisted.insert(registration);
    }

    /// Replaces the counter in a mangled identifier with a key, unless it has one already.
    pub(super) fn rename(&mut self, identifier: &str, key: Fingerprint) {
        self.renames.entry(identifier.to_owned()).or_insert_with(|| with_key(identifier, key));
    }

    /// Makes any change in the binary's list of tests count for all of them.
    pub(super) fn depend_on_whole_test_list(&mut self) {
        self.facts.push((Fingerprint::of(names::WHOLE_LIST), Fingerprint::default()));
    }

    pub fn key(&self, global: Value<'m>) -> Option<Fingerprint> {
        self.keys.get(&global).copied()
    }

    pub fn has_side_effects(&self, initializer: Value<'m>) -> bool {
        self.with_side_effects.contains(&initializer)
    }

    pub fn is_registrar(&self, function: Value<'m>) -> bool {
        self.registrars.contains(&function)
    }

    pub fn is_helper(&self, function: Value<'m>) -> bool {
        self.helpers.contains(&function)
    }

    pub fn is_unlisted(&self, callee: Value<'m>) -> bool {
        self.unlisted.contains(&callee)
    }

    pub fn context(&self, function: Value<'m>) -> Vec<Value<'m>> {
        self.contexts.get(&function).cloned().unwrap_or_default()
    }

    /// Says whether a constructor does nothing but register tests and set up what a framework's headers give each file.
    pub fn only_registers(&self, constructor: Value<'m>) -> bool {
        let is_harmless = |callee| self.is_unlisted(callee) || is_header_initializer(callee);
        let registers = |at: Value<'m>| at.opcode() == Opcode::Ret || at.callee().is_some_and(is_harmless);
        is_harmless(constructor) || is_initializer(constructor) && constructor.body().all(registers)
    }
}
