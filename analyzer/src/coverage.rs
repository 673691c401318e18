//! Sums the spectra of many tests, by file, function, decision and path.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use spectrace_model::{IdVec, Label};

use crate::edge_index::{self, IndexedEdgeId, Spectrum};
use crate::run_masks::RunMask;
use crate::source_map::{LineId, MappedEdge, SourceMap};
use crate::{Location, Place};

/// The summed counts of many tests' lines, edges and paths.
pub struct Coverage<'a> {
    source_map: &'a SourceMap,
    lines: IdVec<LineId, i64>,
    edges: IdVec<IndexedEdgeId, i64>,
    /// How often each ran, and in how many tests.
    paths: FxHashMap<Box<[IndexedEdgeId]>, (i64, usize)>,
}

/// The coverage of one source file. Each list is in the order of the source.
#[derive(Default)]
pub struct FileCoverage {
    pub lines: BTreeMap<u32, (LineId, i64)>,
    /// The calls of each, by its first line and its name.
    pub functions: BTreeMap<(u32, Arc<str>), i64>,
    /// For each line, how often each outcome of each of its decisions was taken.
    pub decisions: BTreeMap<u32, Vec<Vec<i64>>>,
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
        let (lines, edges) =
            (IdVec::from(vec![0; source_map.lines.len()]), IdVec::from(vec![0; source_map.edges.len()]));
        Self { source_map, lines, edges, paths: FxHashMap::default() }
    }

    /// Adds one test's edges and its `lines`. What a thread that was cut off only may have run is not covered.
    pub fn add(&mut self, spectrum: &Spectrum, lines: &[(LineId, i64)]) {
        lines.iter().for_each(|&(line, count)| self.lines[line] = self.lines[line].saturating_add(count));
        for &(edge, count) in spectrum.edges.iter().filter(|&&(edge, _)| self.source_map.has(edge)) {
            self.edges[edge] = self.edges[edge].saturating_add(count);
        }
    }

    /// Adds runs that each count once for every edge and line that they ran.
    pub fn add_runs(&mut self, edges: &IdVec<IndexedEdgeId, RunMask>, lines: &IdVec<LineId, RunMask>) {
        let add = |sum: &mut i64, runs: &RunMask| *sum = sum.saturating_add(runs.count_ones().into());
        self.lines.iter_mut().zip(lines).for_each(|(sum, runs)| add(sum, runs));
        let mapped = edges.iter_enumerated().filter(|&(edge, &runs)| runs != 0 && self.source_map.has(edge));
        mapped.for_each(|(edge, runs)| add(&mut self.edges[edge], runs));
    }

    pub fn add_paths(&mut self, spectrum: &Spectrum) {
        for (path, count) in &spectrum.paths {
            match self.paths.get_mut(path) {
                Some((total, tests)) => (*total, *tests) = (total.saturating_add(*count), *tests + 1),
                None => _ = self.paths.insert(path.clone(), (*count, 1)),
            }
        }
    }

    /// Breaks the coverage down by file. The edges that say whether a call threw are no decisions.
    pub fn files(&self) -> BTreeMap<&'a str, FileCoverage> {
        let mut files: BTreeMap<&str, FileCoverage> = BTreeMap::new();
        for (id, (location, _)) in self.source_map.lines.iter_enumerated() {
            files.entry(&location.file).or_default().lines.insert(location.line, (id, self.lines[id]));
        }
        let mut decisions: BTreeMap<_, Vec<i64>> = BTreeMap::new();
        for (mapped, count) in
            self.edges.iter_enumerated().filter_map(|(edge, &count)| Some((self.source_map.get(edge)?, count)))
        {
            let location = &mapped.indexed.place.location;
            let Some(file) =
                files.get_mut(location.file.as_str()).filter(|file| file.lines.contains_key(&location.line))
            else {
                continue;
            };
            match mapped.indexed.place.label {
                Label::Entry => {
                    let calls =
                        file.functions.entry((location.line, mapped.indexed.place.function.clone())).or_default();
                    *calls = calls.saturating_add(count);
                }
                Label::Jump | Label::Return | Label::Unwind => {}
                _ if mapped.is_compiler_generated => {}
                _ => {
                    decisions.entry((location, &*mapped.indexed.place.function, mapped.source)).or_default().push(count)
                }
            }
        }
        // A function that is built twice, as for a crate's own tests and for others, has each of its decisions once.
        let (mut places, mut joined) = (FxHashMap::default(), BTreeMap::new());
        for ((location, function, (copy, _)), outcomes) in
            decisions.into_iter().filter(|(_, outcomes)| outcomes.len() > 1)
        {
            let place = places.entry((location, copy)).and_modify(|place| *place += 1).or_insert(0);
            let sums =
                joined.entry((location, function, *place, outcomes.len())).or_insert(vec![0_i64; outcomes.len()]);
            sums.iter_mut().zip(outcomes).for_each(|(sum, count)| *sum = sum.saturating_add(count));
        }
        for ((location, ..), outcomes) in joined {
            files.entry(&location.file).or_default().decisions.entry(location.line).or_default().push(outcomes);
        }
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

impl FileCoverage {
    pub fn line_share(&self) -> CoveredCount {
        CoveredCount::of(self.lines.values().map(|(_, count)| count))
    }

    pub fn branch_share(&self) -> CoveredCount {
        CoveredCount::of(self.decisions.values().flatten().flatten())
    }

    pub fn function_share(&self) -> CoveredCount {
        CoveredCount::of(self.functions.values())
    }

    pub fn branches_at(&self, line: u32) -> CoveredCount {
        CoveredCount::of(self.decisions.get(&line).into_iter().flatten().flatten())
    }
}

impl CoveredCount {
    fn of<'a>(counts: impl Iterator<Item = &'a i64>) -> Self {
        counts.map(|&count| Self { covered: (count > 0).into(), all: 1 }).sum()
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
