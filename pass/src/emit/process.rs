//! Tells the runtime of the ways to end or copy a process that run no destructor and no fork handler, and of the ways
//! for code to change its thread.

use inkwell::llvm_sys::LLVMOpcode;
use inkwell::types::BasicMetadataTypeEnum;
use inkwell::values::{BasicMetadataValueEnum, BasicValueEnum};
use spectrace_abi::names;

use super::{Built, Emitter};
use crate::ir::{Unit, Value};
use crate::x86_64::inline_asm as x86_64;

const EXITS: [&str; 3] = ["_exit", "_Exit", "quick_exit"];
const EXECS: [&str; 9] = ["execl", "execle", "execlp", "execv", "execve", "execveat", "execvp", "execvpe", "fexecve"];
/// The runtime gives a fork handler only to glibc.
const FORKS: [&str; 2] = ["fork", "_Fork"];
/// Those of the C library and of Boost.Context.
const FIBER_SWITCHES: [&str; 4] = ["swapcontext", "getcontext", "jump_fcontext", "ontop_fcontext"];

/// A call, and the instruction that runs when it returns.
type Call = (Value, Value);

pub fn announce_changes<'ctx>(unit: &Unit<'ctx>) {
    let emitter = Emitter::new(unit);
    let announce = |before: Value, event: &str, arguments: &[BasicValueEnum<'ctx>]| {
        let types: Vec<BasicMetadataTypeEnum> = arguments.iter().map(|argument| argument.get_type().into()).collect();
        let arguments: Vec<BasicMetadataValueEnum> = arguments.iter().map(|&argument| argument.into()).collect();
        emitter.before(before);
        emitter.call(emitter.runtime_function(event, emitter.context.void_type().fn_type(&types, false)), &arguments);
    };
    let calls_of = |name: &str| calls_of(unit, name);
    for (call, _) in EXITS.into_iter().flat_map(calls_of) {
        announce(call, names::CLOSE, &[]);
    }
    for (call, next) in EXECS.into_iter().flat_map(calls_of) {
        announce(call, names::CLOSE, &[]);
        announce(next, names::REOPEN, &[]);
    }

    let system_calls = calls_of("syscall").into_iter().filter(|(call, _)| call.argument_count() > 0);
    let may_fork = |(call, _): &Call| call.operand(0).integer().is_none_or(|number| x86_64::FORKS.contains(&number));
    let forks = FORKS.into_iter().flat_map(calls_of).chain(system_calls.filter(may_fork));
    for (_, next) in forks.chain(system_calls_in_assembly(unit)) {
        announce(next, names::MAY_HAVE_FORKED, &[]);
    }
    let is_clone = |(call, _): &Call| call.argument_count() > 1 && call.operand(0).integer() == Some(x86_64::CLONE);
    // A program may have a `clone` of its own.
    let of_library = calls_of("clone").into_iter().filter(|(call, _)| call.argument_count() >= 4);
    let clones = of_library.map(|(call, _)| (call, call.operand(2)));
    let clones =
        clones.chain(calls_of("syscall").into_iter().filter(is_clone).map(|(call, _)| (call, call.operand(1))));
    for (call, flags) in clones.filter(|(_, flags)| flags.ty().bits().is_some()) {
        let flags = emitter.before(call).build_int_cast(emitter.integer(flags), emitter.word, "").built();
        announce(call, names::WILL_CLONE, &[flags.into()]);
    }

    for (call, next) in FIBER_SWITCHES.into_iter().flat_map(calls_of) {
        emitter.before(call);
        let token = emitter.call(emitter.runtime_function(names::WILL_SWITCH, emitter.word.fn_type(&[], false)), &[]);
        announce(next, names::SWITCHED, token.as_slice());
    }
}

fn calls_of(unit: &Unit, name: &str) -> Vec<Call> {
    let Some(callee) = unit.get_function(name).map(Value::of).filter(|callee| callee.is_declaration()) else {
        return Vec::new();
    };
    callee.users().filter(|user| user.callee() == Some(callee)).filter_map(with_next).collect()
}

fn system_calls_in_assembly(unit: &Unit) -> Vec<Call> {
    let is_system_call = |text: &[u8]| String::from_utf8_lossy(text).contains(x86_64::SYSTEM_CALL);
    let bodies = unit.functions().into_iter().filter(|function| !function.has("naked")).flat_map(Value::body);
    bodies
        .filter(|at| at.callee().and_then(Value::assembly).is_some_and(is_system_call))
        .filter_map(with_next)
        .collect()
}

fn with_next(call: Value) -> Option<Call> {
    let next = match call.opcode() {
        LLVMOpcode::LLVMInvoke => {
            call.successors().next().filter(|block| block.users().count() == 1)?.insertion_point()
        }
        _ => call.next().filter(|_| !call.is_musttail())?,
    };
    Some((call, next))
}
