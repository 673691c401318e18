//! Recognises the functions that clang generates to initialize global variables.

use crate::ir::{Opcode, Value};

/// Says whether clang made the function to set up or tear down a global. Such functions are only numbered.
pub fn is_initializer(global: Value) -> bool {
    let prefixes: [&[u8]; 3] = [b"__cxx_global_", b"_GLOBAL__", b"__dtor_"];
    global.is_function() && prefixes.iter().any(|prefix| global.name().starts_with(prefix))
}

/// Gives the variable that an initializer sets: the last one that it stores to, or hands to a call as the object or
/// result.
pub fn initialized_variable<'m>(initializer: Value<'m>) -> Option<Value<'m>> {
    let target = |at: Value<'m>| match at.opcode() {
        Opcode::Store => Some(at.operand(1)),
        _ if at.callee_name() == b"__cxa_atexit" => Some(at.operand(1)),
        _ => at.callee().map(|_| at.operand(0)),
    };
    let is_defined = |it: &Value| it.is_variable() && !it.is_declaration() && !it.is_constant_variable();
    initializer.body().filter_map(target).filter(|it| is_defined(it) && !it.name().starts_with(b"_ZGV")).last()
}

/// Says whether clang made the function for one variable, and not to call the others.
pub fn is_variable_initializer(function: Value) -> bool {
    is_initializer(function) && !function.name().starts_with(b"_GLOBAL__")
}
