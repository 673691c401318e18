//! A program under test, with the arguments that it always gets.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use memchr::memmem;
use spectrace_model::{AtPath, Error, Result};

/// Stands for the path of the input.
pub const INPUT_MARK: &str = "@@";

/// One of the programs that tests are generated for.
pub struct ProgramUnderTest {
    /// As the user wrote them, from the program's own name.
    pub(crate) words: Vec<String>,
    /// Absolute.
    pub(crate) path: PathBuf,
    pub(crate) content: Vec<u8>,
}

impl ProgramUnderTest {
    /// Finds the program of a command line, and reads its file.
    pub fn find(command: &str) -> Result<Self> {
        let refusal = |why: &str| {
            Error::input(format!(
                "`{command}` {why}\nName a program that has probes, with any arguments in the same quotes."
            ))
        };
        let words = if Path::new(command).is_file() { Some(vec![command.into()]) } else { shlex::split(command) };
        let mut words = words.filter(|words| !words.is_empty()).ok_or_else(|| refusal("is no command"))?;
        if !words[0].contains('/') && Path::new(&words[0]).is_file() {
            words[0].insert_str(0, "./");
        }
        let path = which::which(&words[0]).map_err(|_| refusal("names no file that can be executed"))?;
        let (content, path) = (fs::read(&path).at(&path)?, std::path::absolute(&path).at(&path)?);
        let mut program = Self { words, path, content };
        // Without a file to run, libFuzzer would start a search of its own.
        if program.holds("LLVMFuzzerTestOneInput") && program.holds("libFuzzer:") && !program.takes_file() {
            program.words.push(INPUT_MARK.into());
        }
        Ok(program)
    }

    pub fn name(&self) -> &OsStr {
        self.path.file_name().unwrap_or_default()
    }

    pub(crate) fn takes_file(&self) -> bool {
        self.words.iter().any(|word| word.contains(INPUT_MARK))
    }

    /// Says whether the program has a sanitizer. Those reserve terabytes of shadow memory, which any limit on data
    /// would refuse.
    pub fn has_sanitizer(&self) -> bool {
        ["__asan_init", "__msan_init", "__tsan_init", "libFuzzer:"].iter().any(|name| self.holds(name))
    }

    fn holds(&self, text: &str) -> bool {
        memmem::find(&self.content, text.as_bytes()).is_some()
    }
}

/// Says whether a fixed argument is a path from the working directory. A bare word may be a subcommand that happens to
/// be a folder's name too.
pub fn names_file(word: &str) -> bool {
    word.contains(['/', '.']) && Path::new(word).is_relative() && Path::new(word).exists()
}
