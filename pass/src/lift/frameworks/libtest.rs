//! Recognises the registrations of Rust's own harness.

use spectrace_model::{Fingerprint, names};

use super::mangling::contains;
use super::registrations::Registrations;
use crate::ir::Value;

pub fn is_harness(name: &[u8]) -> bool {
    contains(name, "4test16test_main_static")
}

pub fn find<'m>(found: &mut Registrations<'m>, functions: &[Value<'m>]) {
    let harnesses = functions.iter().copied().filter(|function| is_harness(function.name()));
    harnesses.flat_map(Value::calls).for_each(|call| add_tests(found, call));
}

/// The harness is given an array of descriptors, each of which points to its test's function. Its arguments are left
/// out of the comparison only if every descriptor is found.
fn add_tests<'m>(found: &mut Registrations<'m>, call: Value<'m>) {
    let key = |descriptor: Value<'m>| {
        let function = descriptor.initializer()?.operands().find(|field| field.is_function())?;
        Some((descriptor, Fingerprint::of(names::readable(&String::from_utf8_lossy(function.name())))))
    };
    // For one test, rustc makes a lone pointer and no array.
    let descriptors = |list: Value<'m>| if list.is_global() { vec![list] } else { list.operands().collect() };
    let keys: Vec<_> = call.operand(0).initializer().into_iter().flat_map(descriptors).filter_map(key).collect();
    if call.operand(1).integer() == Some(keys.len() as u64) {
        found.registrars.insert(call.function());
        found.keys.extend(keys);
    }
}
