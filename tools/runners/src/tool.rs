//! Runs the programs that list tests.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::SuiteError;

const EVIDENCE_LINES: usize = 10;

pub fn run(command: &mut Command) -> Result<Output, SuiteError> {
    let program = command.get_program().to_string_lossy().into_owned();
    command.stdin(Stdio::null()).output().map_err(|cause| SuiteError::CannotStart { program, cause })
}

/// The standard output of a command that must succeed.
pub fn output(command: &mut Command) -> Result<String, SuiteError> {
    let output = run(command)?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into())
    } else {
        Err(failure(command, &output))
    }
}

pub fn failure(command: &Command, output: &Output) -> SuiteError {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    // An argument of several lines is a script, which would bury the message.
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).filter(|word| !word.contains('\n')).collect();
    let errors = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<&str> = errors.lines().collect();
    let tail = lines[lines.len().saturating_sub(EVIDENCE_LINES)..].iter().map(|line| format!("\n| {line}"));
    SuiteError::ToolFailed {
        command: words.join(" "),
        evidence: format!(" ({}){}", output.status, tail.collect::<String>()),
    }
}

/// The absolute path of a folder that must hold `file`.
pub fn build_folder(folder: &Path, file: &'static str) -> Result<PathBuf, SuiteError> {
    let absolute = folder.canonicalize().ok().filter(|folder| folder.join(file).is_file());
    absolute.ok_or_else(|| SuiteError::NotBuildFolder { folder: folder.into(), file })
}
