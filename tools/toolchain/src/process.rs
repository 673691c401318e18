//! Starts the real compilers and tools.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};

use crate::ToolchainError;

/// Replaces this process with the command. Returns only if that cannot start.
pub fn exec(command: &mut Command) -> ToolchainError {
    let cause = command.exec();
    ToolchainError::cannot_start(command, cause)
}

pub fn run(command: &mut Command) -> Result<ExitStatus, ToolchainError> {
    command.status().map_err(|cause| ToolchainError::cannot_start(command, cause))
}

pub fn stdout_of(command: &mut Command) -> Result<String, ToolchainError> {
    let output = command.output().map_err(|cause| ToolchainError::cannot_start(command, cause))?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Turns a status into the code that a shell would report.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
