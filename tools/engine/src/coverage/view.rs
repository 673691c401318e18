//! The coverage of the files that a request keeps.

use std::collections::{BTreeMap, BTreeSet};

use spectrace_analyzer::Location;
use spectrace_analyzer::coverage::{Coverage, FileCoverage, Kept};
use spectrace_analyzer::run_masks::RunMask;
use spectrace_analyzer::source_map::{LineId, PerElement};
use spectrace_model::{IdVec, Result, text_as_path};

use super::exclusions::excluded_lines;
use super::files::{KeptFiles, source_text};
use super::freshness::edited_files;
use super::merged::{Counted, CountedBatch, CountedTest, MergedCoverage};
use super::request::{CoverageRequest, CoverageSummary};
use super::since::lines_since;

/// The coverage of a request, limited to the files and the lines that it keeps.
pub struct CoverageView<'a> {
    pub request: &'a CoverageRequest<'a>,
    pub merged: MergedCoverage<'a>,
    /// The files that have been edited since they were built.
    pub unbuilt: Vec<String>,
    kept: IdVec<LineId, Kept>,
    files: KeptFiles,
    deleted: Vec<String>,
}

/// One test, with its verdict and the lines that it ran.
pub struct CoveredTest<'a> {
    pub counted: CountedTest<'a>,
    pub has_failed: Option<bool>,
    pub counts: PerElement<i64>,
    /// The kept lines that it ran, with their counts.
    pub lines: Vec<(LineId, i64)>,
}

/// Some tests that have only `hit` probes, with the lines that they ran.
pub struct CoveredBatch {
    /// Each one's position and verdict. The first has the lowest bit.
    pub tests: Vec<(usize, Option<bool>)>,
    pub lines: IdVec<LineId, RunMask>,
}

/// One test or, where that is many times faster, several.
pub enum Covered<'a> {
    Test(Box<CoveredTest<'a>>),
    Batch(CoveredBatch),
}

/// The coverage of each file, by its path.
pub type ByFile<'a> = BTreeMap<&'a str, FileCoverage<'a>>;

impl<'a> CoverageView<'a> {
    /// Aligns the request's runs. With `is_current`, the lines are those of the binaries on disk.
    pub fn new(request: &'a CoverageRequest<'a>, is_current: bool) -> Result<Self> {
        Self::of_files(request, is_current, false)
    }

    /// Makes the view of the lines changed since a revision, wherever in the repository they are.
    pub fn since(request: &'a CoverageRequest<'a>, revision: &str) -> Result<Self> {
        let mut view = Self::of_files(request, true, true)?;
        let lines = view.lines_since(revision)?;
        view.kept
            .iter_mut_enumerated()
            .filter(|(line, _)| !lines.contains(line))
            .for_each(|(_, it)| *it = Kept::Nothing);
        Ok(view)
    }

    fn of_files(request: &'a CoverageRequest<'a>, is_current: bool, keeps_outside: bool) -> Result<Self> {
        let (root, merged) = (&request.root, MergedCoverage::new(request, is_current)?);
        let source_map = &merged.source_map;
        let mut by_file: BTreeMap<&str, Vec<LineId>> = BTreeMap::new();
        source_map
            .lines
            .iter_enumerated()
            .for_each(|(id, line)| by_file.entry(&line.location.file).or_default().push(id));
        // A store that was copied to another machine has coverage to show, though all its sources are missing.
        let path = |file: &str| root.join(text_as_path(file));
        let outdated = merged.outdated.iter().map(|file| request.paths.name(file));
        let mut unbuilt =
            Vec::from_iter(outdated.filter(|file| !by_file.contains_key(file.as_str()) && path(file).exists()));
        let files =
            request.files.among(by_file.keys().copied().chain(unbuilt.iter().map(String::as_str)), keeps_outside)?;
        by_file.retain(|file, _| files.has(file));
        unbuilt.retain(|file| files.has(file));
        let has_sources = is_current && by_file.keys().any(|file| path(file).exists());
        let edited = edited_files((request, &merged), is_current, |file| files.has(file));

        let (mut kept, mut deleted) = (IdVec::from(vec![Kept::Nothing; source_map.lines.len()]), Vec::new());
        for (file, lines) in by_file {
            if has_sources && !path(file).exists() {
                deleted.push(file.to_owned());
                continue;
            }
            // The comments of another version are not on the lines that were recorded.
            let excluded =
                if is_current || !edited.contains(file) { excluded_lines(&path(file)) } else { Default::default() };
            for id in lines {
                kept[id] = excluded.get(&source_map.lines[id].location.line).copied().unwrap_or(Kept::Whole);
            }
        }
        unbuilt.extend(edited.into_iter().filter(|_| is_current));
        Ok(Self { request, merged, unbuilt, kept, files, deleted })
    }

