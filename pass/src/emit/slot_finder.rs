//! The function through which unoptimized code finds its thread's flags.
//!
//! LLVM's fast instruction selector knows neither assembly nor thread-local variables, and hands each use of them to the
//! slow one. So only this one function of a module has them, and all others call it.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::Linkage;
use inkwell::values::{FunctionValue, PointerValue};

use super::emitter::{BuilderResult, Emitter};
use super::markers::MARKER_INTRINSIC;
use crate::ir::{Opcode, Value};

const NAME: &str = "__spectrace_find_slots";
/// Its callers may be a sanitizer's own callbacks, or may run before that has started.
const ATTRIBUTES: [&str; 5] =
    ["nounwind", "noinline", "disable_sanitizer_instrumentation", "nosanitize_coverage", "noprofile"];
/// Each other combination of these makes the back end set up its tables once more.
const TARGET_ATTRIBUTES: [&str; 3] = ["target-cpu", "tune-cpu", "target-features"];
/// The value of `uwtable` that lets a signal handler unwind from any instruction.
const ASYNCHRONOUS: u64 = 2;

/// Defines it for the same target as `sibling`. `body` builds the address of the slots before an instruction.
pub fn define<'m>(
    emitter: &Emitter<'_, 'm>,
    sibling: Value<'m>,
    body: impl FnOnce(Value<'m>) -> PointerValue<'m>,
) -> FunctionValue<'m> {
    let Emitter { context, module, builder, pointer, .. } = emitter;
    let finder = module.add_function(NAME, pointer.fn_type(&[], false), Some(Linkage::Internal));
    let sibling = sibling.as_function().expect("it is a function");
    let target = TARGET_ATTRIBUTES.iter().filter_map(|key| sibling.get_string_attribute(AttributeLoc::Function, key));
    let unwinds = context.create_enum_attribute(Attribute::get_named_enum_kind_id("uwtable"), ASYNCHRONOUS);
    for attribute in target.chain(ATTRIBUTES.map(|name| emitter.attribute(name))).chain([unwinds]) {
        finder.add_attribute(AttributeLoc::Function, attribute);
    }
    builder.position_at_end(context.append_basic_block(finder, ""));
    builder.unset_current_debug_location();
    let end = builder.build_return(Some(&pointer.const_null())).built();
    end.set_operand(0, body(Value::of(end)));
    finder
}

/// Moves a function's first markers below the stores that put its arguments into variables, and gives the place for the
/// call. An argument that is still in its register there would need room on the stack of its own.
pub fn move_below_arguments<'m>(emitter: &Emitter<'_, 'm>, start: Value<'m>) -> Value<'m> {
    let is_marker = |at: &Value| at.callee_name() == MARKER_INTRINSIC.as_bytes();
    let saves_argument = |at: &Value| match at.opcode() {
        Opcode::Store => at.operand(1).is_static_alloca(),
        opcode => opcode == Opcode::ZExt,
    };
    let from_start = || std::iter::successors(Some(start), |at| at.next());
    let below = from_start().find(|at| !is_marker(at) && !saves_argument(at)).expect("a block ends with a terminator");
    let markers = Vec::from_iter(from_start().take_while(|&at| at != below).filter(is_marker));
    for marker in markers.iter().map(|marker| marker.instruction()) {
        marker.remove_from_basic_block();
        emitter.before(below).insert_instruction(&marker, None);
    }
    markers.first().copied().unwrap_or(below)
}
