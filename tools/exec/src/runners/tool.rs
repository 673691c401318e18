//! Runs the programs that list tests.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use regex::Regex;

use crate::runners::frameworks::ToolOutput;
use crate::runners::{RunnerEntry, SuiteError};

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

/// Runs the words where and as the entry's tests do.
pub fn run_as(entry: &RunnerEntry, words: &[String]) -> Result<ToolOutput, SuiteError> {
    let mut command = command(words, &folder(&entry.locate("."))?);
    for (name, value) in &entry.environment {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    run(&mut command)
}

/// The standard output of a command that must succeed.
pub fn output(command: &mut Command) -> Result<String, SuiteError> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let words = Vec::from_iter(words.map(|word| word.to_string_lossy().into_owned()));
    Ok(run(command)?.successful(&words)?.output)
}

pub fn folder(path: &Path) -> Result<PathBuf, SuiteError> {
    path.canonicalize().map_err(|cause| SuiteError::NoDirectory { path: path.into(), cause })
}

/// The absolute path of a folder that must hold `file`.
pub fn build_folder(folder: &Path, file: &'static str) -> Result<PathBuf, SuiteError> {
    let absolute = folder.canonicalize().ok().filter(|folder| folder.join(file).is_file());
    absolute.ok_or_else(|| SuiteError::NotBuildFolder { folder: folder.into(), file })
}

/// For a pattern that is written in this crate.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}
