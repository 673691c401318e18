//! What the steps of the benchmark share: running a command, and the words on command lines.

use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

/// The folder in which `spectrace` is told to keep its recordings.
pub const STORE: &str = ".spectrace";

/// Runs a command, and fails unless it succeeds.
pub fn succeed(command: &mut Command) -> Result<Output> {
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    Ok(output)
}

/// What the command line calls a workload or a build.
pub fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().expect("no variant is skipped").get_name().to_owned()
}
