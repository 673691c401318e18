//! What a program is run on, and where the first of those come from.

use std::fs;
use std::path::Path;

use spectrace_exec::runners::{Test, TestCommand};
use spectrace_model::{AtPath, Error, Result, Suite};
use walkdir::WalkDir;

use crate::difftest::ProgramUnderTest;
use crate::difftest::program::{INPUT_MARK, names_file};

const MAX_SEED_BYTES: u64 = 1 << 20;
const MAX_TOTAL_BYTES: u64 = 256 << 20;
/// In a [`TestInput::Line`], stands for the program. No command holds a zero.
pub(crate) const PROGRAM_MARK: &str = "\0";

/// What one test gives to a program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TestInput {
    /// It runs in a scratch folder.
    Input(GeneratedInput),
    /// A shell command of the user's, which runs where they are.
    Line(String),
}

/// The arguments and the content that the generator can mutate.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct GeneratedInput {
    /// After those that the program always gets.
    pub arguments: Vec<String>,
    pub content: Vec<u8>,
}

impl TestInput {
    pub(crate) fn len(&self) -> usize {
        match self {
            TestInput::Input(input) => {
                input.content.len() + input.arguments.iter().map(|word| word.len() + 1).sum::<usize>()
            }
            TestInput::Line(line) => line.len(),
        }
    }
}

impl GeneratedInput {
    /// Says whether the content is passed as a file, and not on standard input.
    pub(crate) fn is_file_for(&self, program: &ProgramUnderTest) -> bool {
        program.takes_file() || self.arguments.iter().any(|word| word.contains(INPUT_MARK))
    }
}

/// Reads a seed from each file of `folder`, and from each line of `arguments`. Lines that name no input take the files
/// in turn.
pub fn read_seeds(folder: Option<&Path>, arguments: Option<&Path>) -> Result<Vec<TestInput>> {
    let mut total = 0;
    let mut read = |path: &Path| {
        let len = path.metadata().at(path)?.len();
        total += len;
        if len > MAX_SEED_BYTES || total > MAX_TOTAL_BYTES {
            let limits = "a seed may have 1 MB, and all together 256 MB\nLeave it out.";
            return Err(Error::input(format!("{} is too large: {limits}", path.display())));
        }
        fs::read(path).at(path)
    };
    let (mut seeds, mut lone_arguments) = (Vec::new(), Vec::new());
    for test in arguments.map(lines).transpose()?.unwrap_or_default() {
        let (file, line) = (arguments.unwrap_or(Path::new("")).display(), test.entry.id.index + 1);
        let refusal = |why: &str| Error::input(format!("{file}:{line}: {why}"));
        let TestCommand { words: Some(mut words), input, .. } =
            TestCommand::from_line(&format!("./program {}", test.command.line))
        else {
            let advice = "Write arguments, in single quotes if they are special, and at most a last `< FILE`.";
            return Err(refusal(&format!("only a shell could run this\n{advice}")));
        };
        words.remove(0);
        if let Some(word) = words.iter().find(|word| names_file(word) && Path::new(word).is_file()) {
            let advice =
                format!("Tests run in a scratch folder. Write `@@` in its place, and end the line with `< {word}`.");
            return Err(refusal(&format!("`{word}` is a file here\n{advice}")));
        }
        match input
            .map(|name| folder.map(|folder| folder.join(&name)).filter(|path| path.exists()).unwrap_or(name.into()))
        {
            Some(path) => seeds.push(GeneratedInput { arguments: words, content: read(&path)? }),
            None => lone_arguments.push(words),
        }
    }
    if seeds.is_empty() || !lone_arguments.is_empty() {
        let mut contents = Vec::new();
        if let Some(folder) = folder {
            let is_shown = |entry: &walkdir::DirEntry| {
                entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
            };
            for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown)
            {
                let entry = entry
                    .map_err(|error| error.into_io_error().unwrap_or(std::io::ErrorKind::Other.into()))
                    .at(folder)?;
                contents.extend(entry.file_type().is_file().then(|| read(entry.path())).transpose()?);
            }
        }
        seeds.extend((0..contents.len().max(lone_arguments.len()).max(1)).map(|index| GeneratedInput {
            arguments: lone_arguments.get(index % lone_arguments.len().max(1)).cloned().unwrap_or_default(),
            content: contents.get(index % contents.len().max(1)).cloned().unwrap_or_default(),
        }));
    }
    Ok(seeds.into_iter().map(TestInput::Input).collect())
}

/// Reads a user's commands file as tests for either program. A line names either program, or else is the arguments for
/// it.
pub fn read_commands(path: &Path, programs: &[ProgramUnderTest; 2]) -> Result<Vec<TestInput>> {
    let is_boundary = |letter: char| letter.is_whitespace() || ";|&()`".contains(letter);
    let marked = |piece: &str| {
        let word = piece.trim_end_matches(is_boundary);
        let names = |program: &ProgramUnderTest| {
            word.contains('/')
                && std::path::absolute(word.trim_matches(['"', '\''])).is_ok_and(|path| path == program.path)
        };
        if programs.iter().any(names) { piece.replacen(word, PROGRAM_MARK, 1) } else { piece.into() }
    };
    let case = |test: Test| {
        let line: String = test.command.line.split_inclusive(is_boundary).map(marked).collect();
        TestInput::Line(if line.contains(PROGRAM_MARK) { line } else { format!("{PROGRAM_MARK} {line}") })
    };
    Ok(lines(path)?.into_iter().map(case).collect())
}

fn lines(path: &Path) -> Result<Vec<Test>> {
    Ok(spectrace_exec::runners::list(&[Suite::Commands(path.into())], &Default::default())?.raw)
}
