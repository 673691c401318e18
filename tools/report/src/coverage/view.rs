//! The tests and the files that a report or an export is about.

use std::collections::BTreeMap;
use std::path::Path;

use spectrace_analyzer::coverage::{Coverage, CoveredCount, FileCoverage};
use spectrace_analyzer::source_map::LineId;
use spectrace_engine::{CountedTest, MergedCoverage, ModelCache, TestCounts};
use spectrace_model::run::Run;
use spectrace_model::{IdVec, Result};
use spectrace_store::{Recording, TestResult};

use crate::coverage::{FileFilter, KeptFiles};

type Judge<'a> = &'a dyn Fn(&str, &Run) -> Result<Option<bool>>;

pub struct CoverageRequest<'a> {
    pub recording: Recording<'a>,
    pub models: &'a ModelCache<'a>,
    pub tests: &'a [TestResult],
    /// Gives `None` for a test without a verdict.
    pub has_failed: Judge<'a>,
    pub files: FileFilter,
    pub root: &'a Path,
    /// The recording is of the binaries on disk, and not of an earlier version.
    pub is_current: bool,
}

/// What the user is to be told.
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

pub struct CoverageView<'a> {
    pub subject: &'a CoverageRequest<'a>,
    pub merged: MergedCoverage<'a>,
    pub is_kept: IdVec<LineId, bool>,
    files: KeptFiles,
}

pub struct CoveredTest<'a> {
    pub counted: CountedTest<'a>,
    pub has_failed: Option<bool>,
    /// Those that it ran in the files that are kept.
    pub lines: Vec<(LineId, i64)>,
}

pub type ByFile<'a> = BTreeMap<&'a str, FileCoverage>;

impl<'a> CoverageView<'a> {
    /// `is_current` takes the lines from the binaries on disk.
    pub fn new(subject: &'a CoverageRequest<'a>, is_current: bool) -> Result<Self> {
        let merged =
            MergedCoverage::new(subject.recording, subject.models, subject.tests, is_current.then_some(subject.root))?;
        let files = subject.files.among(merged.source_map.lines.iter().map(|(line, _)| line.file.as_str()))?;
        let is_kept = merged.source_map.lines.iter().map(|(line, _)| files.has(&line.file)).collect();
        Ok(Self { subject, is_kept, files, merged })
    }

    pub fn has_file(&self, file: &str) -> bool {
        self.files.has(file)
    }

    /// Shows each test to `visit`, and sums them all. Under `hit` probes a test counts once for all that it ran.
    pub fn sum(
        &self,
        mut visit: impl FnMut(&CoveredTest, &mut Coverage) -> Result<()>,
    ) -> Result<(Coverage<'_>, ByFile<'_>, CoverageSummary)> {
        let mut coverage = Coverage::new(&self.merged.source_map);
        let tests = self.merged.visit(|mut counted| {
            let mut lines = self.merged.source_map.line_counts(&counted.spectrum);
            lines.retain(|&(line, _)| self.is_kept[line]);
            if !counted.has_counts {
                lines.iter_mut().for_each(|line| line.1 = 1);
                counted.spectrum.edges.iter_mut().for_each(|edge| edge.1 = 1);
            }
            coverage.add(&counted.spectrum, &lines);
            let has_failed = (self.subject.has_failed)(counted.name, counted.run)?;
            visit(&CoveredTest { counted, has_failed, lines }, &mut coverage)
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
}
