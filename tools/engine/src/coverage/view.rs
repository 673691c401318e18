//! The tests and the files that a report or an export is about.

use std::collections::BTreeMap;
use std::path::PathBuf;

use spectrace_analyzer::Execution;
use spectrace_analyzer::coverage::{Coverage, CoveredCount, FileCoverage};
use spectrace_analyzer::run_masks::RunMask;
use spectrace_analyzer::source_map::LineId;
use spectrace_model::{IdVec, Mode, Result};
use spectrace_store::{DEFAULT_RECORDING, Recording, Store, TestResult};

use crate::coverage::merged::{Counted, CountedBatch};
use crate::coverage::{CountedTest, FileFilter, KeptFiles, MergedCoverage, TestCounts};
use crate::verdicts::Verdicts;
use crate::{MissingProbes, ModelCache, VerdictOptions, named_tests};

/// The tests and the files of one recording that the user has asked about.
pub struct CoverageRequest<'a> {
    pub tests: Vec<TestResult>,
    pub root: PathBuf,
    /// The recording is of the binaries on disk, and not of an earlier version.
    pub is_current: bool,
    recording: Recording<'a>,
    models: ModelCache<'a>,
    verdicts: Verdicts<'a>,
    files: FileFilter,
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
        Ok(Self { tests, root: std::env::current_dir()?, is_current, recording, models, verdicts, files })
    }

    /// Says whether a test has failed, even if its probes cannot be trusted.
    pub fn has_failed(&self, test: &str) -> Result<bool> {
        let verdict = self.recording.run(test)?.map(|run| self.verdicts.has_failed(test, &run));
        Ok(verdict.transpose()?.flatten() == Some(true))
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
}

/// The coverage of a request, limited to the files that it keeps.
pub struct CoverageView<'a> {
    pub request: &'a CoverageRequest<'a>,
    pub merged: MergedCoverage<'a>,
    pub is_kept: IdVec<LineId, bool>,
    files: KeptFiles,
}

/// One test, with its verdict and the lines that it ran.
pub struct CoveredTest<'a> {
    pub counted: CountedTest<'a>,
    pub has_failed: Option<bool>,
    /// The lines that it ran in the files that are kept, with their counts.
    pub lines: Vec<(LineId, i64)>,
}

/// Some tests that have only `hit` probes, with the lines that they ran in the files that are kept.
pub struct CoveredBatch {
    /// Each one's position and verdict. The first has the lowest bit.
    pub tests: Vec<(usize, Option<bool>)>,
    pub lines: IdVec<LineId, RunMask>,
}

/// One test or, where that is many times faster, several.
pub enum Covered<'a> {
    Test(CoveredTest<'a>),
    Batch(CoveredBatch),
}

/// The coverage of each file, by its path.
pub type ByFile<'a> = BTreeMap<&'a str, FileCoverage>;

impl<'a> CoverageView<'a> {
    /// Aligns the request's runs. With `is_current`, the lines are those of the binaries on disk.
    pub fn new(request: &'a CoverageRequest<'a>, is_current: bool) -> Result<Self> {
        let merged = MergedCoverage::new(
            request.recording,
            &request.models,
            &request.tests,
            is_current.then_some(&request.root),
        )?;
        let files = request.files.among(merged.source_map.lines.iter().map(|(line, _)| line.file.as_str()))?;
        let is_kept = merged.source_map.lines.iter().map(|(line, _)| files.has(&line.file)).collect();
        Ok(Self { request, is_kept, files, merged })
    }

    pub fn has_file(&self, file: &str) -> bool {
        self.files.has(file)
    }

    /// Shows each test to `visit`, and sums them all. Under `hit` probes a test counts once for all that it ran.
    pub fn sum(
        &self,
        mut visit: impl FnMut(&CoveredTest) -> Result<()>,
    ) -> Result<(Coverage<'_>, ByFile<'_>, CoverageSummary)> {
        self.sum_with(false, |covered, _| if let Covered::Test(test) = covered { visit(&test) } else { Ok(()) })
    }

    /// Does the same as [`Self::sum`]. With `makes_batches`, tests come together where they can.
    pub fn sum_with(
        &self,
        makes_batches: bool,
        mut visit: impl FnMut(Covered, &mut Coverage) -> Result<()>,
    ) -> Result<(Coverage<'_>, ByFile<'_>, CoverageSummary)> {
        let mut coverage = Coverage::new(&self.merged.source_map);
        let tests = self.merged.visit_with(makes_batches, |counted| {
            let covered = match counted {
                Counted::Test(test) => Covered::Test(self.add_test(test, &mut coverage)?),
                Counted::Batch(batch) => Covered::Batch(self.add_batch(batch, &mut coverage)?),
            };
            visit(covered, &mut coverage)
        })?;
        let mut files = coverage.files();
        files.retain(|file, _| self.has_file(file));
        let lines = Some(files.values().map(FileCoverage::line_share).sum());
        Ok((
            coverage,
            files,
            CoverageSummary { tests, lines, outside: self.files.outside, gone: self.merged.gone.clone() },
        ))
    }

    fn add_test<'t>(&self, mut counted: CountedTest<'t>, coverage: &mut Coverage) -> Result<CoveredTest<'t>> {
        let mut lines = self.merged.source_map.line_counts(&counted.spectrum);
        lines.retain(|&(line, _)| self.is_kept[line]);
        if !counted.has_counts {
            lines.iter_mut().for_each(|line| line.1 = 1);
            counted.spectrum.edges.iter_mut().for_each(|edge| edge.1 = 1);
        }
        coverage.add(&counted.spectrum, &lines);
        let has_failed = self.request.verdicts.has_failed(counted.name, counted.run)?;
        Ok(CoveredTest { counted, has_failed, lines })
    }

    fn add_batch(&self, CountedBatch { tests, edges }: CountedBatch, coverage: &mut Coverage) -> Result<CoveredBatch> {
        let mut lines = self.merged.source_map.runs_of_lines(&edges);
        lines.iter_mut().zip(&self.is_kept).filter(|(_, is_kept)| !**is_kept).for_each(|(runs, _)| *runs = 0);
        coverage.add_runs(&edges, &lines);
        let judge = |(index, run): (usize, _)| {
            Ok((index, self.request.verdicts.has_failed(&self.request.tests[index].name, run)?))
        };
        Ok(CoveredBatch { tests: tests.into_iter().map(judge).collect::<Result<_>>()?, lines })
    }
}
