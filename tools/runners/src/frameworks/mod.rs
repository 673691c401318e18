//! Splits a test binary into its cases.

pub mod catch2;
pub mod gtest;
pub mod libtest;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use memmap2::Mmap;
use regex::bytes::Regex;
use spectrace_model::run::{Outcome, Verdict};

use crate::{Case, Command, Entry, EntryId, Framework, Runner, Suite, SuiteError, Test};

/// A line of each framework's help if it is linked in, or the symbol that registers a case if it is a shared library.
/// The brackets keep spectrace's own binary from matching.
static MARKS: LazyLock<[(Framework, Regex); 2]> = LazyLock::new(|| {
    [
        (
            Framework::GoogleTest,
            "This program contains tests written usin[g]|_ZN7testing8internal23MakeAndRegisterTestInf[o]",
        ),
        (Framework::Catch2, "list all/matching test case[s]|_ZN5Catch7AutoReg[C]"),
    ]
    .map(|(framework, mark)| (framework, Regex::new(mark).expect("the pattern is valid")))
});

/// What a framework's binary would run.
pub struct Cases {
    /// The command without its filter.
    base: Vec<String>,
    names: Vec<String>,
}

#[derive(Default)]
pub struct Splitter {
    recognized: HashMap<PathBuf, Option<Framework>>,
}

impl Splitter {
    /// A test that cannot be split stays whole, and then runs as its runner would run it.
    pub fn split_all(&mut self, tests: Vec<Test>, stays_whole: &dyn Fn(&str) -> bool) -> Vec<Test> {
        let parts = |test: Test| {
            let cases = if stays_whole(&test.name) { None } else { self.split(&test) };
            cases.unwrap_or_else(|| vec![test])
        };
        tests.into_iter().flat_map(parts).collect()
    }

    pub fn read_binary(&mut self, suite: usize, path: &Path, framework: Framework) -> Result<Vec<Test>, SuiteError> {
        if recognize(path).map_err(|cause| SuiteError::NoBinary { path: path.into(), cause })? != Some(framework) {
            let framework = if framework == Framework::Catch2 { "Catch2" } else { "GoogleTest" };
            return Err(SuiteError::OtherBinary { path: path.into(), framework });
        }
        let name = Suite::Gtest(path.into()).label();
        let entry =
            Entry { id: EntryId { suite, index: 0 }, runner: Runner::Binary, name: name.clone(), ..Entry::default() };
        let program = Path::new(".").join(&name).display().to_string();
        let whole = Test::whole(name, Command::from_words(vec![program]), entry);
        Ok(cases(&whole, framework)?.unwrap_or_else(|| vec![whole]))
    }

    fn split(&mut self, test: &Test) -> Option<Vec<Test>> {
        if test.entry.is_setup || !test.entry.rules.hold_for_each_case() {
            return None;
        }
        let program = test.entry.directory.as_ref()?.join(test.command.words.as_ref()?.first()?);
        let framework = (*self.recognized.entry(program).or_insert_with_key(|path| recognize(path).ok()?))?;
        cases(test, framework).ok()?.filter(|cases| !cases.is_empty())
    }
}

/// Gives `None` if the test's arguments name one case already, or mean something else for a part than for the whole.
pub fn cases(test: &Test, framework: Framework) -> Result<Option<Vec<Test>>, SuiteError> {
    let words = test.command.words.as_deref().unwrap_or_default();
    let cases = match framework {
        Framework::GoogleTest => gtest::list(&test.entry, words)?,
        Framework::Catch2 => catch2::list(&test.entry, words)?,
        Framework::Libtest => Some(libtest::list(&test.entry, words)?),
    };
    Ok(cases.map(|Cases { base, names }| {
        let (base, whole): (Arc<[String]>, _) = (base.into(), Arc::new(test.command.clone()));
        names
            .into_iter()
            .map(|name| test.part(Case { framework, name, base: base.clone(), whole: whole.clone() }))
            .collect()
    }))
}

/// The arguments that run just these cases, of which there must be one at least.
pub fn selector(framework: Framework, names: &[&str]) -> Vec<String> {
    match framework {
        Framework::GoogleTest => vec![gtest::filter(names)],
        Framework::Catch2 => vec![names.iter().map(|name| catch2::quote(name)).collect::<Vec<_>>().join(",")],
        Framework::Libtest => ["--exact"].iter().chain(names).map(|word| word.to_string()).collect(),
    }
}

/// Whether a case that ran by itself asked to be skipped. `verdict` is what its runner's rules make of it.
pub fn was_skipped(framework: Framework, outcome: Outcome, verdict: Verdict, output: &[u8]) -> bool {
    let has = |text: &str| String::from_utf8_lossy(output).contains(text);
    match framework {
        Framework::GoogleTest => verdict == Verdict::Passed && has("[  SKIPPED ] 1 test"),
        // Four failed assertions give this status too, and then the case counts as failed in this line.
        Framework::Catch2 => outcome == Outcome::Exit(4) && has("test cases: 1 | 1 skipped\n"),
        Framework::Libtest => false,
    }
}

/// Whether the output has the framework's summary, with a count above 0.
pub fn ran_a_case(framework: Framework, output: &[u8]) -> bool {
    static SUMMARIES: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        let patterns = [
            r"(?-u)[ m][1-9]\d* tests? from \d+ test \w+ ran\.",
            r"(?-u)All tests passed.{0,8} \(\d+ assertions? in [1-9]|test cases: +[1-9]",
            r"(?-u)test result: .{0,16}ok.{0,16}\. [1-9]\d* passed",
        ];
        patterns.map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    let [gtest, catch2, libtest] = &*SUMMARIES;
    match framework {
        Framework::GoogleTest => gtest.is_match(output),
        Framework::Catch2 => catch2.is_match(output),
        Framework::Libtest => libtest.is_match(output),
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

/// Only reads the file: an unknown program might do anything with a flag that is meant for a framework.
pub fn recognize(path: &Path) -> io::Result<Option<Framework>> {
    // Opening a named pipe would block.
    if !fs::metadata(path)?.is_file() {
        return Ok(None);
    }
    // SAFETY: nothing may shorten the file during this call. Linkers replace their output, which leaves a mapping whole.
    let bytes = unsafe { Mmap::map(&File::open(path)?) }?;
    let mut found = MARKS.iter().filter(|(_, mark)| bytes.starts_with(b"\x7fELF") && mark.is_match(&bytes));
    // Catch2 tests may use Google Mock, which brings GoogleTest with it.
    Ok(found.next_back().map(|(framework, _)| *framework))
}

/// The text in and under an element, a piece a line.
fn text_of(node: roxmltree::Node) -> String {
    let pieces = node.descendants().filter(|node| node.is_text()).filter_map(|node| node.text()).map(str::trim);
    pieces.filter(|piece| !piece.is_empty()).map(|piece| format!("{piece}\n")).collect()
}
