//! The pass's interface to LLVM: all of its `unsafe` blocks, all that depends on LLVM's version, and in `cpp/` all of
//! its C++.
//!
//! IR is built with inkwell. It is read through [`Value`] and [`Type`], because inkwell panics on the kinds of value
//! that it has no type for, and the pass must read every one. Two rules make these handles safe, and the `unsafe`
//! blocks here rely on them:
//!
//! - **A handle is live.** Handles exist only inside [`HostModule::edit`], and nothing is freed or renamed during that
//!   call. [`IrModule`] puts off each deletion until its end, and the edits that free constants take no handles.
//!   clippy.toml forbids the methods of inkwell that would break this rule.
//! - **A method checks the kind of its value.** On another kind, a question is answered with `false` or nothing, and
//!   any other method panics.

mod attributes;
mod constants;
mod debug_info;
mod globals;
mod host;
mod instructions;
mod kinds;
mod module;
mod plugin;
mod property_hasher;
mod shim;
mod types;
mod value;

pub use inkwell::llvm_sys::LLVMCallConv;

pub use debug_info::{DebugNode, dwarf};
pub use host::{HostModule, Steps};
pub use instructions::{build_element_address, build_store_of_any};
pub use kinds::{Opcode, TypeKind, ValueKind};
pub use module::IrModule;
pub use plugin::plugin_path;
pub use property_hasher::PropertyHasher;
pub use types::{DataLayout, Type};
pub use value::{DebugLocation, Value};
