//! Holds a test's command, and tells which command lines can start without a shell.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{env, io};

use spectrace_launcher::SpawnRequest;
use spectrace_model::quoted;

use crate::runners::words::is_in;

/// The keywords and builtins of dash and bash, either of which may be `sh`. Some are programs too, but differ.
const SHELL_WORDS: &str = ". : [ alias bg bind break builtin caller case cd chdir command compgen complete compopt \
    continue coproc declare dirs disown do done echo elif else enable esac eval exec exit export false fc fg fi for \
    function getopts hash help history if in jobs kill let local logout mapfile popd printf pushd pwd read readarray \
    readonly return select set shift shopt source suspend test then time times trap true type typeset ulimit umask \
    unalias unset until wait while";

/// A test's command, as a line for the shell and, where no shell is needed, as words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestCommand {
    /// What `sh -c` is to run if there are no `words`, or if they cannot be executed.
    pub line: String,
    /// The program and its arguments, if a shell would do no more than split the line and remove quotes.
    pub words: Option<Vec<String>>,
    /// The file that the line gives those words as standard input, with a last `< FILE`.
    pub input: Option<String>,
}

impl TestCommand {
    /// Says whether the binary has the file name of the command's own program.
    pub fn starts(&self, binary: impl AsRef<Path>) -> bool {
        binary.as_ref().file_name() == Path::new(self.program()).file_name()
    }

    /// Takes a line of shell, and splits it if it is plain.
    pub fn from_line(line: &str) -> Self {
        let words_of = |text| has_only_words_and_quotes(text).then(|| shlex::split(text)).flatten();
        // Without a blank before it, `<` may follow the number of another descriptor.
        let redirected = |(start, file)| match &words_of(file)?[..] {
            [file] => Some((words_of(start)?, Some(file.clone()))),
            _ => None,
        };
        let plain = words_of(line).map(|words| (words, None)).or_else(|| redirected(line.rsplit_once(" <")?));
        let (words, input) = plain.filter(|(words, _)| words.first().is_some_and(|word| is_program(word))).unzip();
        Self { line: line.into(), words, input: input.flatten() }
    }

    pub fn from_words(words: Vec<String>) -> Self {
        Self { line: quoted(&words), words: Some(words), input: None }
    }

    /// Stands for the command of a test whose runner cannot find its program. Such a test cannot start.
    pub(crate) fn missing() -> Self {
        Self::from_words(Vec::new())
    }

    pub(crate) fn is_missing(&self) -> bool {
        self.line.is_empty()
    }

    /// Makes a request to start the command, with no environment, directory or limits yet.
    pub(crate) fn spawn_request(&self, search_path: &OsStr) -> io::Result<SpawnRequest> {
        let words = self.words.as_deref().unwrap_or_default();
        let candidates = match words.first() {
            None => Vec::new(),
            Some(program) if program.contains('/') => vec![program.into()],
            Some(program) => env::split_paths(search_path).map(|folder| folder.join(program)).collect(),
        };
        Ok(SpawnRequest {
            candidates: candidates.iter().map(c_string).collect::<Result<_, _>>()?,
            arguments: words.iter().map(c_string).collect::<Result<_, _>>()?,
            line: c_string(&self.line)?,
            ..SpawnRequest::default()
        })
    }

    /// Gives the program of a plain line, or else the whole line, for messages.
    pub fn program(&self) -> &str {
        self.words.as_ref().and_then(|words| words.first()).unwrap_or(&self.line)
    }
}

fn has_only_words_and_quotes(line: &str) -> bool {
    let mut open_quote = None;
    for character in line.chars() {
        match (open_quote, character) {
            (None, '\'' | '"') => open_quote = Some(character),
            (Some(quote), _) if quote == character => open_quote = None,
            (Some('"'), '$' | '`' | '\\') => return false,
            (Some(_), _) => {}
            (None, _) if character.is_alphanumeric() || " \t-_./,:+=@%".contains(character) => {}
            (None, _) => return false,
        }
    }
    open_quote.is_none()
}

fn is_program(word: &str) -> bool {
    !word.is_empty() && !word.contains('=') && !is_in(SHELL_WORDS, word)
}

/// Makes the `NAME=VALUE` string of an environment variable.
pub fn assignment(name: &OsStr, value: &OsStr) -> io::Result<CString> {
    c_string([name, value].join(OsStr::new("=")))
}

pub fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    Ok(CString::new(text.as_ref().as_bytes())?)
}
