//! Finds the instructions that the back end may turn into library calls. A program may define `memcpy` or `fmod`
//! itself, with probes.

use crate::ir::{Opcode, Type, TypeKind, Value};

/// The back end expands a copy of up to this many bytes in place.
const INLINE_BYTES: u64 = 32;
/// The common intrinsics on floats that are never calls.
const INLINE_MATHS: [&[u8]; 3] = [b"llvm.fabs.", b"llvm.fmuladd.", b"llvm.copysign."];
const FLOAT_SUFFIXES: [&[u8]; 5] = [b"f16", b"f32", b"f64", b"f80", b"f128"];

/// Says whether code with probes may run during the instruction. Assembly counts, since it may switch stacks.
pub fn may_write_events(instruction: Value) -> bool {
    let has_emulated_type =
        || [instruction].into_iter().chain(instruction.operands()).any(|value| is_emulated(value.ty()));
    match instruction.opcode() {
        Opcode::FRem => true,
        Opcode::SDiv
        | Opcode::UDiv
        | Opcode::SRem
        | Opcode::URem
        | Opcode::FAdd
        | Opcode::FSub
        | Opcode::FMul
        | Opcode::FDiv
        | Opcode::FCmp
        | Opcode::FpExt
        | Opcode::FpTrunc
        | Opcode::FpToSi
        | Opcode::FpToUi
        | Opcode::SiToFp
        | Opcode::UiToFp => has_emulated_type(),
        _ => instruction.callee().is_some_and(|callee| match callee.name() {
            _ if !callee.is_intrinsic() => true,
            name if name.starts_with(b"llvm.mem") => {
                instruction.operand(2).integer().is_none_or(|len| len > INLINE_BYTES)
            }
            name if INLINE_MATHS.iter().any(|start| name.starts_with(start)) => has_emulated_type(),
            name => name.starts_with(b"llvm.eh.") || FLOAT_SUFFIXES.iter().any(|end| name.ends_with(end)),
        }),
    }
}

fn is_emulated(ty: Type) -> bool {
    match ty.kind() {
        TypeKind::Vector => is_emulated(ty.subtypes()[0]),
        TypeKind::Half | TypeKind::BFloat | TypeKind::Fp128 => true,
        _ => ty.bits() > Some(64),
    }
}
