//! Sums the spectra of many tests, by file, function, decision and path.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use spectrace_model::IdVec;

use crate::edge_index::{self, IndexedEdgeId, Spectrum};
use crate::run_masks::RunMask;
use crate::source_map::{DecisionKey, LineId, MappedEdge, PerElement, SourceMap};
use crate::{Location, Place};

/// The summed counts of many tests' lines, branches, functions, regions and paths.
pub struct Coverage<'a> {
    source_map: &'a SourceMap,
    counts: PerElement<i64>,
    /// How often each ran, and in how many tests.
    paths: FxHashMap<Box<[IndexedEdgeId]>, (i64, usize)>,
}

/// How much of a line a report is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kept {
    Nothing,
    WithoutBranches,
    Whole,
}

/// The coverage of one source file. Each list is in the order of the source.
#[derive(Default)]
pub struct FileCoverage<'a> {
    pub lines: BTreeMap<u32, (LineId, i64)>,
    pub functions: Vec<FunctionCoverage>,
    /// Those of each line.
    pub decisions: BTreeMap<u32, BTreeMap<DecisionKey, DecisionCoverage<'a>>>,
    pub regions: CoveredCount,
}

/// The coverage of one decision.
#[derive(Default)]
pub struct DecisionCoverage<'a> {
    /// The label of each outcome, and how often it was taken.
    pub outcomes: Vec<(&'a str, i64)>,
    /// The line whose code decides, if that is known. For a `case` it is that of the `switch`.
    pub made_on: Option<u32>,
}

/// The coverage of one function of the source.
pub struct FunctionCoverage {
    pub name: Arc<str>,
    pub first_line: u32,
    pub last_line: u32,
    pub calls: i64,
    pub lines: CoveredCount,
}

/// How many lines, branches or functions ran, and how many there are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CoveredCount {
    pub covered: usize,
    pub all: usize,
}

/// A path on which many instructions ran.
pub struct HotPath {
    pub place: Place,
    pub count: i64,
    pub tests: usize,
    /// Its share of the instructions on all paths.
    pub share: f64,
}

impl<'a> Coverage<'a> {
    pub fn new(source_map: &'a SourceMap) -> Self {
        Self { source_map, counts: source_map.counts(&Spectrum::default(), &[]), paths: FxHashMap::default() }
    }

    /// Adds one test.
    pub fn add(&mut self, counts: &PerElement<i64>) {
        self.counts.values_mut().zip(counts.values()).for_each(|(sum, &count)| *sum = sum.saturating_add(count));
    }

    /// Adds runs that each count once for all that they ran.
    pub fn add_runs(&mut self, runs: &PerElement<RunMask>) {
        let sums = self.counts.values_mut().zip(runs.values());
        sums.for_each(|(sum, runs)| *sum = sum.saturating_add(runs.count_ones().into()));
    }

    pub fn add_paths(&mut self, spectrum: &Spectrum) {
        for (path, count) in &spectrum.paths {
            match self.paths.get_mut(path) {
                Some((total, tests)) => (*total, *tests) = (total.saturating_add(*count), *tests + 1),
                None => _ = self.paths.insert(path.clone(), (*count, 1)),
            }
        }
    }

