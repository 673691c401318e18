//! Learns from the linker what it read, and notes that in its output.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::TempDir;

use crate::{ToolchainError, flags};

/// Gives the flag that makes the linker take the runtime from its archive even if no probe refers to it.
pub fn runtime_root() -> String {
    format!("--undefined={}", spectrace_abi::names::ATTACH)
}

/// One run of the linker, which is asked to list its inputs.
pub struct LinkStep {
    pub scratch: TempDir,
    dependency_file: PathBuf,
    /// The linker's flags, each with the time at which the file that it names was last written.
    flags: Vec<(String, Option<SystemTime>)>,
}

impl LinkStep {
    /// Picks the file in which the linker is to list its inputs. The linker lists its inputs in one file only, so one
    /// that the flags ask for is shared.
    pub fn new(mut flags: Vec<String>) -> Result<Self, ToolchainError> {
        let scratch = tempfile::tempdir().map_err(ToolchainError::CannotNote)?;
        let mut dependency_file = scratch.path().join("inputs.d");
        while let Some(index) =
            flags.iter().position(|word| word.trim_start_matches('-').starts_with("dependency-file"))
        {
            match flags.remove(index).split_once('=') {
                Some((_, path)) => dependency_file = path.into(),
                None if index < flags.len() => dependency_file = flags.remove(index).into(),
                None => {}
            }
        }
        let flags = flags.into_iter().map(|word| (word.clone(), written_at(&word))).collect();
        Ok(Self { scratch, dependency_file, flags })
    }

    pub fn linker_argument(&self) -> String {
        format!("--dependency-file={}", self.dependency_file.display())
    }

    /// Gives the output and the inputs. There are none if the linker did not run, or wrote to `/dev/null`.
    pub fn files(&self) -> Option<(PathBuf, Vec<PathBuf>)> {
        Some(parse(&fs::read(&self.dependency_file).ok()?)).filter(|(output, _)| output.is_file())
    }

    /// Removes an output whose probes clash with its own use of `%gs`.
    pub fn check(output: &Path, inputs: &[PathBuf]) -> Result<(), ToolchainError> {
        let Some(user) = crate::image::segment::conflict(output, inputs) else { return Ok(()) };
        // A build tool would take the file for finished.
        let _ = fs::remove_file(output);
        Err(ToolchainError::UsesSegment { user, output: output.into() })
    }

    /// [Checks](Self::check) the output, and writes the link's note into it.
    pub fn note(&self, output: &Path, inputs: &[PathBuf]) -> Result<(), ToolchainError> {
        Self::check(output, inputs)?;
        // lld tidies the paths that it lists, so that some lead nowhere. Without a note the output is compared as
        // bytes.
        if !inputs.iter().all(|input| input.exists() || is_temporary(input)) {
            return Ok(());
        }
        // Linkers do not list every file that a flag names. One that the link wrote, such as a map, is no input.
        let describe = |(word, time): &(String, Option<SystemTime>)| {
            let is_listed =
                flags::named_file(word).is_some_and(|named| inputs.iter().any(|input| input == Path::new(named)));
            if is_listed || written_at(word) != *time { word.clone() } else { flags::with_named_file(word) }
        };
        let flags = self.flags.iter().map(describe).collect::<Vec<_>>().join("\0");
        Ok(crate::image::link::note(output, inputs, &flags)?)
    }
}

/// Says whether a compiler names its temporary files so: clang's `NAME-1a2b3c.o`, and rustc's objects and scratch
/// folder.
fn is_temporary(input: &Path) -> bool {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let is_random = |suffix: &str| suffix.len() == 6 && suffix.bytes().all(|byte| byte.is_ascii_hexdigit());
    name(input).strip_suffix(".o").and_then(|stem| stem.rsplit_once('-')).is_some_and(|(_, suffix)| is_random(suffix))
        || name(input).ends_with(".rcgu.o")
        || input.ancestors().skip(1).take(2).any(|folder| name(folder).starts_with("rustc") && !folder.exists())
}

fn written_at(word: &str) -> Option<SystemTime> {
    fs::metadata(flags::named_file(word)?).and_then(|file| file.modified()).ok()
}

/// Reads the output and the inputs from a dependency file. The file is a make rule for the output, and then an empty
/// rule for each input on a line of its own.
fn parse(rule: &[u8]) -> (PathBuf, Vec<PathBuf>) {
    let end_of_output = rule.windows(2).position(|pair| pair == b": ").unwrap_or(0);
    let mut inputs: Vec<PathBuf> = Vec::new();
    let mut seen = std::collections::HashSet::new();
    for line in rule.split(|&byte| byte == b'\n').filter_map(|line| line.strip_suffix(b":")) {
        inputs.extend(seen.insert(line).then(|| path(line)));
    }
    (path(&rule[..end_of_output]), inputs)
}

/// Reads a path in a dependency file, which lld escapes as make wants and GNU ld does not.
fn path(word: &[u8]) -> PathBuf {
    let plain = Path::new(OsStr::from_bytes(word));
    if plain.exists() {
        plain.into()
    } else {
        plain.to_string_lossy().replace("\\ ", " ").replace("\\#", "#").replace("$$", "$").into()
    }
}
