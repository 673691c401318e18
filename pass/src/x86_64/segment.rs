//! Finds code that uses `%gs` itself. Its module's probes leave that register alone, and the wrapper refuses to link it
//! with probes that do not.

use inkwell::llvm_sys::LLVMTypeKind::LLVMPointerTypeKind;
use inkwell::llvm_sys::core::LLVMGetPointerAddressSpace;

use super::inline_asm as x86_64;
use crate::ir::{Unit, Value, llvm};

pub fn is_used_by_program(unit: &Unit) -> bool {
    names_segment(unit.assembly()) || unit.functions().into_iter().flat_map(Value::body).any(uses_segment)
}

fn uses_segment(instruction: Value) -> bool {
    // A code that is not known may be any.
    let may_be_about_segment = |code: Value| code.integer().is_none_or(|code| x86_64::SEGMENT_CODES.contains(&code));
    let has_arguments = |count| instruction.argument_count() >= count;
    instruction.operands().any(is_in_segment)
        || instruction.callee().and_then(Value::assembly).is_some_and(names_segment)
        || match instruction.callee_name() {
            b"arch_prctl" => has_arguments(1) && may_be_about_segment(instruction.operand(0)),
            b"syscall" if has_arguments(2) && instruction.operand(0).integer() == Some(x86_64::ARCH_PRCTL) => {
                may_be_about_segment(instruction.operand(1))
            }
            name => name.starts_with(b"llvm.x86.wrgsbase") || name.starts_with(b"llvm.x86.rdgsbase"),
        }
}

fn names_segment(assembly: &[u8]) -> bool {
    let text = String::from_utf8_lossy(assembly).to_ascii_lowercase();
    let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.any(|word| ["gs", "wrgsbase", "rdgsbase", "wrgsbaseq", "rdgsbaseq", "wrgsbasel", "rdgsbasel"].contains(&word))
}

fn is_in_segment(operand: Value) -> bool {
    let ty = operand.ty();
    ty.kind() == LLVMPointerTypeKind && llvm!(LLVMGetPointerAddressSpace(ty.0)) == u32::from(x86_64::SEGMENT_SPACE)
}
