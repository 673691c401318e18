//! Runs clang and cargo so that what they build has probes, and otherwise as they would run by themselves.

mod arguments;
pub mod cargo;
mod ccache;
pub mod clang;
mod coverage;
mod error;
mod flags;
pub mod image;
mod linking;
mod llvm;
mod plugin_environment;
mod process;
mod response_files;
pub mod rustc;
mod sccache;
mod settings;
mod sysroot;
mod user_wrapper;

pub use error::ToolchainError;
pub use sysroot::{Sysroot, cache_folder};
