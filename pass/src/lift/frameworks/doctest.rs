//! Recognises the registrations of doctest.

use rustc_hash::FxHashSet;
use spectrace_model::Fingerprint;

use super::mangling::{contains, counted_identifiers};
use super::registrations::Registrations;
use super::search::{calls_in, literal, used_globals};
use super::sequence::{InitializerSequence, in_order};
use crate::ir::Value;
use crate::lift::initializers::{initialized_variable, is_variable_initializer};

/// doctest names all that its macros define with this, a word and a counter.
pub const COUNTED_NAMES: [&str; 1] = ["DOCTEST_ANON_"];
const REGISTRAR: &str = "_ZN7doctest6detail7regTestE";
const SET_SUITE: &str = "_ZN7doctest6detail12setTestSuiteE";
const NEW_CASE: &str = "_ZN7doctest6detail8TestCaseC";
const NAME_CASE: &str = "_ZN7doctest6detail8TestCasemlEPKc";
const NAME_SUITE: &str = "_ZN7doctest6detail9TestSuitemlEPKc";
const NEW_SUBCASE: &str = "_ZN7doctest6detail7SubcaseC";
/// The namespace of the function that gives the suite of a `TEST_SUITE` block, and of its variables.
pub const SUITE_NAMESPACE: &str = "28doctest_detail_test_suite_ns";
/// The functions that take a line only to print it, by the start of their names, and that argument's index.
const LINE_TAKERS: [(&str, usize); 6] = [
    ("_ZN7doctest6detail13ResultBuilderC", 3),
    ("_ZN7doctest6detail14MessageBuilderC", 2),
    ("_ZN7doctest6detail13decomp_assertE", 2),
    ("_ZN7doctest6detail13binary_assertI", 2),
    ("_ZN7doctest6detail12unary_assertI", 2),
    (NEW_CASE, 3),
];

pub fn find<'m>(mut sequence: InitializerSequence<'_, 'm>, functions: &[Value<'m>]) {
    if !functions.iter().any(|function| function.name().starts_with(SET_SUITE.as_bytes())) {
        return;
    }
    let is_helper = |function: &&Value| {
        let name = function.name();
        is_iterator(name)
            || name.starts_with(b"_ZN7doctest6detail19instantiationHelperI")
            || is_suite_of_block(**function)
    };
    sequence.found.helpers.extend(functions.iter().filter(is_helper));

    let initializers = in_order(functions);
    let mut suite: Option<Value> = None;
    let mut places = FxHashSet::default();
    for &initializer in &initializers {
        if calls_in(initializer, SET_SUITE).next().is_some() {
            sequence.add_setting(initializer);
            rename(sequence.found, initializer, suite_key(initializer));
            suite = (!ends_suite(initializer)).then_some(initializer);
        } else if let Some(key) = case_key(initializer)
            // doctest drops a case that has the name and the line of another.
            && places.insert((key, line_of(initializer)))
        {
            sequence.add_entry(initializer, key, suite.as_slice());
            rename(sequence.found, initializer, key);
        } else {
            sequence.add_other(initializer, suite.as_slice());
        }
    }
    // A `TEST_CASE_CLASS` is registered before the rest of its file, in the suite that the previous file left open.
    if let Some(open) = suite {
        sequence.found.keys.insert(open, suite_key(open));
    }
    let mut registrations = functions.iter().filter(|&&it| is_variable_initializer(it) && registering(it).is_some());
    let initializers: FxHashSet<Value> = initializers.into_iter().collect();
    if registrations.any(|initializer| !initializers.contains(initializer)) {
        sequence.found.depend_on_whole_test_list();
    }
}

/// Says whether the function is one of the constructors that register a `TEST_CASE_TEMPLATE`, one for each type.
fn is_iterator(name: &[u8]) -> bool {
    contains(name, "ITERATORI") && contains(name, "12_GLOBAL__N_1") && name.ends_with(b"EC2EPKcji")
}

fn is_suite_of_block(function: Value) -> bool {
    function.is_function() && function.has_local_linkage() && contains(function.name(), SUITE_NAMESPACE)
}

/// Gives the function that calls the registrar for an initializer, which is that itself or its first iterator.
fn registering(initializer: Value) -> Option<Value> {
    let iterators = initializer.body().filter_map(Value::callee).filter(|callee| is_iterator(callee.name()));
    [initializer].into_iter().chain(iterators).find(|&function| calls_in(function, REGISTRAR).count() == 1)
}

