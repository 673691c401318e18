//! Reads constants and inline assembly.

use inkwell::llvm_sys::core::*;

use super::kinds::ValueKind;
use super::shim::{self, borrow_bytes, take_message};
use super::value::Value;

impl<'m> Value<'m> {
    /// Says whether the value is a constant, which every global is.
    pub fn is_constant(self) -> bool {
        // SAFETY: any value may be asked.
        unsafe { LLVMIsConstant(self.raw()) != 0 }
    }

    pub fn is_zero(self) -> bool {
        // SAFETY: any value may be asked.
        unsafe { LLVMIsNull(self.raw()) != 0 }
    }

    /// Gives the value of an integer constant of up to 64 bits.
    pub fn integer(self) -> Option<u64> {
        self.as_int()?.get_zero_extended_constant()
    }

    /// Gives the value of an integer constant, or of the first element of a constant vector.
    pub fn first_integer(self) -> Option<u64> {
        // SAFETY: any constant may be asked for an element, and gives null if it has none.
        let element = self.is_constant().then(|| unsafe { Value::new(LLVMGetAggregateElement(self.raw(), 0)) })?;
        element.unwrap_or(self).integer()
    }

    /// Gives the content of a constant array or vector of plain numbers.
    pub fn data(self) -> Option<&'m [u8]> {
        let array = self.unwrapped();
        matches!(array.kind(), ValueKind::DataArray | ValueKind::DataVector)
            // SAFETY: the constant is of that kind, and the context owns its bytes.
            .then(|| unsafe { borrow_bytes(|len| shim::spectrace_raw_data(array.raw(), len)) })
    }

    /// Gives the only field of a constant struct, or else the value itself. Older Rust wraps each string in one.
    pub fn unwrapped(self) -> Self {
        if self.kind() == ValueKind::Struct && self.operands().len() == 1 { self.operand(0) } else { self }
    }

    /// Gives the text of inline assembly.
    pub fn inline_asm(self) -> Option<&'m [u8]> {
        (self.kind() == ValueKind::InlineAsm)
            // SAFETY: the value is inline assembly, which never changes and which the context owns.
            .then(|| unsafe { borrow_bytes(|len| LLVMGetInlineAsmAsmString(self.raw(), len)) })
    }

    /// Gives the function and the block of a `blockaddress`.
    pub fn block_address(self) -> Option<(Self, Self)> {
        // SAFETY: the value is a block's address.
        (self.kind() == ValueKind::BlockAddress).then(|| unsafe {
            let block = Value::of_raw_block(LLVMGetBlockAddressBasicBlock(self.raw()));
            Some((Value::new(LLVMGetBlockAddressFunction(self.raw()))?, block))
        })?
    }

    /// Prints the value as a file of IR would have it.
    pub fn to_text(self) -> Vec<u8> {
        // SAFETY: any value can be printed, and the message is ours.
        unsafe { take_message(LLVMPrintValueToString(self.raw())) }
    }
}
