//! Calls cpp/values.cpp, which finds a function's variables and writes the probes of `values` mode.

use std::ffi::{CStr, c_char};

use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::values::{AsValueRef, FunctionValue, GlobalValue};
use spectrace_abi::values::ValueRead;
use spectrace_model::values::{ObservedValues, Phase, ValueKind, Variable};

use super::value::Value;

/// The globals that a value probe refers to.
pub struct SampleSymbols<'m> {
    /// The runtime's function that writes a sample.
    pub sample: FunctionValue<'m>,
    /// The runtime's thread-local state.
    pub thread: GlobalValue<'m>,
    pub slots: GlobalValue<'m>,
}

/// cpp/values.cpp has the same layout.
#[repr(C)]
struct ValueProbeRequest<'a> {
    function: LLVMValueRef,
    sample: LLVMValueRef,
    thread: LLVMValueRef,
    slots: LLVMValueRef,
    first_slot: u32,
    observed: &'a mut ObservedValues,
    add_variable: unsafe extern "C" fn(&mut ObservedValues, &ValueRead, *const c_char, *const c_char),
    add_exit: extern "C" fn(&mut ObservedValues, u32),
}

unsafe extern "C" {
    #[expect(improper_ctypes, reason = "C++ only hands `observed` back")]
    fn spectrace_add_value_probes(request: *mut ValueProbeRequest);
}

/// Makes a function write a sample at its entry and at each exit, and says what those samples hold.
pub fn add_value_probes<'m>(function: Value<'m>, symbols: &SampleSymbols<'m>, first_slot: u32) -> ObservedValues {
    assert!(function.is_function() && !function.is_declaration());
    let mut observed = ObservedValues { first_slot, variables: Vec::new(), exits: Vec::new() };
    let mut request = ValueProbeRequest {
        function: function.raw(),
        sample: symbols.sample.as_value_ref(),
        thread: symbols.thread.as_value_ref(),
        slots: symbols.slots.as_value_ref(),
        first_slot,
        observed: &mut observed,
        add_variable,
        add_exit,
    };
    // SAFETY: the function has a body, and the other handles have the kinds that C++ expects. It only adds IR.
    unsafe { spectrace_add_value_probes(&mut request) };
    observed
}

/// # Safety
/// Both names must be C strings.
unsafe extern "C" fn add_variable(
    observed: &mut ObservedValues,
    read: &ValueRead,
    name: *const c_char,
    type_name: *const c_char,
) {
    // SAFETY: the caller promises C strings, and they are copied at once.
    let [name, type_name] =
        [name, type_name].map(|text| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned());
    let kind = [ValueKind::Signed, ValueKind::Unsigned, ValueKind::Float, ValueKind::Bool, ValueKind::Pointer]
        [read.kind as usize];
    let phase = [Phase::Argument, Phase::State, Phase::Result][read.phase as usize];
    observed.variables.push(Variable { name, type_name, kind, is_array: read.is_array(), phase });
}

extern "C" fn add_exit(observed: &mut ObservedValues, line: u32) {
    observed.exits.push(line);
}
