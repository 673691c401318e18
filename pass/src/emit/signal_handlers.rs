//! Tells the runtime when a signal handler starts and ends, since one can start halfway through a probe.
//!
//! Nothing marks a function as a handler, but one that was called by the kernel returns to the `sigreturn` trampoline.

use inkwell::IntPredicate;
use inkwell::attributes::AttributeLoc;
use inkwell::values::{BasicMetadataValueEnum, BasicValueEnum};
use spectrace_abi::names;

use super::emitter::{BuilderResult, Emitter};
use crate::ir::{IrModule, TypeKind, Value};
use crate::x86_64::linux;

/// Says whether a function has the signature of a signal handler.
pub fn could_be_handler(module: &IrModule, function: Value) -> bool {
    let ty = function.value_type();
    let parts = ty.subtypes();
    let installs_handlers =
        || ["signal", "sigaction", "__sysv_signal"].iter().any(|name| module.get_function(name).is_some());
    let fits = match parts[1..] {
        // Old C leaves the parameter out. But a coroutine's first function looks the same, and has no return address.
        [] => function.is_address_taken() && installs_handlers(),
        [signal] => signal.bits() == Some(32),
        [signal, info, context] => {
            signal.bits() == Some(32) && [info, context].iter().all(|ty| ty.kind() == TypeKind::Pointer)
        }
        _ => false,
    };
    let has_c_convention = function.as_function().is_some_and(|function| function.get_call_conventions() == 0);
    fits && !ty.is_variadic() && parts[0].kind() == TypeKind::Void && has_c_convention
}

/// Makes a function that runs as a handler call itself between two calls of the runtime. That covers all its exits.
pub fn wrap_when_called_by_kernel<'m>(
    emitter: &Emitter<'_, 'm>,
    function: Value<'m>,
    start: Value<'m>,
    cursor: impl Fn() -> BasicValueEnum<'m>,
) {
    let Emitter { context, pointer, word, .. } = emitter;
    emitter.hoist_static_allocas(start);
    let builder = emitter.before(start);
    let return_address = emitter.call(
        emitter.intrinsic("llvm.returnaddress", &[emitter.pointer.into()]),
        &[context.i32_type().const_zero().into()],
    );
    let code = emitter.load(emitter.word.into(), return_address.expect("it gives a pointer")).into_int_value();
    let is_handler =
        builder.build_int_compare(IntPredicate::EQ, code, emitter.number(linux::SIGRETURN_CODE), "").built();
    let unreachable = start.insert_unlikely_exit(is_handler);

    emitter.before(unreachable);
    let cursor = cursor().into();
    let enter = emitter.runtime_function(names::ENTER_HANDLER, word.fn_type(&[(*pointer).into()], false));
    let token = emitter.call(enter, &[cursor]).expect("it gives a token");
    let itself = function.as_function().expect("it is a function");
    let arguments: Vec<BasicMetadataValueEnum> = itself.get_param_iter().map(Into::into).collect();
    let call = builder.build_call(itself, &arguments, "").built();
    call.add_attribute(AttributeLoc::Function, emitter.attribute("noinline"));
    // The verifier wants a position on each call between two functions that have debug information.
    Value::of(call).set_compiler_generated_location();
    let leave = emitter.runtime_function(
        names::LEAVE_HANDLER,
        context.void_type().fn_type(&[(*pointer).into(), (*word).into()], false),
    );
    emitter.call(leave, &[cursor, token.into()]);
    builder.build_return(None).built();
    emitter.module.remove_instruction(unreachable);
    function.remove_attribute("norecurse");
}
