//! Finds code that uses `%gs` itself. Its module's probes leave that register alone, and the wrapper refuses to link it
//! with probes that do not.

use super::linux;
use crate::ir::{IrModule, Value};

/// LLVM's address space for addresses that are relative to `%gs`.
pub const GS_ADDRESS_SPACE: u16 = 256;

/// Says whether any of the module's own code may read or write `%gs`.
pub fn is_used_by_program(module: &IrModule) -> bool {
    names_segment(&module.inline_asm())
        || module.defined_functions().into_iter().flat_map(Value::body).any(uses_segment)
}

fn uses_segment(instruction: Value) -> bool {
    // A request that is not known may be any.
    let may_be_about_segment = |code: Value| code.integer().is_none_or(|code| linux::GS_REQUESTS.contains(&code));
    let has_arguments = |count| instruction.argument_count() >= count;
    instruction.operands().any(is_in_segment)
        || instruction.callee().and_then(Value::inline_asm).is_some_and(names_segment)
        || match instruction.callee_name() {
            b"arch_prctl" => has_arguments(1) && may_be_about_segment(instruction.operand(0)),
            b"syscall" if has_arguments(2) && instruction.operand(0).integer() == Some(linux::ARCH_PRCTL) => {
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
    operand.ty().address_space() == Some(GS_ADDRESS_SPACE.into())
}
