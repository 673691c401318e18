//! A framework's list of tests, which is no part of any one test's behaviour. Whatever is not recognised here is
//! compared in full.

use std::collections::BTreeMap;

use inkwell::llvm_sys::LLVMOpcode;
use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_model::{Fingerprint, Fingerprinter, names};

use super::symbols::is_initializer;
use crate::ir::{Unit, Value};

/// Parts of the mangled names of the functions that add a test to GoogleTest's or Catch2's list.
const REGISTRARS: [&str; 8] = [
    "7testing8internal23MakeAndRegisterTestInfo",
    "14AddTestPatternE",
    "25AddTestSuiteInstantiationE",
    "7testing8internal21TypeParameterizedTestI",
    "7testing8internal26TypeParameterizedTestSuiteI",
    "7testing8internal20TypedTestSuitePState11AddTestName",
    "7testing8internal20TypedTestSuitePState25VerifyRegisteredTestNames",
    "5Catch7AutoRegC",
];
/// The templates that each registration instantiates. With probes, every test would run every test's instance.
const REGISTRATION_TEMPLATES: [&str; 4] = [
    "_ZN7testing8internal15TestFactoryImplI",
    "_ZN7testing8internal16SuiteApiResolverI",
    "_ZN7testing8internal15TestMetaFactoryI",
    "_ZN7testing8internal24ParameterizedTestFactoryI",
];
/// Catch2 names a test's function and its registrar with these and a counter.
const COUNTED_NAMES: [&str; 4] =
    ["CATCH2_INTERNAL_TEST_", "C_A_T_C_H_T_E_S_T_", "____C_A_T_C_H____T_E_S_T____", CATCH2_REGISTRAR];
const CATCH2_REGISTRAR: &str = "autoRegistrar";
/// The functions that tell GoogleTest a test's fixture.
const TYPE_IDS: [&str; 2] = ["8internal9GetTypeIdI", "8internal13GetTestTypeIdE"];
/// Part of the names of the functions that make the values of an `INSTANTIATE_TEST_SUITE_P`, and their names.
const GENERATOR: &str = "_EvalGenerat";
pub const RUST_HARNESS: &str = "4test16test_main_static";
/// libstdc++'s `<iostream>` gives each file one, so each new file of tests has it.
const STREAM_GUARD: &[u8] = b"_ZStL8__ioinit";

#[derive(Default)]
pub struct Registrations {
    /// The initializer or the descriptor that registers each test.
    keys: FxHashMap<Value, Fingerprint>,
    /// The functions that do nothing but register.
    parts: FxHashSet<Value>,
    /// Mangled identifiers with a counter in them, and others that depend on the test's name alone.
    renames: FxHashMap<String, String>,
    /// The function that identifies each fixture of a GoogleTest suite, by the names of the suite and the function.
    pub fixtures: BTreeMap<(Fingerprint, Fingerprint), Value>,
    /// The initializers whose parameters are made by the program's own code. That runs whichever case is asked for.
    with_effects: FxHashSet<Value>,
}

pub fn contains(name: &[u8], part: &str) -> bool {
    name.windows(part.len()).any(|window| window == part.as_bytes())
}

impl Registrations {
    pub fn find(unit: &Unit) -> Self {
        let mut found = Self::default();
        let callers = |callee: Value| callee.users().filter(move |user| user.callee() == Some(callee));
        let mut pending = Vec::new();
        for function in unit.globals().filter(|global| global.is_function()) {
            let name = function.name();
            if REGISTRARS.iter().any(|part| contains(name, part)) {
                pending.push(function);
            } else if REGISTRATION_TEMPLATES.iter().any(|prefix| name.starts_with(prefix.as_bytes())) {
                found.parts.insert(function);
            } else if contains(name, RUST_HARNESS) {
                callers(function).for_each(|call| found.add_rust_tests(call));
            }
        }
        while let Some(registrar) = pending.pop() {
            for caller in callers(registrar).map(Value::function) {
                if is_initializer(caller) && !caller.name().starts_with(b"_GLOBAL__") {
                    found.parts.insert(caller);
                } else if caller.name().ends_with(b"13AddToRegistryEv") && found.parts.insert(caller) {
                    pending.push(caller);
                }
            }
        }
        let initializers =
            unit.functions().into_iter().filter(|function| is_initializer(*function) && found.parts.contains(function));
        initializers.collect::<Vec<_>>().into_iter().for_each(|initializer| found.add_initializer(initializer));
        found
    }

