//! Infers which calls always return, and which may run probes.

use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_model::Flow;

use crate::ir::{IrModule, Value};

/// Functions of the C library that call nothing back and always return.
const LEAVES: &str = "__ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc __errno_location abs acos asin atan atan2 \
    bcmp ceil cos exp fabs floor fmod frexp labs ldexp log log10 log2 memchr memcmp memcpy memmove memset pow sin sqrt \
    strcat strchr strcmp strcpy strcspn strlen strncmp strncpy strnlen strpbrk strrchr strspn strstr tan \
    tolower toupper";

/// Knows how control may pass through each call of the module.
pub struct FlowAnalysis<'m> {
    /// What a call of each function whose body is known, or is one of the leaves, does to its node.
    of_callee: FxHashMap<Value<'m>, Flow>,
}

impl<'m> FlowAnalysis<'m> {
    pub fn infer(module: &IrModule<'m>, probed: &FxHashSet<Value<'m>>) -> Self {
        let mut flows = Self { of_callee: FxHashMap::default() };
        // A freestanding program may define these itself, with probes.
        let is_hosted = !module.defined_functions().iter().any(|function| function.has_string_attribute("no-builtins"));
        let leaves: FxHashSet<&[u8]> = LEAVES.split_whitespace().map(str::as_bytes).collect();
        let is_leaf = |global: &Value| is_hosted && global.is_declaration() && leaves.contains(global.name());
        flows.of_callee.extend(module.globals().filter(is_leaf).map(|leaf| (leaf, Flow::Passes)));

        // Start from the best case, and correct the callers of each function that turns out worse.
        let known: Vec<Value> = module
            .defined_functions()
            .into_iter()
            .filter(|function| function.has_final_definition() && !function.has_attribute("naked"))
            .collect();
        let best = |function: &Value| if probed.contains(function) { Flow::Calls } else { Flow::Passes };
        flows.of_callee.extend(known.iter().map(|function| (*function, best(function))));
        let own_flow = |function: Value| function.blocks().map(|block| flows.of_block(function, block)).max();
        let mut pending: Vec<(Value, Flow)> =
            known.iter().filter_map(|&function| Some((function, own_flow(function)?))).collect();
        while let Some((function, flow)) = pending.pop() {
            let flow = flow.min(Flow::MayLeave);
            if let Some(known) = flows.of_callee.get_mut(&function).filter(|known| **known < flow) {
                *known = flow;
                pending.extend(function.calls().map(|call| (call.function(), flow)));
            }
        }
        flows
    }

    /// Says how control may pass through a block, which its worst call decides.
    pub fn of_block(&self, function: Value<'m>, block: Value<'m>) -> Flow {
        // A coroutine's blocks are split among several functions later, each of which runs a part of them.
        if function.has_attribute("presplitcoroutine") {
            return Flow::Reenters;
        }
        block.instructions().map(|at| self.of_call(at)).max().unwrap_or(Flow::Passes)
    }

    /// Says how control may pass through an instruction. It always passes one that is no call.
    pub fn of_call(&self, call: Value<'m>) -> Flow {
        let Some(callee) = call.callee() else { return Flow::Passes };
        let leaves_assembly = |text: &[u8]| {
            ["call", "jmp", "int ", "ret"].iter().any(|word| String::from_utf8_lossy(text).contains(word))
        };
        match self.of_callee.get(&callee) {
            _ if call.has_attribute("returns_twice") || callee.name() == b"llvm.eh.sjlj.setjmp" => Flow::Reenters,
            _ if call.has_attribute("noreturn") => Flow::MayLeave,
            Some(&flow) => flow,
            None if callee.is_intrinsic() && !callee.name().starts_with(b"llvm.coro.") => Flow::Passes,
            None if callee.inline_asm().is_some_and(|text| !leaves_assembly(text)) => Flow::Passes,
            None if call.always_returns() => Flow::Calls,
            None => Flow::MayLeave,
        }
    }
}