/// The cases that one filter would run share a key. A filter ignores case, and a template's names end in `<type>`.
fn case_key(initializer: Value) -> Option<Fingerprint> {
    let [naming] = calls_in(registering(initializer)?, NAME_CASE).collect::<Vec<_>>()[..] else { return None };
    let name = literal(naming.operand(1))?;
    let stem = name.split(|&byte| byte == b'<').next().filter(|_| name.ends_with(b">"));
    Some(Fingerprint::of(stem.unwrap_or(name).to_ascii_lowercase()))
}

fn line_of(initializer: Value) -> Option<u64> {
    let line = |call: Value| call.operand(line_index(call)? as u32).integer();
    initializer.body().find_map(line)
}

fn suite_key(function: Value) -> Fingerprint {
    let name = calls_in(function, NAME_SUITE).find_map(|naming| literal(naming.operand(1)));
    Fingerprint::of([b"suite\0", name.unwrap_or_default()].concat())
}

/// Says whether the initializer sets the suite with no name and no decorators, as `TEST_SUITE_END` and the header do.
fn ends_suite(initializer: Value) -> bool {
    let is_empty = |text: Value| text.is_constant_variable() && text.initializer().is_some_and(Value::is_zero);
    let mut settings = calls_in(initializer, "_ZN7doctest6detail9TestSuiteml");
    settings.all(|call| call.callee_name() == NAME_SUITE.as_bytes() && is_empty(call.operand(1)))
}

/// Names what a macro defined after its case, and the namespace of a `TEST_SUITE` block after the suite.
fn rename<'m>(found: &mut Registrations<'m>, initializer: Value<'m>, key: Fingerprint) {
    let mut used: Vec<Value> = used_globals(initializer).collect();
    used.extend(
        registering(initializer).filter(|&iterator| iterator != initializer).into_iter().flat_map(used_globals),
    );
    // A fixture's class shows only in the function that makes it.
    let cases = calls_in(initializer, NEW_CASE).map(|call| call.operand(1)).filter(|case| case.is_function());
    used.extend(cases.flat_map(used_globals).filter(|global| contains(global.name(), "DOCTEST_ANON_CLASS_")));
    for global in used {
        let Ok(name) = str::from_utf8(global.name()) else { continue };
        for identifier in counted_identifiers(name, &COUNTED_NAMES) {
            if !identifier.contains("DOCTEST_ANON_SUITE_") {
                found.rename(identifier, key);
            } else if is_suite_of_block(global) {
                found.rename(identifier, suite_key(global));
            }
        }
    }
}

/// Gives the variable that a macro defines only to have an initializer.
pub fn variable(initializer: Value) -> Option<Value> {
    initialized_variable(initializer).filter(|variable| contains(variable.name(), COUNTED_NAMES[0]))
}

/// Gives the function that a call makes a case of. It runs only when that case does.
pub fn case_function(call: Value) -> Option<Value> {
    call.callee_name().starts_with(NEW_CASE.as_bytes()).then(|| call.operand(1)).filter(|case| case.is_function())
}

fn line_index(call: Value) -> Option<usize> {
    let callee = call.callee_name();
    let taker = LINE_TAKERS.iter().find(|(start, _)| callee.starts_with(start.as_bytes()));
    taker.map(|&(_, index)| index).or_else(|| is_iterator(callee).then_some(2))
}

/// Says whether an argument is a line that the framework only prints.
pub fn takes_line(call: Value, index: usize) -> bool {
    if call.callee_name().starts_with(NEW_SUBCASE.as_bytes()) {
        // doctest tells subcases of one name apart by their lines, so it counts that two of them share one.
        let is_on_line = |other: &Value| other.operand(3) == call.operand(3) && may_share_name(call, *other);
        return index == 3 && calls_in(call.function(), NEW_SUBCASE).filter(is_on_line).count() == 1;
    }
    line_index(call) == Some(index)
}

fn may_share_name<'m>(one: Value<'m>, other: Value<'m>) -> bool {
    let name = |subcase: Value<'m>| {
        let string = subcase.operand(1);
        let is_constructor = |user: &Value| user.callee_name() == b"_ZN7doctest6StringC1EPKc";
        literal(string.users().find(is_constructor).filter(|_| string.is_static_alloca())?.operand(1))
    };
    name(one).zip(name(other)).is_none_or(|(one, other)| one == other)
}
