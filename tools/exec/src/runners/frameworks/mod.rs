//! Splits a test binary into its cases.

mod boost;
mod catch2;
mod doctest;
pub mod gtest;
mod libtest;
mod recognition;
mod report;
mod single_case;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;
use spectrace_model::{Suite, quoted};

use crate::runners::{EntryId, Runner, RunnerEntry, SuiteContext, SuiteError, Test, TestCommand, VerdictSource, tool};

pub use recognition::recognize;
pub use report::{CaseReport, CaseResult};
pub use single_case::SingleCaseCheck;

const EVIDENCE_LINES: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framework {
    GoogleTest,
    Catch2,
    Doctest,
    Boost,
    /// Rust's own harness, and libtest-mimic, which takes the same flags.
    Libtest,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub framework: Framework,
    /// As the framework knows it.
    pub name: String,
    /// The program and the arguments that all cases of the entry share.
    pub(crate) base: Arc<[String]>,
    /// What runs all of those cases, unless the runner itself has asked for just this one.
    pub(crate) whole: Option<Arc<TestCommand>>,
    /// How many cases have this name, and so run together.
    pub(crate) copies: usize,
    /// How many other cases `whole` runs.
    siblings: usize,
}

/// What a framework's binary would run.
pub enum CaseList {
    Several {
        /// The arguments without their filter.
        base: Vec<String>,
        /// Each case's name, and the arguments that run it alone.
        cases: Vec<(String, Vec<String>)>,
    },
    /// The arguments would mean something else for a part than for the whole.
    Whole,
}

/// Runs the binary with these arguments.
pub type Lister<'a> = &'a dyn Fn(&[String]) -> Result<ToolOutput, SuiteError>;

/// What a program printed when it was asked for a list.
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

    pub fn successful(self, words: &[String]) -> Result<Self, SuiteError> {
        if self.status == Some(0) { Ok(self) } else { Err(self.failure(words)) }
    }

    fn failure(&self, words: &[String]) -> SuiteError {
        let lines = Vec::from_iter(self.errors.lines());
        let tail = lines[lines.len().saturating_sub(EVIDENCE_LINES)..].iter().map(|line| format!("\n| {line}"));
        let status = self.status.map_or("a signal".into(), |status| format!("exit status: {status}"));
        SuiteError::ToolFailed { command: quoted(words), evidence: format!(" ({status}){}", tail.collect::<String>()) }
    }
}

impl Case {
    /// A case for which the runner itself starts a process.
    pub(crate) fn alone(framework: Framework, name: &str, base: &[String]) -> Self {
        Self { framework, name: name.into(), base: base.into(), whole: None, copies: 1, siblings: 0 }
    }

    /// Whether the output has the framework's summary, with a count above 0. A filter that matches nothing may exit
    /// with 0 too.
    pub fn is_shown_in(&self, output: &[u8]) -> bool {
        static SUMMARIES: LazyLock<[Regex; 4]> = LazyLock::new(|| {
            let patterns = [
                r"(?-u)[ m][1-9]\d* tests? from \d+ test \w+ ran\.",
                r"(?-u)All tests passed.{0,8} \(\d+ assertions? in [1-9]|test cases: +[1-9]",
                r"(?-u)\*\*\* No errors detected|Test module .* (has passed|was skipped)",
                r"(?-u)test result: .{0,16}ok.{0,16}\. [1-9]\d* passed",
            ];
            patterns.map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
        });
        let [gtest, catch2, boost, libtest] = &*SUMMARIES;
        match self.framework {
            Framework::GoogleTest => gtest.is_match(output),
            Framework::Catch2 | Framework::Doctest => catch2.is_match(output),
            Framework::Boost => boost.is_match(output),
            Framework::Libtest => libtest.is_match(output),
        }
    }

    /// For a process that ran only this case, and exited with 0.
    pub(crate) fn is_skipped_in(&self, output: &[u8]) -> bool {
        self.framework == Framework::GoogleTest && String::from_utf8_lossy(output).contains("[  SKIPPED ] 1 test")
    }

    /// Catch2 3 exits with this status if all that ran was skipped, and also after four failed assertions.
    pub fn may_be_skipped_by(&self, status: i32) -> bool {
        self.framework == Framework::Catch2 && status == 4
    }

    /// Whether spectrace has taken it out of a binary that would run other cases too.
    pub fn has_siblings(&self) -> bool {
        self.siblings > 0
    }

    /// The framework's own suite or module that holds it.
    pub fn class(&self) -> Option<&str> {
        let split = match self.framework {
            Framework::GoogleTest => self.name.rsplit_once('.'),
            Framework::Boost => self.name.rsplit_once('/'),
            Framework::Libtest => self.name.rsplit_once("::"),
            Framework::Catch2 | Framework::Doctest => None,
        };
        split.map(|(class, _)| class)
    }
}

