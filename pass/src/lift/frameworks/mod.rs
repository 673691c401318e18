//! A framework's list of tests, which is no part of any one test's behaviour. Whatever is not recognised here is
//! compared in full.

mod boost;
mod catch2;
mod doctest;
mod effects;
mod googletest;
mod libtest;
mod sequence;

use std::collections::BTreeMap;

use inkwell::llvm_sys::LLVMOpcode;
use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_model::{Fingerprint, names};

pub use googletest::{catches_failures, fails_assertion};

use super::symbols::{initialized_variable, is_initializer};
use crate::ir::{Unit, Value};

/// libstdc++'s `<iostream>` gives each file one, so each new file of tests has it.
const STREAM_GUARD: &[u8] = b"_ZStL8__ioinit";

#[derive(Default)]
pub struct Registrations {
    /// The initializer or the descriptor that registers each test.
    keys: FxHashMap<Value, Fingerprint>,
    /// The functions that do nothing but register, and whose lines only the report of a failure has.
    parts: FxHashSet<Value>,
    /// The other functions that a macro writes to register a test. With probes, every test would run them.
    helpers: FxHashSet<Value>,
    /// The initializers that count only through the registrations, so that their constructor leaves them out.
    unlisted: FxHashSet<Value>,
    /// The earlier initializers that decide what an initializer registers, such as the start of its suite.
    contexts: FxHashMap<Value, Vec<Value>>,
    /// Mangled names and identifiers with a counter in them, and others that depend on the test's name alone.
    renames: FxHashMap<String, String>,
    /// The function that identifies each fixture of a GoogleTest suite, by the names of the suite and the function.
    pub fixtures: BTreeMap<(Fingerprint, Fingerprint), Value>,
    /// The registrations that have no definition, each as its key and what is compared under that.
    pub facts: Vec<(Fingerprint, Fingerprint)>,
    /// The initializers whose parameters are made by the program's own code. That runs whichever case is asked for.
    with_effects: FxHashSet<Value>,
}

impl Registrations {
    pub fn find(unit: &Unit) -> Self {
        let mut found = Self::default();
        let functions: Vec<Value> = unit.globals().filter(|global| global.is_function()).collect();
        googletest::find(&mut found, &functions);
        catch2::find(&mut found, &functions);
        libtest::find(&mut found, &functions);
        doctest::find(&mut found, &functions);
        boost::find(&mut found, &functions);
        found
    }

    fn add(&mut self, registration: Value, key: Fingerprint) {
        self.keys.insert(registration, key);
        self.unlisted.insert(registration);
    }

    /// Replaces the counter in a mangled identifier with a key, unless it has one already.
    fn rename(&mut self, identifier: &str, key: Fingerprint) {
        self.renames.entry(identifier.to_owned()).or_insert_with(|| with_key(identifier, key));
    }

    /// Makes any change in the binary's list of tests count for all of them.
    fn tie_to_whole_list(&mut self) {
        self.facts.push((Fingerprint::of(names::WHOLE_LIST), Fingerprint::default()));
    }

    pub fn key(&self, global: Value) -> Option<Fingerprint> {
        self.keys.get(&global).copied()
    }

    pub fn has_effects(&self, initializer: Value) -> bool {
        self.with_effects.contains(&initializer)
    }

    pub fn is_part(&self, function: Value) -> bool {
        self.parts.contains(&function)
    }

    pub fn is_helper(&self, function: Value) -> bool {
        self.helpers.contains(&function)
    }

    pub fn is_unlisted(&self, callee: Value) -> bool {
        self.unlisted.contains(&callee)
    }

    pub fn context(&self, function: Value) -> Vec<Value> {
        self.contexts.get(&function).cloned().unwrap_or_default()
    }

    /// Whether a constructor does nothing but register tests and set up what a framework's headers give each file.
    pub fn only_registers(&self, constructor: Value) -> bool {
        let is_harmless = |callee| self.is_unlisted(callee) || is_of_headers(callee);
        let registers = |at: Value| at.opcode() == LLVMOpcode::LLVMRet || at.callee().is_some_and(is_harmless);
        is_harmless(constructor) || is_initializer(constructor) && constructor.body().all(registers)
    }

