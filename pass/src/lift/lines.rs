//! Line numbers that only a failure would print, and the code that prints them.
//!
//! Adding a comment to the source shifts these numbers, so they are kept apart from the code and count only for a test
//! in which something failed. A line that is not recognised here is a constant like any other.

use std::ops::Range;

use spectrace_model::names;

use super::frameworks::{self, Registrations, contains};
use crate::ir::{Opcode, Value, ValueKind};

/// The C library's functions that report a failed assertion. Their third argument is its line.
const REPORTERS: [&[u8]; 2] = [b"__assert_fail", b"__assert_perror_fail"];

/// The functions of Rust's library that return and are `#[track_caller]` in every release from 1.82 to 1.88, each as a
/// part of its path and the ends that this may have.
const TRACK_CALLER: [(&str, &[&str]); 6] = [
    ("<core::option::Option<", &[">::unwrap", ">::expect"]),
    ("<core::result::Result<", &[">::unwrap", ">::expect", ">::unwrap_err", ">::expect_err"]),
    (" as core::ops::try_trait::FromResidual<core::result::Result<", &[">::from_residual"]),
    (" as core::ops::index::Index", &[">::index", ">::index_mut"]),
    ("<core::cell::RefCell<", &[">>::borrow", ">>::borrow_mut"]),
    ("<[", &["]>::copy_from_slice", "]>::swap", "]>::split_at"]),
];

/// Says whether a call's argument is left out of the code. `in_registration` says that the call registers a test.
pub fn is_hidden_argument(call: Value, index: usize, in_registration: bool) -> bool {
    index == 2 && REPORTERS.contains(&call.callee_name()) && call.operand(2).integer().is_some()
        || frameworks::is_hidden_argument(call, index, in_registration)
}

/// Says whether the instruction reads a field of a Rust `Location`. rustc has often inlined the method that does so.
pub fn reads_location(instruction: Value) -> bool {
    instruction.opcode() == Opcode::Load && instruction.debug_location().file.ends_with(b"core/src/panic/location.rs")
}

/// Says whether the instruction is a call that prints lines: that of a failed assertion or a failed check of
/// UBSan, or one that starts a Rust panic.
pub fn reports_failure(instruction: Value) -> bool {
    let Some(callee) = instruction.callee().filter(|callee| callee.is_function()) else { return false };
    let name = callee.name();
    // `process::exit`, here in its mangled form, does not return either, but prints nothing.
    let panics =
        || instruction.has_attribute("noreturn") && is_of_rust_library(callee) && !contains(name, "7process4exit");
    REPORTERS.contains(&name)
        || name.starts_with(b"__ubsan_handle_")
        || frameworks::fails_assertion(instruction)
        || frameworks::catches_failures(instruction)
        || callee.is_declaration() && panics()
}

fn is_of_rust_library(function: Value) -> bool {
    str::from_utf8(function.name()).is_ok_and(names::is_of_rust_library)
}

/// Gives the file, the line and the column of a constant that is UBSan's `SourceLocation`.
pub fn sanitizer_location(constant: Value<'_>) -> Option<(Value<'_>, [u64; 2])> {
    let has_three_fields = constant.kind() == ValueKind::Struct && constant.operands().len() == 3;
    // clang gives this name, which no source can, to the file's text.
    let file =
        has_three_fields.then(|| constant.operand(0)).filter(|it| it.is_global() && it.name().starts_with(b".src"))?;
    Some((file, [constant.operand(1).integer()?, constant.operand(2).integer()?]))
}

/// Says whether a global describes one of UBSan's checks. It is writable only so that the check is reported once.
pub fn is_sanitizer_data(global: Value) -> bool {
    global.name().is_empty()
        && global.initializer().is_some_and(|content| {
            let is_struct = content.kind() == ValueKind::Struct;
            is_struct && content.operands().chain([content]).any(|field| sanitizer_location(field).is_some())
        })
}

/// The bytes of a constant struct's field that hold lines and columns.
pub struct LineBytes {
    pub field: usize,
    pub bytes: Range<usize>,
}

/// Finds the position in a Rust `Location` or test descriptor.
pub fn line_bytes<'m>(global: Value<'m>, registrations: &Registrations<'m>) -> Option<LineBytes> {
    let content = global.initializer().filter(|content| content.kind() == ValueKind::Struct)?;
    let fields: Vec<Value> = content.operands().collect();
    if registrations.key(global).is_some() {
        // A descriptor has the line and column of both ends of the test's name, 8 bytes each, and then 4 of flags.
        let (field, bytes) = fields
            .iter()
            .enumerate()
            .rev()
            .find_map(|(index, field)| Some((index, field.data().filter(|bytes| bytes.len() >= 36)?)))?;
        let span = bytes.len() - 36..bytes.len() - 4;
        let is_on_one_line = bytes[span.start..][..8] == bytes[span.start + 16..][..8];
        return is_on_one_line.then_some(LineBytes { field, bytes: span });
    }
    // A location has its file's name, the length of that, the line and the column.
    let [file, numbers] = fields[..] else { return None };
    let name = file.initializer()?.data()?;
    let (name, is_terminated) = name.strip_suffix(b"\0").map_or((name, false), |name| (name, true));
    let fits = |bytes: &[u8]| bytes.len() == 16 && bytes.starts_with(&(name.len() as u64).to_le_bytes());
    let is_location = name.ends_with(b".rs") && numbers.data().is_some_and(fits) && global.is_constant_variable();
    // From Rust 1.89 on, the zero after the name tells it from a user's struct that starts with a `&str`.
    (is_location && (is_terminated || is_only_used_as_location(global))).then_some(LineBytes { field: 1, bytes: 8..16 })
}

/// Says whether each use of a constant is as the last argument of a function that takes its caller's location there.
fn is_only_used_as_location(constant: Value) -> bool {
    let is_location_of = |call: Value| {
        let (Some(callee), Some(last)) = (call.callee(), call.argument_count().checked_sub(1)) else { return false };
        let is_last = call.operands().position(|operand| operand == constant) == Some(last as usize);
        let is_listed = || {
            let path = names::without_parameters(&String::from_utf8_lossy(callee.name()));
            TRACK_CALLER.iter().any(|(owner, ends)| path.contains(owner) && ends.iter().any(|end| path.ends_with(end)))
        };
        is_last
            && is_of_rust_library(callee)
            && (callee.is_declaration() && call.has_attribute("noreturn") || is_listed())
    };
    constant.users().all(is_location_of)
}
