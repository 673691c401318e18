//! Finds the calls that read one environment variable, whose name is a literal.

use spectrace_model::names;
use spectrace_model::variables::VariableReader;

use crate::ir::Value;

/// Gives the variable that a call reads, if it can read no other.
pub fn named_in(call: Value<'_>) -> Option<&str> {
    let callee = str::from_utf8(call.callee_name()).ok()?;
    (VariableReader::of(callee) == Some(VariableReader::ByName)).then_some(())?;
    let literal = |position: u32| {
        let global = Some(call.operand(position)).filter(|it| it.is_constant_variable() && it.has_local_linkage())?;
        global.initializer()?.data()
    };
    let last = call.argument_count().checked_sub(1)?;
    let path = names::readable(callee);
    let name = if path.starts_with("std::") {
        // This is Rust's. Any other type than `&str` may make any name of its bytes.
        path.ends_with("::<&str>").then_some(())?;
        literal(last.checked_sub(1)?)?.get(..call.operand(last).integer()? as usize)?
    } else {
        let text = literal(0)?;
        &text[..text.iter().position(|&byte| byte == 0)?]
    };
    // The C library takes `A=B` for the start of an assignment to `A`.
    str::from_utf8(name).ok().filter(|name| !name.contains('='))
}
