//! Signal handlers. One can start halfway through a probe, so the runtime must know when it starts and ends.
//!
//! Nothing marks a function as a handler, but one that was called by the kernel returns to the `sigreturn` trampoline.

use inkwell::IntPredicate;
use inkwell::llvm_sys::LLVMTypeKind::{LLVMPointerTypeKind, LLVMVoidTypeKind};
use inkwell::llvm_sys::core::LLVMGetFunctionCallConv;
use inkwell::values::{AsValueRef, BasicMetadataValueEnum, BasicValueEnum, FunctionValue};
use spectrace_abi::names;

use super::{Built, Emitter};
use crate::ir::{Unit, Value, llvm, shim};
use crate::x86_64::inline_asm as x86_64;

pub fn could_be_handler(unit: &Unit, function: Value) -> bool {
    let ty = function.value_type();
    let (is_variadic, parts) = (ty.detail() != 0, ty.parts());
    let installs_handlers =
        || ["signal", "sigaction", "__sysv_signal"].iter().any(|name| unit.get_function(name).is_some());
    let fits = match parts[1..] {
        // Old C leaves the parameter out. But a coroutine's first function looks the same, and has no return address.
        [] => function.is_address_taken() && installs_handlers(),
        [signal] => signal.bits() == Some(32),
        [signal, info, context] => {
            signal.bits() == Some(32) && [info, context].iter().all(|ty| ty.kind() == LLVMPointerTypeKind)
        }
        _ => false,
    };
    fits && !is_variadic && parts[0].kind() == LLVMVoidTypeKind && llvm!(LLVMGetFunctionCallConv(function.0)) == 0
}

/// When called as a handler, the function calls itself between two calls of the runtime. That covers every way out.
pub fn bracket<'ctx>(
    emitter: &Emitter<'_, 'ctx>,
    function: Value,
    start: Value,
    cursor: impl Fn() -> BasicValueEnum<'ctx>,
) {
    let Emitter { context, pointer, word, .. } = emitter;
    emitter.gather_stack_slots(start);
    let builder = emitter.before(start);
    let return_address =
        emitter.call(emitter.intrinsic("llvm.returnaddress", &[]), &[context.i32_type().const_zero().into()]);
    let code = emitter.load(emitter.word.into(), return_address.expect("it gives a pointer")).into_int_value();
    let is_handler = builder.build_int_compare(IntPredicate::EQ, code, emitter.number(x86_64::SIGRETURN), "").built();
    let dead_end = Value(llvm!(shim::spectrace_rare_dead_end(is_handler.as_value_ref(), start.0)));

    emitter.before(dead_end);
    let cursor = cursor().into();
    let enter = emitter.runtime_function(names::ENTER_HANDLER, word.fn_type(&[(*pointer).into()], false));
    let token = emitter.call(enter, &[cursor]).expect("it gives a token");
    let itself = llvm!(FunctionValue::new(function.0)).expect("it is a function");
    let arguments: Vec<BasicMetadataValueEnum> = itself.get_param_iter().map(Into::into).collect();
    let call = builder.build_call(itself, &arguments, "").built();
    emitter.add_attribute(call, "noinline");
    Value::of(call).locate_at_start_of(function);
    let leave = emitter.runtime_function(
        names::LEAVE_HANDLER,
        context.void_type().fn_type(&[(*pointer).into(), (*word).into()], false),
    );
    emitter.call(leave, &[cursor, token.into()]);
    builder.build_return(None).built();
    dead_end.typed().erase_from_basic_block();
    function.remove("norecurse");
}