    /// Breaks the coverage of the `kept` lines down by file. A function is kept with its first line.
    pub fn files(&self, kept: &IdVec<LineId, Kept>) -> BTreeMap<&'a str, FileCoverage<'a>> {
        let (SourceMap { lines, outcomes, functions, regions, .. }, counts) = (self.source_map, &self.counts);
        let mut files: BTreeMap<&str, FileCoverage> = BTreeMap::new();
        let (is_kept, location) = (|id: &LineId| kept[*id] != Kept::Nothing, |id: LineId| &*lines[id].location);
        for id in lines.keys().filter(is_kept) {
            files.entry(&location(id).file).or_default().lines.insert(location(id).line, (id, counts.lines[id]));
        }
        for (outcome, &count) in outcomes.iter().zip(&counts.outcomes).filter(|it| kept[it.0.line] == Kept::Whole) {
            let decisions = &mut files.entry(&location(outcome.line).file).or_default().decisions;
            let of_line = decisions.entry(location(outcome.line).line).or_default();
            let decision = of_line.entry(outcome.decision).or_default();
            decision.outcomes.push((&outcome.place.label, count));
            let edge = outcome.edge.and_then(|edge| self.source_map.get(edge));
            decision.made_on = decision.made_on.or(edge.map(|edge| edge.indexed.place.location.line));
        }
        for (function, &calls) in functions.iter().zip(&counts.functions) {
            let Some((&first, &last)) =
                function.lines.first().copied().filter(is_kept).as_ref().zip(function.lines.last())
            else {
                continue;
            };
            files.entry(&location(first).file).or_default().functions.push(FunctionCoverage {
                name: function.name.clone(),
                first_line: location(first).line,
                last_line: location(last).line,
                calls,
                lines: CoveredCount::of(function.lines.iter().copied().filter(is_kept).map(|id| counts.lines[id])),
            });
        }
        for (&line, &count) in regions.iter().zip(&counts.regions).filter(|it| is_kept(it.0)) {
            let file = files.entry(&location(line).file).or_default();
            file.regions = [file.regions, CoveredCount::of([count].into_iter())].into_iter().sum();
        }
        files.values_mut().for_each(|file| file.functions.sort_by_key(|it| (it.first_line, it.name.clone())));
        files
    }

    /// Lists the paths on which the most instructions ran, as a profile would.
    pub fn hot_paths(&self, most: usize, is_wanted: impl Fn(&Location) -> bool) -> Vec<HotPath> {
        let mut paths = Vec::new();
        for (edges, &(count, tests)) in &self.paths {
            // A path of an older build may be gone.
            let steps: Option<Vec<&MappedEdge>> = edges.iter().map(|&edge| self.source_map.get(edge)).collect();
            let Some(steps) = steps.filter(|steps| is_wanted(&steps[0].indexed.place.location)) else { continue };
            let size = steps.iter().map(|step| step.sizes.0).sum::<u64>() + steps[steps.len() - 1].sizes.1;
            paths.push((Reverse(size.saturating_mul(count as u64)), edges, steps, count, tests));
        }
        paths.sort_unstable_by_key(|&(instructions, edges, ..)| (instructions, edges));
        let total: f64 = paths.iter().map(|(instructions, ..)| instructions.0 as f64).sum();
        let hottest = paths.into_iter().take(most);
        hottest
            .map(|(Reverse(instructions), _, steps, count, tests)| HotPath {
                place: Place {
                    function: steps[0].indexed.place.function.clone(),
                    location: steps[0].indexed.place.location.clone(),
                    label: edge_index::describe(steps.iter().map(|step| &step.indexed)),
                },
                count,
                tests,
                share: instructions as f64 / total.max(1.0),
            })
            .collect()
    }
}

impl FileCoverage<'_> {
    pub fn line_share(&self) -> CoveredCount {
        CoveredCount::of(self.lines.values().map(|&(_, count)| count))
    }

    pub fn branch_share(&self) -> CoveredCount {
        self.decisions.keys().map(|&line| self.branches_at(line)).sum()
    }

    pub fn function_share(&self) -> CoveredCount {
        CoveredCount::of(self.functions.iter().map(|function| function.calls))
    }

    pub fn branches_at(&self, line: u32) -> CoveredCount {
        let outcomes = self.decisions.get(&line).into_iter().flat_map(BTreeMap::values).flat_map(|it| &it.outcomes);
        CoveredCount::of(outcomes.map(|&(_, count)| count))
    }
}

impl CoveredCount {
    fn of(counts: impl Iterator<Item = i64>) -> Self {
        counts.map(|count| Self { covered: (count > 0).into(), all: 1 }).sum()
    }

    /// Spells the share as a percentage. It is rounded down, so that 100% is all.
    pub fn percent(self) -> String {
        let mille = (1000 * self.covered).checked_div(self.all);
        mille.map_or("–".into(), |mille| format!("{}.{}%", mille / 10, mille % 10))
    }

    /// Gives the share that is covered, or 1 where there is nothing to cover.
    pub fn rate(self) -> f64 {
        if self.all == 0 { 1.0 } else { self.covered as f64 / self.all as f64 }
    }
}

impl std::iter::Sum for CoveredCount {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |sum, one| Self { covered: sum.covered + one.covered, all: sum.all + one.all })
    }
}
