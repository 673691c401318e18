//! The kinds of instruction, value and type, under names that are the same with every version of LLVM.
//!
//! llvm-sys has one version's enums, and a number that a Rust enum lacks is undefined behaviour. So the numbers of opcodes
//! and types, which llvm-c/Core.h fixes, are read as plain integers here. Those of values move between versions, so a
//! value is known by the name of its class.

use std::ffi::{CStr, c_uint};
use std::sync::LazyLock;

use inkwell::llvm_sys::prelude::{LLVMTypeRef, LLVMValueRef};

use super::shim;

#[allow(clashing_extern_declarations, reason = "these give an integer where llvm-sys has an enum")]
unsafe extern "C" {
    pub fn LLVMGetInstructionOpcode(instruction: LLVMValueRef) -> c_uint;
    pub fn LLVMGetConstOpcode(expression: LLVMValueRef) -> c_uint;
    pub fn LLVMGetTypeKind(ty: LLVMTypeRef) -> c_uint;
}

macro_rules! kinds {
    ($(#[$doc:meta])* $kind:ident: $key:ty { $($name:ident = $pattern:pat,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $kind {
            $($name,)*
            /// A kind without a name here. The pass knows nothing of it, so its whole text goes into a fingerprint.
            Other,
        }

        impl $kind {
            pub(super) fn of(key: $key) -> Self {
                match key {
                    $($pattern => Self::$name,)*
                    _ => Self::Other,
                }
            }

            /// Gives the text that stands for the kind in a fingerprint.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                    Self::Other => "Other",
                }
            }
        }
    };
}

kinds! {
    /// What an instruction or a constant expression does. LLVM 23 has a number for each of the two forms of `br`.
    Opcode: c_uint {
        Ret = 1, Br = 2 | 70 | 71, Switch = 3, IndirectBr = 4, Invoke = 5, Unreachable = 7, CallBr = 67, Resume = 58,
        FNeg = 66, Add = 8, FAdd = 9, Sub = 10, FSub = 11, Mul = 12, FMul = 13, UDiv = 14, SDiv = 15, FDiv = 16,
        URem = 17, SRem = 18, FRem = 19, Shl = 20, LShr = 21, AShr = 22, And = 23, Or = 24, Xor = 25,
        Alloca = 26, Load = 27, Store = 28, GetElementPtr = 29, Fence = 55, AtomicCmpXchg = 56, AtomicRmw = 57,
        Trunc = 30, ZExt = 31, SExt = 32, FpToUi = 33, FpToSi = 34, UiToFp = 35, SiToFp = 36, FpTrunc = 37, FpExt = 38,
        PtrToInt = 39, PtrToAddr = 69, IntToPtr = 40, BitCast = 41, AddrSpaceCast = 60,
        ICmp = 42, FCmp = 43, Phi = 44, Call = 45, Select = 46, VaArg = 49, Freeze = 68, LandingPad = 59,
        ExtractElement = 50, InsertElement = 51, ShuffleVector = 52, ExtractValue = 53, InsertValue = 54,
    }
}

kinds! {
    /// What a value is, if it is no instruction.
    ValueKind: &[u8] {
        Argument = b"Argument", Block = b"BasicBlock", Metadata = b"MetadataAsValue", InlineAsm = b"InlineAsm",
        Function = b"Function", Variable = b"GlobalVariable", Alias = b"GlobalAlias", IndirectFunction = b"GlobalIFunc",
        BlockAddress = b"BlockAddress", Expression = b"ConstantExpr", Integer = b"ConstantInt",
        Array = b"ConstantArray", Struct = b"ConstantStruct", Vector = b"ConstantVector",
        DataArray = b"ConstantDataArray", DataVector = b"ConstantDataVector", Zeros = b"ConstantAggregateZero",
        Null = b"ConstantPointerNull", Undefined = b"UndefValue", Poison = b"PoisonValue",
    }
}

kinds! {
    /// What a type is.
    TypeKind: c_uint {
        Void = 0, Half = 1, Float = 2, Double = 3, Fp80 = 4, Fp128 = 5, BFloat = 18, Label = 7, Integer = 8,
        Function = 9, Struct = 10, Array = 11, Pointer = 12, Vector = 13, Metadata = 14, Token = 16,
    }
}

impl ValueKind {
    /// Gives the kind for LLVM's own number of a value's class.
    pub(super) fn of_class(class: u8) -> Self {
        static BY_CLASS: LazyLock<[ValueKind; 256]> = LazyLock::new(|| {
            // SAFETY: the adapter gives a literal for any number.
            let name = |class| unsafe { CStr::from_ptr(shim::spectrace_class_name(class)) };
            std::array::from_fn(|class| ValueKind::of(name(class as u8).to_bytes()))
        });
        BY_CLASS[usize::from(class)]
    }
}
