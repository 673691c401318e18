//! Untyped handles for reading IR. inkwell builds IR well, but it panics on kinds of value that it has no type for,
//! and the pass must read every one.

mod attributes;
mod module;
mod property_hasher;
pub mod shim;
mod types;
mod value;

pub use attributes::kind as attribute_kind;
pub use module::Unit;
pub use property_hasher::Properties;
pub use types::{Layout, Type};
pub use value::Value;

/// Calls LLVM's C API.
macro_rules! llvm {
    ($call:expr) => {
        // SAFETY: handles come only from the module that the pass is running on, which outlives them, and each method
        // is used only on the kind of value that it is documented for.
        unsafe { $call }
    };
}
pub(crate) use llvm;

/// Borrows a string that LLVM gives as a pointer and a length.
fn borrow<'a, Length: Default + TryInto<usize>>(get: impl FnOnce(&mut Length) -> *const std::ffi::c_char) -> &'a [u8] {
    let mut len = Length::default();
    let start = get(&mut len);
    if start.is_null() { &[] } else { llvm!(std::slice::from_raw_parts(start.cast(), len.try_into().unwrap_or(0))) }
}
