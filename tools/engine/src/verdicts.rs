//! Where the tests' verdicts come from.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use spectrace_analyzer::spectra::result_digest;
use spectrace_exec::runners::{content_lines, read_user_text};
use spectrace_model::run::{Run, Verdict};
use spectrace_model::{Error, Result};
use spectrace_store::{Recording, Store};

const SEPARATORS: [char; 4] = [',', ';', '\t', ' '];

/// What says whether a test has failed, besides its runner.
#[derive(Clone, Default)]
pub struct VerdictOptions {
    /// The recording whose output and status are the right ones.
    pub oracle: Option<String>,
    /// A file of names and verdicts, which overrules all else for those tests.
    pub file: Option<PathBuf>,
}

/// The verdicts of one recording's tests.
pub struct Verdicts<'a> {
    oracle: Option<Recording<'a>>,
    listed: HashMap<String, Verdict>,
}

impl VerdictOptions {
    pub(crate) fn open<'a>(&self, store: &'a Store, recording: Recording) -> Result<Verdicts<'a>> {
        let oracle = self.oracle.as_ref().map(|name| store.recording(name)).transpose()?;
        let names = recording.tests()?.into_iter().map(|test| test.name).collect();
        let listed = self.file.as_ref().map(|path| read(path, &names)).transpose()?.unwrap_or_default();
        Ok(Verdicts { oracle, listed })
    }
}

impl Verdicts<'_> {
    /// Whether a test may fail though its runner has passed it.
    pub fn overrule_runner(&self) -> bool {
        self.oracle.is_some() || !self.listed.is_empty()
    }

    /// Gives a test's run in the oracle, if there is one.
    pub fn expected_run(&self, name: &str) -> Result<Option<Run>> {
        Ok(self.oracle.map(|oracle| oracle.run(name)).transpose()?.flatten())
    }

    /// Says whether a test has failed. Gives `None` for a test that was skipped, or that the oracle lacks.
    pub fn has_failed(&self, name: &str, run: &Run) -> Result<Option<bool>> {
        let verdict = match (self.listed.get(name), self.oracle) {
            (Some(&listed), _) => listed,
            (None, Some(oracle)) => {
                return Ok(oracle.run(name)?.map(|expected| result_digest(&expected) != result_digest(run)));
            }
            (None, None) => run.verdict,
        };
        Ok((verdict != Verdict::Skipped).then_some(verdict == Verdict::Failed))
    }
}

fn read(path: &Path, names: &HashSet<String>) -> Result<HashMap<String, Verdict>> {
    let unreadable =
        |cause| Error::input(format!("cannot read {}: {cause}\nGive --verdicts a file of UTF-8 text.", path.display()));
    let text = read_user_text(path).map_err(unreadable)?;
    let lines = content_lines(&text).map(|(number, line)| (number, line.trim_end_matches(SEPARATORS)));
    let layout = content_lines(&text).next().and_then(|(_, header)| ColumnLayout::of(header));
    let mut verdicts = HashMap::new();
    for (index, (number, line)) in lines.filter(|(_, line)| !line.is_empty()).enumerate() {
        let error = |message: String| Error::at_line(path, number, message);
        let narrowed = layout.as_ref().and_then(|layout| layout.narrow(line));
        let line = narrowed.as_deref().unwrap_or(line);
        let known = candidate_splits(line)
            .find_map(|(name, verdict)| Some((names.get(name).or_else(|| names.get(&unquoted(name)))?, verdict)));
        match (known, candidate_splits(line).next()) {
            (Some((name, verdict)), _) if *verdicts.entry(name.clone()).or_insert(verdict) != verdict => {
                return Err(error(format!("`{name}` has had another verdict\nKeep one of them.")));
            }
            (Some(_), _) => {}
            (None, Some((name, _))) => {
                return Err(error(format!(
                    "the recording has no test `{name}`\nUse the names that `spectrace spectra --kind frs` prints."
                )));
            }
            (None, None) if index == 0 && (layout.is_some() || line.to_lowercase().contains("verdict")) => {}
            (None, None) => {
                return Err(error(
                    "this has no verdict\nWrite the test's name, a comma, and pass, fail or skip.".into(),
                ));
            }
        }
    }
    Ok(verdicts)
}

/// A table with more columns, whose header names the two that matter.
struct ColumnLayout {
    separator: u8,
    name: usize,
    verdict: usize,
}

impl ColumnLayout {
    fn of(header: &str) -> Option<Self> {
        let separator = header.bytes().find(|byte| b",;\t".contains(byte))?;
        let headings = fields(&header.to_lowercase(), separator).filter(|headings| headings.len() > 2)?;
        let column =
            |names: [&str; 2]| names.iter().find_map(|name| headings.iter().position(|one| one.trim() == *name));
        Some(Self { separator, name: column(["test", "name"])?, verdict: column(["verdict", "outcome"])? })
    }

    fn narrow(&self, line: &str) -> Option<String> {
        let fields = fields(line, self.separator)?;
        Some(format!("{},{}", fields.get(self.name)?, fields.get(self.verdict)?))
    }
}

fn fields(line: &str, separator: u8) -> Option<csv::StringRecord> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .from_reader(line.as_bytes())
        .records()
        .next()?
        .ok()
}

/// Gives each way to read a line as a name and a verdict. The verdict may be the last word or the first. A name can
/// hold any separator.
fn candidate_splits(line: &str) -> impl Iterator<Item = (&str, Verdict)> {
    let splits = [line.rsplit_once(SEPARATORS), line.split_once(SEPARATORS).map(|(word, name)| (name, word))];
    splits.into_iter().flatten().filter_map(|(name, word)| {
        let verdict = match unquoted(word).to_lowercase().as_str() {
            "pass" | "passed" => Verdict::Passed,
            "fail" | "failed" => Verdict::Failed,
            "skip" | "skipped" => Verdict::Skipped,
            _ => return None,
        };
        Some((name.trim_matches(SEPARATORS), verdict))
    })
}

fn unquoted(field: &str) -> String {
    field
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .map_or(field.into(), |inner| inner.replace("\"\"", "\""))
}
