//! A universe has one test a line, which is named by the line's number.

use std::path::Path;
use std::process::{self, Stdio};

use spectrace_exec::runners::{EntryId, RunnerEntry, Test, TestCommand, TestList, line_at, read_user_file};
use spectrace_model::{AtPath, Error, Result, quoted};

use super::language::{self, Script};

/// SIR's pool of tests for one release.
#[derive(Clone, Debug)]
pub struct Universe(Vec<Case>);

#[derive(Clone, Debug)]
struct Case {
    number: usize,
    /// Without a script, this is the program's arguments and redirections.
    text: String,
    script: Option<Script>,
}

impl Universe {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_user_file(path).at(path)?;
        let first_fault = str::from_utf8(&bytes).map_or_else(|error| Some(error.valid_up_to()), |text| text.find('\0'));
        if let Some(offset) = first_fault {
            let line = line_at(&bytes, offset);
            return Err(Error::at_line(path, line, "this is not UTF-8 text\nSave the file as UTF-8."));
        }
        let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n");
        let lines = (1..).zip(text.lines().map(|line| line.trim_start_matches('\u{feff}').trim_start()));
        let lines: Vec<(usize, &str)> = lines.filter(|(_, line)| !line.is_empty()).collect();
        if lines.is_empty() {
            return Err(Error::input(format!("{} has no tests\nWrite one test a line.", path.display())));
        }
        // A plain test may look like the language by chance, but not most of them.
        let has_language = 2 * lines.iter().filter(|(_, line)| language::starts_field(line)).count() >= lines.len();
        let case = |(number, line): (usize, &str)| {
            let case =
                has_language.then(|| line.parse()).transpose().map(|script| Case { number, text: line.into(), script });
            let checked = case.and_then(|case| check_syntax(&case.line("./program")).map(|()| case));
            checked.map_err(|problem| Error::at_line(path, number, problem))
        };
        Ok(Self(lines.into_iter().map(case).collect::<Result<_, _>>()?))
    }

    /// Says whether the tests are in SIR's test language, and not plain arguments.
    pub fn has_language(&self) -> bool {
        self.0[0].script.is_some()
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|case| case.text.as_str())
    }

    /// Makes the tests of the version at `root`. Plain tests run in `inputs`.
    pub fn tests(&self, root: &Path, program: &str, inputs: &Path) -> TestList {
        let source = root.join("source");
        let (directory, program) = match self.has_language() {
            true => (source.as_path(), Path::new("../source").join(program)),
            false => (inputs, source.join(program)),
        };
        let program = quoted(&[program.to_string_lossy()]);
        let test = |(index, case): (usize, &Case)| {
            let (id, directory) = (EntryId { suite: 0, index }, Some(directory.into()));
            let entry = RunnerEntry { id, directory, is_serial: self.has_language(), ..RunnerEntry::default() };
            Test::whole(case.number.to_string(), TestCommand::from_line(&case.line(&program)), entry)
        };
        self.0.iter().enumerate().map(test).collect()
    }
}

impl Case {
    fn line(&self, program: &str) -> String {
        self.script.as_ref().map_or_else(|| format!("{program} {}", self.text), |script| script.line(program))
    }
}

fn check_syntax(line: &str) -> Result<(), String> {
    let parses = || {
        let mut shell = process::Command::new("/bin/sh");
        shell.args(["-n", "-c", line]).stderr(Stdio::null()).status().is_ok_and(|status| status.success())
    };
    if TestCommand::from_line(line).words.is_some() || parses() {
        return Ok(());
    }
    Err("a shell cannot read this test\nClose its quotes, quote its brackets, and give each `<` a file.".into())
}
