//! Writes cases as lines of a commands file, with their inputs beside it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use spectrace_model::run::Digest;
use spectrace_model::{AtPath, Error, Result, quoted};

use crate::difftest::input::PROGRAM_MARK;
use crate::difftest::program::{INPUT_MARK, names_file};
use crate::difftest::sandbox::INPUT_FILE;
use crate::difftest::{ProgramUnderTest, TestInput};

/// The folder for commands files and their inputs. What is in it already stays.
pub struct OutputFolder(PathBuf);

impl OutputFolder {
    /// Checks that the folder can be written, without creating it.
    pub fn open(path: &Path) -> Result<Self> {
        let existing = path.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(".".as_ref());
        match tempfile::tempfile_in(existing) {
            Ok(_) => Ok(Self(path.into())),
            Err(cause) => Err(Error::input(format!(
                "cannot write to {}: {cause}\nName another folder with --out.",
                path.display()
            ))),
        }
    }

    /// Saves a case's input, and gives the command that runs the case from the working directory.
    pub fn line(&self, program: &ProgramUnderTest, case: &TestInput) -> Result<String> {
        let input = match case {
            TestInput::Line(line) => return Ok(line.replace(PROGRAM_MARK, &quoted(&program.words))),
            TestInput::Input(input) => input,
        };
        let file = self.0.join(format!("inputs/{:.16}", Digest::of(&input.content).to_string()));
        fs::create_dir_all(self.0.join("inputs")).and_then(|()| fs::write(&file, &input.content)).at(&file)?;
        let file = file.to_string_lossy();
        if input.arguments.is_empty() && !program.takes_file() {
            return Ok(format!("{} < {}", quoted(&program.words), quoted(&[file])));
        }
        // The program may change its input, or take a generated argument for a file to write.
        let from_outside = |word: &str| match names_file(word) {
            true => format!("\"$OLDPWD\"/{}", quoted(&[word.trim_start_matches("./")])),
            false => quoted(&[word.replace(INPUT_MARK, INPUT_FILE)]),
        };
        let arguments = input.arguments.iter().map(|word| quoted(&[word.replace(INPUT_MARK, INPUT_FILE)]));
        let command =
            program.words.iter().map(|word| from_outside(word)).chain(arguments).collect::<Vec<_>>().join(" ");
        Ok(match input.is_file_for(program) {
            true => format!("cd \"$(mktemp -d)\" && cp {} {INPUT_FILE} && exec {command}", from_outside(&file)),
            false => format!("cd \"$(mktemp -d)\" && exec {command} < {}", from_outside(&file)),
        })
    }

    /// Adds the lines that the file lacks, and gives its path unless there are no lines.
    pub fn add<'a>(&self, name: &str, lines: impl Iterator<Item = &'a str>) -> Result<Option<PathBuf>> {
        let (path, mut lines) = (self.0.join(name), lines.peekable());
        if lines.peek().is_none() {
            return Ok(None);
        }
        let old = if path.exists() { fs::read_to_string(&path).at(&path)? } else { String::new() };
        let mut known = HashSet::new();
        let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), lines.collect());
        let text: String =
            old.into_iter().chain(new).filter(|line| known.insert(*line)).flat_map(|line| [line, "\n"]).collect();
        fs::create_dir_all(&self.0).and_then(|()| fs::write(&path, text)).at(&path)?;
        Ok(Some(path))
    }
}