    /// The key is the variable that is initialized or, where that is only numbered, the test's name.
    fn add_initializer(&mut self, initializer: Value) {
        let globals: Vec<Value> =
            initializer.body().flat_map(Value::operands).filter(|value| value.is_global()).collect();
        let counted: Vec<&str> =
            globals.iter().filter_map(|global| counted_identifier(str::from_utf8(global.name()).ok()?)).collect();
        let files: FxHashSet<&[u8]> = initializer.body().map(|at| file_name(at.source().1)).collect();
        let is_name = |text: &&[u8]| !text.strip_suffix(b"\0").is_some_and(|text| files.contains(file_name(text)));
        let mut names = globals.iter().filter_map(|global| global.initializer()?.data()).filter(is_name);
        let mut key = Fingerprinter::default();
        if counted.is_empty() {
            let fixture = globals.iter().find(|global| TYPE_IDS.iter().any(|part| contains(global.name(), part)));
            let suite = names.next().map(Fingerprint::of);
            let entry = |(suite, &fixture): (_, &Value)| ((suite, Fingerprint::of(fixture.name())), fixture);
            self.fixtures.extend(suite.zip(fixture).map(entry));
            let generators = globals.iter().filter(|global| global.is_function() && contains(global.name(), GENERATOR));
            self.with_effects.extend(generators.copied().any(may_have_effects).then_some(initializer));
            let stores = initializer.body().filter(|at| at.opcode() == LLVMOpcode::LLVMStore);
            for place in stores.map(|store| store.operand(1)).filter(|place| place.is_global()) {
                key.bytes(place.name());
            }
        } else {
            for text in names {
                key.bytes(text);
            }
        }
        // A test's own function is renamed with its key, so that other tags are a change to it. A registration of a
        // function with a name of its own has no such tie, and stays an ordinary initializer.
        if counted.is_empty() || counted.iter().any(|identifier| !identifier.contains(CATCH2_REGISTRAR)) {
            self.keys.insert(initializer, key.finish());
        }
        for identifier in counted {
            let stem = identifier.trim_matches(|letter: char| letter.is_ascii_digit());
            let stable = format!("{stem}{:016x}", key.finish().0);
            self.renames.insert(identifier.to_owned(), format!("{}{stable}", stable.len()));
        }
    }

    /// The harness is given an array of descriptors, each of which points to its test's function. Its arguments are
    /// left out of the comparison only if every descriptor is found.
    fn add_rust_tests(&mut self, call: Value) {
        let key = |descriptor: Value| {
            let function = descriptor.initializer()?.operands().find(|field| field.is_function())?;
            Some((descriptor, Fingerprint::of(names::readable(&String::from_utf8_lossy(function.name())))))
        };
        // For one test, rustc makes a lone pointer and no array.
        let descriptors = |list: Value| if list.is_global() { vec![list] } else { list.operands().collect() };
        let keys: Vec<_> = call.operand(0).initializer().into_iter().flat_map(descriptors).filter_map(key).collect();
        if call.operand(1).integer() == Some(keys.len() as u64) {
            self.parts.insert(call.function());
            self.keys.extend(keys);
        }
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

    /// Whether a constructor does nothing but register tests and see that the standard streams are open.
    pub fn only_registers(&self, constructor: Value) -> bool {
        let opens_streams = |callee: Value| {
            is_initializer(callee)
                && callee.body().flat_map(Value::operands).any(|used| used.is_global() && used.name() == STREAM_GUARD)
        };
        let is_harmless = |callee| self.keys.contains_key(&callee) || opens_streams(callee);
        let registers = |at: Value| at.opcode() == LLVMOpcode::LLVMRet || at.callee().is_some_and(is_harmless);
        self.keys.contains_key(&constructor) || is_initializer(constructor) && constructor.body().all(registers)
    }

    pub fn stable_name(&self, name: &str) -> String {
        let renamed =
            counted_identifier(name).and_then(|counted| Some(name.replace(counted, self.renames.get(counted)?)));
        renamed.unwrap_or_else(|| name.to_owned())
    }
}

/// Whether a function, or one that it refers to, uses a variable or code that cannot be seen here. GoogleTest and the
/// language's own library are taken to have no effect on a test.
fn may_have_effects(function: Value) -> bool {
    let of_libraries =
        ["_ZN7testing", "_ZNK7testing", "_ZSt", "_ZNS", "_ZNKS", "__cxa_", "__gxx_", "__clang_", "llvm."];
    let is_harmless = |global: &Value| {
        global.is_constant_variable() || of_libraries.iter().any(|start| global.name().starts_with(start.as_bytes()))
    };
    let (mut pending, mut seen) = (vec![function], FxHashSet::default());
    while let Some(global) = pending.pop() {
        if !global.is_function() || global.is_declaration() {
            return true;
        }
        let used = global.body().flat_map(Value::operands).filter(|operand| operand.is_global());
        pending.extend(used.filter(|used| !is_harmless(used) && seen.insert(*used)));
    }
    false
}

fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

/// The part of a mangled name that is one of [`COUNTED_NAMES`], from its length to the end of its counter.
fn counted_identifier(name: &str) -> Option<&str> {
    let start = COUNTED_NAMES.iter().find_map(|stem| name.find(stem))?;
    let len: usize = name.get(start.checked_sub(2)?..start)?.parse().ok()?;
    name.get(start - 2..start + len)
}
