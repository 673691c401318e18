//! Recognises the registrations of GoogleTest and GoogleMock.

use rustc_hash::FxHashSet;
use spectrace_model::{Fingerprint, Fingerprinter};

use super::mangling::contains;
use super::registrations::Registrations;
use super::search::{names_in, used_globals};
use crate::ir::{Opcode, Value};
use crate::lift::initializers::is_variable_initializer;

/// Parts of the mangled names of the functions that add a test to the list.
const REGISTRARS: [&str; 7] = [
    "7testing8internal23MakeAndRegisterTestInfo",
    "14AddTestPatternE",
    "25AddTestSuiteInstantiationE",
    "7testing8internal21TypeParameterizedTestI",
    "7testing8internal26TypeParameterizedTestSuiteI",
    "7testing8internal20TypedTestSuitePState11AddTestName",
    "7testing8internal20TypedTestSuitePState25VerifyRegisteredTestNames",
];
/// The templates that each registration instantiates. With probes, every test would run every test's instance.
const REGISTRATION_TEMPLATES: [&str; 4] = [
    "_ZN7testing8internal15TestFactoryImplI",
    "_ZN7testing8internal16SuiteApiResolverI",
    "_ZN7testing8internal15TestMetaFactoryI",
    "_ZN7testing8internal24ParameterizedTestFactoryI",
];
/// The functions that tell GoogleTest a test's fixture.
const TYPE_IDS: [&str; 2] = ["8internal9GetTypeIdI", "8internal13GetTestTypeIdE"];
/// Part of the names of the functions that make the values of an `INSTANTIATE_TEST_SUITE_P`, and their names.
const GENERATOR: &str = "_EvalGenerat";
const ASSERT_HELPER: &str = "_ZN7testing8internal12AssertHelperC";
/// The functions that take a line only to report a failure, by the start of their names, and that argument's index.
const LINE_TAKERS: [(&str, usize); 3] =
    [("_ZN7testing11ScopedTraceC", 2), (ASSERT_HELPER, 3), ("_ZN7testing8internal9DeathTest6Create", 3)];
/// The same for the methods of GoogleMock's templates, by a part of their names.
const MOCK_LINE_TAKERS: [&str; 2] = ["18InternalExpectedAtEPKci", "26InternalDefaultActionSetAtEPKci"];

pub fn find<'m>(found: &mut Registrations<'m>, functions: &[Value<'m>]) {
    let mut pending = Vec::new();
    for &function in functions {
        if REGISTRARS.iter().any(|part| contains(function.name(), part)) {
            pending.push(function);
        } else if REGISTRATION_TEMPLATES.iter().any(|start| function.name().starts_with(start.as_bytes())) {
            found.registrars.insert(function);
        }
    }
    while let Some(registrar) = pending.pop() {
        for caller in registrar.calls().map(Value::function) {
            if is_variable_initializer(caller) && found.registrars.insert(caller) {
                add_initializer(found, caller);
            } else if caller.name().ends_with(b"13AddToRegistryEv") && found.registrars.insert(caller) {
                pending.push(caller);
            }
        }
    }
}

/// The key is the variable that is initialized.
fn add_initializer<'m>(found: &mut Registrations<'m>, initializer: Value<'m>) {
    let fixture = used_globals(initializer).find(|global| TYPE_IDS.iter().any(|part| contains(global.name(), part)));
    if let Some((suite, fixture)) = names_in(initializer).next().zip(fixture) {
        found.fixtures.insert((Fingerprint::of(suite), Fingerprint::of(fixture.name())), fixture);
    }
    let is_generator = |global: &Value| global.is_function() && contains(global.name(), GENERATOR);
    if used_globals(initializer).filter(is_generator).any(may_have_side_effects) {
        found.with_side_effects.insert(initializer);
    }
    let mut key = Fingerprinter::default();
    let stores = initializer.body().filter(|at| at.opcode() == Opcode::Store);
    for place in stores.map(|store| store.operand(1)).filter(|place| place.is_global()) {
        key.bytes(place.name());
    }
    found.add(initializer, key.finish());
}

/// Says whether a function, or one that it refers to, uses a variable or code that cannot be seen here. GoogleTest and
/// the language's own library are taken to have no effect on a test.
fn may_have_side_effects(function: Value) -> bool {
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

/// Says whether an argument is a line that is only printed. In a registration, a number near the call's line is one.
pub fn takes_line(call: Value, index: usize, in_registration: bool) -> bool {
    let (callee, argument) = (call.callee_name(), call.operand(index as u32));
    let is_near = |number| number > 0 && u64::from(call.debug_location().line).abs_diff(number) <= 64;
    let is_internal = callee.starts_with(b"_ZN7testing8internal");
    in_registration && is_internal && argument.integer().is_some_and(is_near) && argument.ty().bits() >= Some(32)
        || LINE_TAKERS.iter().any(|&(start, place)| index == place && callee.starts_with(start.as_bytes()))
        || is_internal && index == 2 && MOCK_LINE_TAKERS.iter().any(|part| contains(callee, part))
}

pub fn fails_assertion(call: Value) -> bool {
    // `SUCCEED()` makes a helper of kind 0, which prints nothing.
    call.callee_name().starts_with(ASSERT_HELPER.as_bytes()) && call.operand(1).integer() != Some(0)
}

/// Says whether the call starts to hand GoogleTest's reports to the test, which can then read their lines.
pub fn catches_failures(call: Value) -> bool {
    call.callee_name().starts_with(b"_ZN7testing32ScopedFakeTestPartResultReporterC")
}
