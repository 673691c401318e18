//! The tests and the files that a report or an export is about.

use std::path::PathBuf;

use spectrace_analyzer::Execution;
use spectrace_analyzer::changes::ChangedLine;
use spectrace_analyzer::coverage::CoveredCount;
use spectrace_model::run::Verdict;
use spectrace_model::{Mode, Result};
use spectrace_store::{DEFAULT_RECORDING, Recording, Store, TestResult};

use super::files::FileFilter;
use super::paths::SourcePaths;
use crate::verdicts::Verdicts;
use crate::{CauseFinder, MissingProbes, ModelCache, RankingHints, VerdictOptions, named_tests};

/// A test that fails, with what is known of the cause.
pub struct ExplainedFailure {
    /// Its position among the request's tests.
    pub index: usize,
    /// The end of what it printed, if its runner failed it.
    pub output: Vec<u8>,
    /// The lines that it ran and that have changed since it last passed, or `None` if it never has.
    pub changed_lines: Option<Vec<ChangedLine>>,
}

/// The tests and the files of one recording that the user has asked about.
pub struct CoverageRequest<'a> {
    pub tests: Vec<TestResult>,
    pub root: PathBuf,
    /// The recording is of the binaries on disk, and not of an earlier version.
    pub is_current: bool,
    pub(crate) paths: SourcePaths,
    pub(crate) recording: Recording<'a>,
    pub(crate) models: ModelCache<'a>,
    pub(crate) verdicts: Verdicts<'a>,
    pub(crate) files: FileFilter,
}

impl<'a> CoverageRequest<'a> {
    /// Opens a recording. `tests` has parts of the names of those that count. If it is empty, all do.
    pub fn new(
        (store, name): (&'a Store, &str),
        tests: &[String],
        verdicts: &VerdictOptions,
        files: FileFilter,
    ) -> Result<Self> {
        let (recording, models) = (store.recording(name)?, ModelCache::new(store));
        let (verdicts, tests) = (verdicts.open(store, recording)?, named_tests(recording, tests)?);
        let is_current = name == DEFAULT_RECORDING || recording.is_newest()?;
        let root = std::env::current_dir()?;
        Ok(Self { tests, paths: SourcePaths::new(&root), root, is_current, recording, models, verdicts, files })
    }

    /// Lists the tests that fail, even if their probes cannot be trusted, and gives what they say of the suspects.
    pub fn failures(&self) -> Result<(Vec<ExplainedFailure>, RankingHints)> {
        let mut finder = CauseFinder::new([&self.models; 2], &self.paths);
        let (mut failures, mut hints) = (Vec::new(), RankingHints::default());
        let may_fail = |test: &TestResult| test.verdict == Verdict::Failed || self.verdicts.overrule_runner();
        for (index, test) in self.tests.iter().enumerate().filter(|(_, test)| may_fail(test)) {
            let Some(run) = self.recording.run(&test.name)? else { continue };
            if self.verdicts.has_failed(&test.name, &run)? == Some(true) {
                let kept = self.recording.failure(&test.name)?;
                let passing = self.verdicts.expected_run(&test.name)?.or(kept.last_pass);
                let changed_lines = passing.map(|passing| finder.explain(&passing, &run, &mut hints)).transpose()?;
                failures.push(ExplainedFailure { index, output: kept.output, changed_lines });
            }
        }
        Ok((failures, hints))
    }

    /// Shows `visit` the run of each test that has sound probes, which must be at least of the `needed` mode.
    pub fn for_each_run(
        &self,
        needed: Mode,
        mut visit: impl FnMut(&str, &Execution) -> Result<()>,
    ) -> Result<CoverageSummary> {
        let mut summary = CoverageSummary::default();
        for test in &self.tests {
            let Some(run) = self.recording.run(&test.name)?.filter(|run| run.doubt.is_none()) else {
                summary.tests.unsound += 1;
                continue;
            };
            let execution = self.models.execution(&run)?;
            MissingProbes::of(&execution, needed).map_or(Ok(()), Err)?;
            visit(&test.name, &execution)?;
            summary.tests.counted += 1;
        }
        if summary.tests.counted == 0 { Err(super::files::nothing_recorded()) } else { Ok(summary) }
    }
}

/// How many tests there were of each kind.
#[derive(Clone, Copy, Debug, Default)]
pub struct TestCounts {
    pub counted: usize,
    /// Of those, the ones with `hit` probes.
    pub without_counts: usize,
    /// The ones that ran code which has changed since, whether they were counted or not.
    pub stale: usize,
    /// Their probes are missing or cannot be trusted.
    pub unsound: usize,
}

/// What a report or an export has covered and left out, for the closing note.
#[derive(Default)]
pub struct CoverageSummary {
    pub tests: TestCounts,
    /// `None` for a format without lines.
    pub lines: Option<CoveredCount>,
    /// Files that were left out only because they are not under the root.
    pub outside: usize,
    /// Binaries whose lines are as recorded, and maybe not as the source has them now.
    pub gone: Vec<String>,
    /// Source files that were left out because they no longer exist.
    pub deleted: Vec<String>,
    /// Source files that have been edited since they were built.
    pub unbuilt: Vec<String>,
}
