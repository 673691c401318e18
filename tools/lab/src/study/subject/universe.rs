//! A universe has one test a line, which is named by the line's number.

use std::path::Path;
use std::process::{self, Stdio};

use spectrace_exec::runners::{EntryId, RunnerEntry, Test, TestCommand, TestList, read_user_file};
use spectrace_model::{AtPath, Error, Result, quoted};

use super::language::{self, Script};

/// SIR's pool of tests for one release.
#[derive(Clone)]
pub struct Universe {
    cases: Vec<Case>,
    /// The number and the text of each line that is not blank, even if it is no test.
    pub lines: Vec<(usize, String)>,
    /// Why each such line was left out.
    pub warnings: Vec<String>,
}

/// Its `Debug` text, with that of [`Script`], is part of a study's identity.
#[derive(Clone, Debug)]
struct Case {
    number: usize,
    /// Without a script, this is the program's arguments and redirections.
    text: String,
    script: Option<Script>,
}

impl Universe {
    /// Reads the tests. A malformed line is left out and keeps its number, unless most lines are such.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_user_file(path).at(path)?;
        let lines: Vec<(usize, String)> = numbered_lines(&bytes);
        if lines.is_empty() {
            return Err(Error::input(format!("{} has no tests\nWrite one test a line.", path.display())));
        }
        // A plain test may look like the language by chance, but not most of them.
        let has_language = 2 * lines.iter().filter(|(_, line)| language::starts_field(line)).count() >= lines.len();
        let is_utf8 = str::from_utf8(&bytes).is_ok();
        let case = |(number, line): &(usize, String)| {
            if line.contains('\0') || !is_utf8 && line.contains(char::REPLACEMENT_CHARACTER) {
                return Err("this is not UTF-8 text\nSave the file as UTF-8.".into());
            }
            let case =
                Case { number: *number, text: line.clone(), script: has_language.then(|| line.parse()).transpose()? };
            check_syntax(&case.line("./program")).map(|()| case)
        };
        let (mut cases, mut problems) = (Vec::new(), Vec::new());
        for line in &lines {
            match case(line) {
                Ok(case) => cases.push(case),
                Err(problem) => problems.push((line.0, problem)),
            }
        }
        if problems.len() > cases.len() {
            return Err(Error::at_line(path, problems[0].0, &problems[0].1));
        }
        let warning = |(number, problem): (usize, String)| {
            format!("{}:{number}: left out, since {}", path.display(), problem.replace('\n', ". "))
        };
        Ok(Self { cases, lines, warnings: problems.into_iter().map(warning).collect() })
    }

    /// Says whether the tests are in SIR's test language, and not plain arguments.
    pub fn has_language(&self) -> bool {
        self.cases[0].script.is_some()
    }

    /// Spells the tests out for a study's identity.
    pub fn identity(&self) -> String {
        format!("Universe(Universe({:?}))", self.cases)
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
        self.cases.iter().enumerate().map(test).collect()
    }
}

/// Gives the lines of a universe or a suite file that are not blank, each with its number.
pub fn numbered_lines(bytes: &[u8]) -> Vec<(usize, String)> {
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n");
    let lines = (1..).zip(text.lines().map(|line| line.trim_start_matches('\u{feff}').trim_start()));
    lines.filter(|(_, line)| !line.is_empty()).map(|(number, line)| (number, line.into())).collect()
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
