//! Tells the runtime of the ways to end or copy a process that run no destructor and no fork handler.

use inkwell::llvm_sys::LLVMOpcode;
use spectrace_abi::names;

use super::{Emitter, x86_64};
use crate::ir::{Unit, Value};

const EXITS: [&str; 3] = ["_exit", "_Exit", "quick_exit"];
const EXECS: [&str; 9] = ["execl", "execle", "execlp", "execv", "execve", "execveat", "execvp", "execvpe", "fexecve"];

pub fn announce_exits_and_forks(unit: &Unit) {
    let emitter = Emitter::new(unit);
    let announce = |before: Value, event: &str| {
        emitter.before(before);
        emitter.call(emitter.runtime_function(event, emitter.context.void_type().fn_type(&[], false)), &[]);
    };
    let calls_of = |name: &str| -> Vec<(Value, Value)> {
        let Some(callee) = unit.get_function(name).map(Value::of).filter(|callee| callee.is_declaration()) else {
            return Vec::new();
        };
        let is_plain_call = |user: &Value| {
            user.callee() == Some(callee) && user.opcode() == LLVMOpcode::LLVMCall && !user.is_musttail()
        };
        callee.users().filter(is_plain_call).filter_map(|call| Some((call, call.next()?))).collect()
    };
    for (call, _) in EXITS.into_iter().flat_map(calls_of) {
        announce(call, names::CLOSE);
    }
    for (call, next) in EXECS.into_iter().flat_map(calls_of) {
        announce(call, names::CLOSE);
        announce(next, names::REOPEN);
    }
    let raw_forks = calls_of("syscall").into_iter().filter(|(call, _)| call.operand(0).integer() == Some(x86_64::FORK));
    for (_, next) in raw_forks.chain(calls_of("_Fork")) {
        announce(next, names::FORKED);
    }
}
