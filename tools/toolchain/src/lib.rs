//! Runs clang and cargo so that what they build has probes, and otherwise as they would run by themselves.

mod arguments;
pub mod cargo;
mod cargo_settings;
mod ccache;
pub mod clang;
pub mod cmake_tools;
mod coverage;
mod driver;
mod error;
mod flags;
pub mod image;
mod linking;
pub mod llvm;
mod plugin_environment;
mod process;
mod response_files;
pub mod rustc;
mod sccache;
mod settings;
mod sysroot;

pub use driver::{Clang, Driver};
pub use error::ToolchainError;
pub use sysroot::{Sysroot, cache_folder};
