//! Tells the runtime of the ways to end or copy a process that run no destructor and no fork handler, and of the ways
//! for code to change its thread.

use inkwell::types::BasicMetadataTypeEnum;
use inkwell::values::{BasicMetadataValueEnum, BasicValueEnum};
use spectrace_abi::names;

use super::emitter::{BuilderResult, Emitter};
use crate::ir::{IrModule, Opcode, Value};
use crate::x86_64::linux;

const EXITS: [&str; 3] = ["_exit", "_Exit", "quick_exit"];
const EXECS: [&str; 9] = ["execl", "execle", "execlp", "execv", "execve", "execveat", "execvp", "execvpe", "fexecve"];
/// The runtime gives a fork handler only to glibc.
const FORKS: [&str; 2] = ["fork", "_Fork"];
/// The functions of the C library and of Boost.Context that switch fibers.
const FIBER_SWITCHES: [&str; 4] = ["swapcontext", "getcontext", "jump_fcontext", "ontop_fcontext"];

/// A call, and the instruction that runs when it returns.
type CallAndNext<'m> = (Value<'m>, Value<'m>);

/// Surrounds each call that ends, replaces or copies the process, or switches fibers, with calls of the runtime.
pub fn notify_runtime<'m>(module: &IrModule<'m>) {
    let emitter = Emitter::new(module);
    let notify = |before: Value, event: &str, arguments: &[BasicValueEnum<'m>]| {
        let types: Vec<BasicMetadataTypeEnum> = arguments.iter().map(|argument| argument.get_type().into()).collect();
        let arguments: Vec<BasicMetadataValueEnum> = arguments.iter().map(|&argument| argument.into()).collect();
        emitter.before(before);
        emitter.call(emitter.runtime_function(event, emitter.context.void_type().fn_type(&types, false)), &arguments);
    };
    let calls_of = |name: &str| calls_of(module, name);
    for (call, _) in EXITS.into_iter().flat_map(calls_of) {
        notify(call, names::CLOSE, &[]);
    }
    for (call, next) in EXECS.into_iter().flat_map(calls_of) {
        notify(call, names::CLOSE, &[]);
        notify(next, names::REOPEN, &[]);
    }

    let system_calls = calls_of("syscall").into_iter().filter(|(call, _)| call.argument_count() > 0);
    let may_fork =
        |(call, _): &CallAndNext| call.operand(0).integer().is_none_or(|number| linux::FORKS.contains(&number));
    let forks = FORKS.into_iter().flat_map(calls_of).chain(system_calls.filter(may_fork));
    for (_, next) in forks.chain(system_calls_in_assembly(module)) {
        notify(next, names::MAY_HAVE_FORKED, &[]);
    }
    let is_clone =
        |(call, _): &CallAndNext| call.argument_count() > 1 && call.operand(0).integer() == Some(linux::CLONE);
    // A program may have a `clone` of its own.
    let of_library = calls_of("clone").into_iter().filter(|(call, _)| call.argument_count() >= 4);
    let clones = of_library.map(|(call, _)| (call, call.operand(2)));
    let clones =
        clones.chain(calls_of("syscall").into_iter().filter(is_clone).map(|(call, _)| (call, call.operand(1))));
    for (call, flags) in clones.filter_map(|(call, flags)| Some((call, flags.as_int()?))) {
        let flags = emitter.before(call).build_int_cast(flags, emitter.word, "").built();
        notify(call, names::WILL_CLONE, &[flags.into()]);
    }

    for (call, next) in FIBER_SWITCHES.into_iter().flat_map(calls_of) {
        emitter.before(call);
        let token = emitter.call(emitter.runtime_function(names::WILL_SWITCH, emitter.word.fn_type(&[], false)), &[]);
        notify(next, names::SWITCHED, token.as_slice());
    }
}

fn calls_of<'m>(module: &IrModule<'m>, name: &str) -> Vec<CallAndNext<'m>> {
    let Some(callee) = module.get_function(name).map(Value::of).filter(|callee| callee.is_declaration()) else {
        return Vec::new();
    };
    callee.calls().filter_map(with_next).collect()
}

fn system_calls_in_assembly<'m>(module: &IrModule<'m>) -> Vec<CallAndNext<'m>> {
    let is_system_call = |text: &[u8]| String::from_utf8_lossy(text).contains(linux::SYSCALL_INSTRUCTION);
    let bodies = module
        .defined_functions()
        .into_iter()
        .filter(|function| !function.has_attribute("naked"))
        .flat_map(Value::body);
    bodies
        .filter(|at| at.callee().and_then(Value::inline_asm).is_some_and(is_system_call))
        .filter_map(with_next)
        .collect()
}

fn with_next(call: Value) -> Option<CallAndNext> {
    let next = match call.opcode() {
        Opcode::Invoke => call.successors().next().filter(|block| block.users().count() == 1)?.insertion_point(),
        _ => call.next().filter(|_| !call.is_musttail())?,
    };
    Some((call, next))
}
