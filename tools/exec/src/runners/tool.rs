//! Runs the programs that list tests.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use regex::{Regex, bytes};
use spectrace_model::quoted;

use crate::runners::SuiteError;

const EVIDENCE_LINES: usize = 10;

/// Holds what a program printed when it was asked for a list.
pub struct ToolOutput {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub output: String,
    pub errors: String,
}

impl ToolOutput {
    pub fn new(status: Option<i32>, output: &[u8], errors: &[u8]) -> Self {
        Self { status, output: String::from_utf8_lossy(output).into(), errors: String::from_utf8_lossy(errors).into() }
    }

    /// Fails unless the program, which was started with `words`, exited with 0.
    pub fn successful(self, words: &[String]) -> Result<Self, SuiteError> {
        if self.status == Some(0) { Ok(self) } else { Err(self.failure(words)) }
    }

    /// Makes an error with the status and the last lines of standard error.
    pub fn failure(&self, words: &[String]) -> SuiteError {
        let lines = Vec::from_iter(self.errors.lines());
        let tail = lines[lines.len().saturating_sub(EVIDENCE_LINES)..].iter().map(|line| format!("\n| {line}"));
        let status = self.status.map_or("a signal".into(), |status| format!("exit status: {status}"));
        SuiteError::ToolFailed { command: quoted(words), evidence: format!(" ({status}){}", tail.collect::<String>()) }
    }
}

/// Makes a command that runs `words` in `directory`.
pub fn command(words: &[String], directory: &Path) -> Command {
    // The standard library leaves open where a relative path starts once the folder changes.
    let program = words.first().map_or("", String::as_str);
    let mut command = Command::new(if program.contains('/') { directory.join(program) } else { program.into() });
    command.args(words.iter().skip(1)).current_dir(directory).env("PWD", directory);
    command
}

pub fn run(command: &mut Command) -> Result<ToolOutput, SuiteError> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).output().map_err(|cause| SuiteError::CannotStart { program, cause })?;
    Ok(ToolOutput::new(output.status.code(), &output.stdout, &output.stderr))
}

/// Runs a command that must succeed, and gives its standard output.
pub fn output(command: &mut Command) -> Result<String, SuiteError> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let words = Vec::from_iter(words.map(|word| word.to_string_lossy().into_owned()));
    Ok(run(command)?.successful(&words)?.output)
}

/// Gives the absolute path of a folder.
pub fn folder(path: &Path) -> Result<PathBuf, SuiteError> {
    path.canonicalize().map_err(|cause| SuiteError::NoDirectory { path: path.into(), cause })
}

/// Gives the absolute path of a folder that must hold `file`.
pub fn build_folder(folder: &Path, file: &'static str) -> Result<PathBuf, SuiteError> {
    let absolute = folder.canonicalize().ok().filter(|folder| folder.join(file).is_file());
    absolute.ok_or_else(|| SuiteError::NotBuildFolder { folder: folder.into(), file })
}

/// Compiles a pattern that is written in this crate.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Does the same for a pattern that matches bytes.
pub fn byte_pattern(source: &str) -> bytes::Regex {
    bytes::Regex::new(source).expect("the pattern is valid")
}
