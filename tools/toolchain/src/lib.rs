//! Runs clang and cargo so that what they build has probes, and otherwise as they would run by themselves.

mod arguments;
pub mod cargo;
pub mod clang;
mod error;
mod flags;
pub mod image;
mod linking;
mod response;
pub mod rustc;
mod sccache;
mod settings;
mod surroundings;
mod sysroot;
mod user_wrapper;

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};

pub use error::ToolchainError;
pub use sysroot::{Sysroot, cache_folder};

/// The major version that the plugin is built for.
pub const LLVM: &str = "22";

/// Becomes the command. Returns only if it cannot start.
fn replace_with(command: &mut Command) -> ToolchainError {
    let cause = command.exec();
    ToolchainError::cannot_start(command, cause)
}

fn run(command: &mut Command) -> Result<ExitStatus, ToolchainError> {
    command.status().map_err(|cause| ToolchainError::cannot_start(command, cause))
}

fn printed_by(command: &mut Command) -> Result<String, ToolchainError> {
    let output = command.output().map_err(|cause| ToolchainError::cannot_start(command, cause))?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// As a shell would report it.
fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
