//! Recognises the registrations of Catch2, versions 2 and 3.

use spectrace_model::Fingerprinter;

use super::mangling::counted_identifiers;
use super::registrations::Registrations;
use super::search::{calls_in, names_in, used_globals};
use crate::ir::Value;
use crate::lift::initializers::is_variable_initializer;

/// Catch2 names a test's function and its registrar with these and a counter.
pub const COUNTED_NAMES: [&str; 4] =
    ["CATCH2_INTERNAL_TEST_", "C_A_T_C_H_T_E_S_T_", "____C_A_T_C_H____T_E_S_T____", REGISTRAR];
/// The same for `TEMPLATE_TEST_CASE` and its relatives, whose registrations stay ordinary initializers.
pub const COUNTED_TEMPLATE_NAMES: [&str; 5] = [
    "CATCH2_INTERNAL_TEMPLATE_",
    "ns_CATCH2_INTERNAL_TEMPLATE_",
    "C_A_T_C_H_T_E_M_P_",
    "ns_C_A_T_C_H_T_E_M_P_",
    "globalRegistrar",
];
const REGISTRAR: &str = "autoRegistrar";

pub fn find<'m>(found: &mut Registrations<'m>, functions: &[Value<'m>]) {
    let registers = |&function: &Value| {
        is_variable_initializer(function) && calls_in(function, "_ZN5Catch7AutoRegC").next().is_some()
    };
    for initializer in functions.iter().copied().filter(registers) {
        found.registrars.insert(initializer);
        add_initializer(found, initializer);
    }
}

/// The key is the test's name with its tags.
fn add_initializer<'m>(found: &mut Registrations<'m>, initializer: Value<'m>) {
    let names = used_globals(initializer).filter_map(|global| str::from_utf8(global.name()).ok());
    let counted: Vec<&str> = names.filter_map(|name| counted_identifiers(name, &COUNTED_NAMES).next()).collect();
    let mut key = Fingerprinter::default();
    for text in names_in(initializer) {
        key.bytes(text);
    }
    // A test's own function is renamed with its key, so that other tags are a change to it. A registration of a
    // function with a name of its own has no such tie, and stays an ordinary initializer.
    if counted.iter().any(|identifier| !identifier.contains(REGISTRAR)) {
        found.add(initializer, key.finish());
    }
    counted.into_iter().for_each(|identifier| found.rename(identifier, key.finish()));
}

/// Says whether an argument is a line that the framework only prints.
pub fn takes_line(call: Value, index: usize) -> bool {
    index == 2 && call.callee_name().starts_with(b"_ZN5Catch14SourceLineInfoC")
}