/// The cases of a binary that was named by itself.
pub fn read_binary(
    suite: usize,
    path: &Path,
    framework: Framework,
    project: &SuiteContext,
) -> Result<Vec<Test>, SuiteError> {
    let name = Suite::Gtest(path.into()).label();
    let id = EntryId { suite, index: 0 };
    let (directory, stays_whole) = (project.root.clone(), project.whole.is_match(&name));
    let entry = RunnerEntry {
        id,
        runner: Runner::Binary,
        name: name.clone(),
        directory,
        stays_whole,
        ..RunnerEntry::default()
    };
    let found = recognize(&entry.locate(path)).map_err(|cause| SuiteError::NoBinary { path: path.into(), cause })?;
    if found != Some(framework) {
        let framework = if framework == Framework::Catch2 { "Catch2" } else { "GoogleTest" };
        return Err(SuiteError::OtherBinary { path: path.into(), framework });
    }
    let program = Path::new(".").join(&name).display().to_string();
    let whole = Test::whole(name, TestCommand::from_words(vec![program]), entry);
    Ok(split(&whole, &|words| tool::run_as(&whole.entry, words))?.unwrap_or_else(|| vec![whole.clone()]))
}

/// Gives `None` if the test stays as it is. `run` runs a whole command.
pub fn split(test: &Test, run: Lister) -> Result<Option<Vec<Test>>, SuiteError> {
    let entry = &test.entry;
    let words = test.command.words.as_deref().unwrap_or_default();
    let Some((start, arguments)) = words.split_at_checked(entry.wrapper_len + 1) else { return Ok(None) };
    let Ok(Some(framework)) = recognize(&entry.locate(&start[entry.wrapper_len])) else { return Ok(None) };
    // `gtest_discover_tests` and its like make thousands of such entries, so they are not listed.
    if let Some(name) = one_case(framework, arguments) {
        return Ok(Some(vec![Test { case: Some(Case::alone(framework, &name, start)), ..test.clone() }]));
    }
    if entry.stays_whole || entry.verdict_source == VerdictSource::Whole {
        return Ok(None);
    }
    Ok(match list(framework, entry, arguments, &|arguments| run(&[start, arguments].concat()))? {
        CaseList::Whole => None,
        CaseList::Several { base, mut cases } => {
            let (base, whole): (Arc<[String]>, _) = ([start, &base].concat().into(), Arc::new(test.command.clone()));
            let mut copies: HashMap<String, usize> = HashMap::new();
            cases.retain(|(name, _)| *copies.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) == 1);
            let part = |(name, selector): (String, Vec<String>)| Test {
                name: format!("{}::{name}", test.name),
                command: TestCommand::from_words([&base[..], &selector].concat()),
                case: Some(Case {
                    framework,
                    copies: copies[&name],
                    siblings: copies.len() - 1,
                    name,
                    base: base.clone(),
                    whole: Some(whole.clone()),
                }),
                ..test.clone()
            };
            Some(cases.into_iter().map(part).collect())
        }
    })
}

fn one_case(framework: Framework, arguments: &[String]) -> Option<String> {
    match framework {
        Framework::GoogleTest => gtest::one_case(arguments),
        Framework::Catch2 => catch2::one_case(arguments),
        Framework::Doctest => doctest::one_case(arguments),
        Framework::Boost | Framework::Libtest => None,
    }
}

fn list(framework: Framework, entry: &RunnerEntry, arguments: &[String], run: Lister) -> Result<CaseList, SuiteError> {
    match framework {
        Framework::GoogleTest => gtest::list(entry, arguments, run),
        Framework::Catch2 => catch2::list(arguments, run),
        Framework::Doctest => doctest::list(arguments, run),
        Framework::Boost => boost::list(entry, arguments, run),
        Framework::Libtest => libtest::list(arguments, run),
    }
}

/// The arguments that run just these cases, of which there must be one at least.
pub fn selector(framework: Framework, names: &[&str]) -> Vec<String> {
    match framework {
        Framework::GoogleTest => vec![gtest::filter(names)],
        Framework::Catch2 => vec![names.iter().map(|name| catch2::quote(name)).collect::<Vec<_>>().join(",")],
        Framework::Doctest => vec![doctest::filter(names)],
        Framework::Boost => names.iter().map(|name| format!("--run_test={name}")).collect(),
        Framework::Libtest => ["--exact"].iter().chain(names).map(|word| word.to_string()).collect(),
    }
}

fn several(framework: Framework, base: Vec<String>, names: Vec<String>) -> CaseList {
    CaseList::Several {
        base,
        cases: names.into_iter().map(|name| (name.clone(), selector(framework, &[&name]))).collect(),
    }
}

/// How many of its cases the binary itself would run at once.
pub fn cases_at_once(test: &Test) -> NonZeroUsize {
    match &test.case {
        Some(case) if case.framework == Framework::Libtest => libtest::threads(&test.entry, &case.base),
        _ => NonZeroUsize::MIN,
    }
}

/// A line of a framework's report, less the time or the seed that differs on every run.
pub fn without_noise(line: &[u8]) -> &[u8] {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?-u)(; finished in [\d.]+s| \(\d+ ms( total)?\)|Randomness seeded to: \d+)\n$";
        Regex::new(pattern).expect("the pattern is valid")
    });
    NOISE.find(line).map_or(line, |noise| &line[..noise.start()])
}

fn with(arguments: &[String], more: &[&str]) -> Vec<String> {
    arguments.iter().cloned().chain(more.iter().map(|word| word.to_string())).collect()
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// The text in and under an element, a piece a line.
fn text_of(node: roxmltree::Node) -> String {
    let pieces = node.descendants().filter(|node| node.is_text()).filter_map(|node| node.text()).map(str::trim);
    pieces.filter(|piece| !piece.is_empty()).map(|piece| format!("{piece}\n")).collect()
}
