//! Finds the calls, globals and strings that a function uses.

use rustc_hash::FxHashSet;

use crate::ir::Value;

/// Lists the calls in a function whose callee's name has this start.
pub fn calls_in<'m>(function: Value<'m>, start: &str) -> impl Iterator<Item = Value<'m>> {
    function.body().filter(move |at| at.callee_name().starts_with(start.as_bytes()))
}

pub fn used_globals(function: Value) -> impl Iterator<Item = Value> {
    function.body().flat_map(Value::operands).filter(|value| value.is_global())
}

/// Gives the strings that an initializer uses, less the names of its source files.
pub fn names_in<'a>(initializer: Value<'a>) -> impl Iterator<Item = &'a [u8]> {
    let files: FxHashSet<&[u8]> = initializer.body().map(|at| file_name(at.debug_location().file)).collect();
    let is_name = move |text: &&[u8]| !text.strip_suffix(b"\0").is_some_and(|text| files.contains(file_name(text)));
    used_globals(initializer).filter_map(|global| global.initializer()?.data()).filter(is_name)
}

fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

/// Gives the text of a constant string that is not empty.
pub fn literal<'a>(value: Value<'a>) -> Option<&'a [u8]> {
    value.initializer().filter(|_| value.is_constant_variable())?.data()?.strip_suffix(b"\0")
}
