//! Measures what a function takes of the stack, whichever of its branches run.

use spectrace_model::StackFrame;

use super::lifter::Lifter;
use crate::ir::{Opcode, Value};

impl<'m> Lifter<'m> {
    pub(super) fn stack_frame(&mut self, function: Value<'m>) -> StackFrame {
        let mut frame = StackFrame { function: self.symbols.id(function), bytes: 0, calls_indirectly: false, pins: 0 };
        for at in function.body() {
            if at.is_static_alloca() {
                let size = self.layout.size(at.allocated_type());
                frame.bytes = frame.bytes.saturating_add(size.saturating_mul(at.operand(0).integer().unwrap_or(1)));
                frame.pins += u32::from(escapes(at));
            } else if let Some(callee) = at.callee() {
                frame.calls_indirectly |= !callee.is_global() && callee.inline_asm().is_none();
                frame.pins += u32::from(at.has_attribute("returns_twice"));
            } else {
                frame.pins += u32::from(at.opcode() == Opcode::Alloca);
            }
        }
        frame
    }
}

/// Says whether a variable's address is used for more than to read and write the variable.
fn escapes(slot: Value) -> bool {
    let mut addresses = vec![slot];
    while let Some(address) = addresses.pop() {
        for user in address.users() {
            match user.opcode() {
                Opcode::Load => {}
                Opcode::Store if user.operand(0) != address => {}
                Opcode::GetElementPtr if user != address => addresses.push(user),
                _ if user.callee().is_some_and(Value::is_intrinsic) => {}
                _ => return true,
            }
        }
    }
    false
}