    pub fn has_file(&self, file: &str) -> bool {
        self.files.has(file)
    }

    /// Lists the lines that the view is about.
    pub fn kept_lines(&self) -> impl Iterator<Item = LineId> {
        self.kept.keys().filter(|&line| self.kept[line] != Kept::Nothing)
    }

    /// Lists the kept lines that have changed since a revision, with what is not yet committed.
    pub fn lines_since(&self, revision: &str) -> Result<BTreeSet<LineId>> {
        let (request, source_map) = (self.request, &self.merged.source_map);
        let changed =
            lines_since(&request.root, revision, |file| Some(request.paths.name(file)).filter(|it| self.has_file(it)))?;
        let location = |line: LineId| &*source_map.lines[line].location;
        let has_changed = |file: &str, line: u32| {
            let ranges = changed.get(file).map_or(&[][..], Vec::as_slice);
            ranges.get(ranges.partition_point(|it| it.end <= line)).is_some_and(|it| it.contains(&line))
        };
        let mut lines =
            BTreeSet::from_iter(self.kept_lines().filter(|&it| has_changed(&location(it).file, location(it).line)));
        // Rust has no region for some lines, such as a constant argument's. The line before stands for those.
        let is_changed_rust = |file: &String| file.ends_with(".rs") && changed.contains_key(file);
        let mapped =
            BTreeSet::from_iter(source_map.lines.iter().map(|it| &*it.location).filter(|it| is_changed_rust(&it.file)));
        let mut texts = BTreeMap::new();
        for &[line, next] in source_map.functions.iter().flat_map(|function| function.lines.array_windows()) {
            let Location { file, line: number } = location(line);
            let Some(following) =
                mapped.range::<Location, _>(location(line)..).nth(1).filter(|_| is_changed_rust(file))
            else {
                continue;
            };
            let text = texts.entry(file).or_insert_with(|| source_text(&request.root, file));
            let mut unmapped = number + 1..location(next).line.min(following.line);
            let is_kept = self.kept[line] != Kept::Nothing;
            lines.extend((is_kept && unmapped.any(|it| has_changed(file, it) && !text.is_blank(it))).then_some(line));
        }
        Ok(lines)
    }

    /// Lists the kept lines that had changed when `spectrace test` first met the binaries that are shown.
    pub fn lines_of_last_change(&self) -> Result<BTreeSet<LineId>> {
        let mut noted = BTreeSet::new();
        for (_, image, _) in self.merged.shown() {
            let lines = self.request.models.store.changed_lines(image)?;
            noted.extend(lines.into_iter().map(|(file, line)| Location { file: self.request.paths.name(&file), line }));
        }
        Ok(self.kept_lines().filter(|&line| noted.contains(&*self.merged.source_map.lines[line].location)).collect())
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
                Counted::Test(test) => Covered::Test(self.add_test(test, &mut coverage)?.into()),
                Counted::Batch(batch) => Covered::Batch(self.add_batch(batch, &mut coverage)?),
            };
            visit(covered, &mut coverage)
        })?;
        let files = coverage.files(&self.kept);
        let summary = CoverageSummary {
            tests,
            lines: Some(files.values().map(FileCoverage::line_share).sum()),
            outside: self.files.outside,
            gone: self.merged.gone.clone(),
            deleted: self.deleted.clone(),
            unbuilt: self.unbuilt.clone(),
        };
        Ok((coverage, files, summary))
    }

    fn add_test<'t>(&self, counted: CountedTest<'t>, coverage: &mut Coverage) -> Result<CoveredTest<'t>> {
        let mut counts = self.merged.source_map.counts(&counted.spectrum, &counted.stops);
        if !counted.has_counts {
            counts.values_mut().for_each(|count| *count = 1.min(*count));
        }
        coverage.add(&counts);
        let lines = self.kept_lines().map(|line| (line, counts.lines[line])).filter(|&(_, count)| count > 0).collect();
        let has_failed = self.request.verdicts.has_failed(counted.name, counted.run)?;
        Ok(CoveredTest { counted, has_failed, counts, lines })
    }

    fn add_batch(&self, CountedBatch { tests, edges }: CountedBatch, coverage: &mut Coverage) -> Result<CoveredBatch> {
        let runs = self.merged.source_map.runs(&edges);
        coverage.add_runs(&runs);
        let judge = |(index, run): (usize, _)| {
            Ok((index, self.request.verdicts.has_failed(&self.request.tests[index].name, run)?))
        };
        Ok(CoveredBatch { tests: tests.into_iter().map(judge).collect::<Result<_>>()?, lines: runs.lines })
    }
}