    pub fn stable_name(&self, name: &str) -> String {
        if let Some(renamed) = self.renames.get(name) {
            return renamed.clone();
        }
        let known = counted_identifiers(name, &catch2::COUNTED_NAMES)
            .filter_map(|counted| Some((counted, self.renames.get(counted)?.clone())));
        // What has no key, such as a reporter, is known by its place among its namesakes.
        let others = [&doctest::COUNTED_NAMES[..], &catch2::COUNTED_TEMPLATE_NAMES];
        let all = others.into_iter().flat_map(|stems| counted_identifiers(name, stems)).map(|counted| {
            (counted, self.renames.get(counted).cloned().unwrap_or_else(|| with_key(counted, Fingerprint::default())))
        });
        known.chain(all).fold(name.to_owned(), |name, (counted, stable)| name.replace(counted, &stable))
    }
}

/// Whether a call's argument is a line that a framework only prints, or the list that it is given.
///
/// `in_registration` says that the call is in one of the parts.
pub fn is_hidden_argument(call: Value, index: usize, in_registration: bool) -> bool {
    let is_line = call.operand(index as u32).integer().is_some()
        && (googletest::takes_line(call, index, in_registration)
            || catch2::takes_line(call, index)
            || doctest::takes_line(call, index)
            || boost::takes_line(call, index));
    is_line || in_registration && libtest::is_harness(call.callee_name())
}

/// Whether the global is the name of a type that a framework keeps to itself. It has a counter in it, and is not read.
pub fn is_unread_type_name(global: Value) -> bool {
    let templates = ["_ZTSN7doctest6detail12ContextScopeI", "_ZTSN5Catch19TestInvokerAsMethodI"];
    global.is_local() && templates.iter().any(|start| global.name().starts_with(start.as_bytes()))
}

fn is_of_headers(function: Value) -> bool {
    let is_given = |name: &[u8]| name == STREAM_GUARD || boost::is_variable_of_headers(name);
    is_variable_initializer(function) && initialized_variable(function).is_some_and(|it| is_given(it.name()))
}

pub fn contains(name: &[u8], part: &str) -> bool {
    name.windows(part.len()).any(|window| window == part.as_bytes())
}

fn calls_of(callee: Value) -> impl Iterator<Item = Value> {
    callee.users().filter(move |user| user.callee() == Some(callee))
}

fn calls_in(function: Value, start: &str) -> impl Iterator<Item = Value> {
    function.body().filter(move |at| at.callee_name().starts_with(start.as_bytes()))
}

fn used_globals(function: Value) -> impl Iterator<Item = Value> {
    function.body().flat_map(Value::operands).filter(|value| value.is_global())
}

/// Whether clang made the function for one variable, and not to call the others.
fn is_variable_initializer(function: Value) -> bool {
    is_initializer(function) && !function.name().starts_with(b"_GLOBAL__")
}

/// The strings that an initializer uses, less the names of its source files.
fn names_in<'a>(initializer: Value) -> impl Iterator<Item = &'a [u8]> {
    let files: FxHashSet<&[u8]> = initializer.body().map(|at| file_name(at.source().1)).collect();
    let is_name = move |text: &&[u8]| !text.strip_suffix(b"\0").is_some_and(|text| files.contains(file_name(text)));
    used_globals(initializer).filter_map(|global| global.initializer()?.data()).filter(is_name)
}

fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

/// The text of a constant string that is not empty.
fn literal<'a>(value: Value) -> Option<&'a [u8]> {
    value.initializer().filter(|_| value.is_constant_variable())?.data()?.strip_suffix(b"\0")
}

/// The identifiers of a mangled name that start with one of the stems, each with its length before it.
fn counted_identifiers<'a>(name: &'a str, stems: &'a [&'a str]) -> impl Iterator<Item = &'a str> {
    stems.iter().flat_map(move |stem| name.match_indices(stem)).filter_map(move |(start, _)| {
        let len: usize = name.get(start.checked_sub(2)?..start)?.parse().ok()?;
        name.get(start - 2..start + len)
    })
}

/// A mangled identifier that has a key instead of its counter.
fn with_key(identifier: &str, key: Fingerprint) -> String {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let identifier = identifier.trim_start_matches(is_digit);
    let ending = identifier.rsplit(is_digit).next().filter(|ending| ending.len() < identifier.len()).unwrap_or("");
    let stem = identifier[..identifier.len() - ending.len()].trim_end_matches(is_digit);
    let stable = format!("{stem}{:016x}{ending}", key.0);
    format!("{}{stable}", stable.len())
}
