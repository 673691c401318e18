//! Counts the failing and the passing tests that ran each line, branch, path or function.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_model::IdVec;
use spectrace_model::mapping::BranchLabel;
use strum::{EnumString, IntoStaticStr, VariantArray, VariantNames};

use super::VerdictCounts;
use crate::edge_index::{self, IndexedEdgeId, Spectrum};
use crate::returns::Stop;
use crate::run_masks::RunMask;
use crate::source_map::{FunctionId, LineId, LineSource, MappedEdge, OutcomeId, PerElement, SourceMap};
use crate::{Location, Place};

/// The kind of program element that is ranked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Granularity {
    Lines,
    Branches,
    Paths,
    Functions,
}

impl Granularity {
    /// Those that a study ranks, in the order in which it keeps their results.
    pub const OF_STUDIES: [Self; 4] = [Self::Lines, Self::Branches, Self::Paths, Self::Functions];
}

/// A line, branch, path or function, with the tests that ran it.
#[derive(Clone, Debug)]
pub struct Suspect {
    pub place: Place,
    pub counts: VerdictCounts,
    /// No failing test is sure to have run it, but one that was cut off may have.
    pub is_guessed: bool,
    /// The lines that it runs. For a branch, those from its decision to the next one.
    pub lines: Vec<Arc<Location>>,
    /// It has a line that a failing test ran, and that has changed since the test last passed.
    pub is_changed: bool,
    /// How far it is from where a failing run first left its passing one. See [`super::distances`].
    pub distance: u32,
}

const UNFINISHED: &str = "cut off";

impl Suspect {
    /// Whether it stands for the edges that a path which was cut off may have gone on to take.
    pub fn is_unfinished(&self) -> bool {
        self.place.label == UNFINISHED
    }
}

/// The failing and passing tests that ran each element, as tests are added.
pub struct SuspectCounts<'a> {
    source_map: &'a SourceMap,
    granularity: Granularity,
    pub tests: VerdictCounts,
    /// One for each line, edge or path.
    elements: Vec<ElementCounts>,
    /// The index of each finished path, and of each unfinished one.
    paths: [FxHashMap<Box<[IndexedEdgeId]>, usize>; 2],
}

#[derive(Clone, Copy, Default)]
struct ElementCounts {
    counts: VerdictCounts,
    /// The number of the last test that was counted, so that none counts twice.
    last_test: u32,
    has_sure_failure: bool,
}

impl<'a> SuspectCounts<'a> {
    pub fn new(source_map: &'a SourceMap, granularity: Granularity) -> Self {
        Self {
            source_map,
            granularity,
            tests: VerdictCounts::default(),
            elements: Vec::new(),
            paths: Default::default(),
        }
    }

    pub fn add(&mut self, spectrum: &Spectrum, stops: &[Stop], has_failed: bool) {
        let has_mappings = self.source_map.line_source == LineSource::Mappings;
        if self.granularity == Granularity::Functions || has_mappings && self.granularity != Granularity::Paths {
            return self.add_counted(&self.source_map.counts(spectrum, stops), (spectrum, stops), has_failed);
        }
        self.count(has_failed);
        if self.granularity == Granularity::Paths {
            let finished = spectrum.paths.iter().map(|(path, _)| (path, true));
            for (path, is_sure) in finished.chain(spectrum.unfinished.iter().map(|path| (path, false))) {
                let (next, known) = (self.elements.len(), &mut self.paths[usize::from(!is_sure)]);
                let index = known.get(path).copied().unwrap_or_else(|| *known.entry(path.clone()).or_insert(next));
                self.mark(index, has_failed, is_sure);
            }
            return;
        }
        self.mark_edges(spectrum.edges.iter().map(|&(edge, _)| edge), has_failed, true);
        self.mark_edges(spectrum.unfinished.iter().flatten().copied(), has_failed, false);
    }

    /// Adds a test whose `counts` are known already. It cannot be for paths.
    pub fn add_counted(&mut self, counts: &PerElement<i64>, (spectrum, stops): (&Spectrum, &[Stop]), has_failed: bool) {
        self.count(has_failed);
        let possible = (!spectrum.unfinished.is_empty()).then(|| self.source_map.possible_counts(spectrum, stops));
        for (counts, is_sure) in [(counts, true)].into_iter().chain(possible.iter().map(|counts| (counts, false))) {
            let counts = match self.granularity {
                Granularity::Branches => &counts.outcomes.raw,
                Granularity::Functions => &counts.functions.raw,
                Granularity::Lines | Granularity::Paths => &counts.lines.raw,
            };
            let ran = counts.iter().enumerate().filter(|(_, count)| **count > 0);
            ran.for_each(|(index, _)| self.mark(index, has_failed, is_sure));
        }
    }

    /// Adds the runs that `failed` and those that `passed`, at the granularity of lines.
    pub fn add_runs(&mut self, lines: &IdVec<LineId, RunMask>, [failed, passed]: [RunMask; 2]) {
        self.tests.failed += failed.count_ones();
        self.tests.passed += passed.count_ones();
        self.elements.resize(self.elements.len().max(lines.len()), ElementCounts::default());
        for (mark, runs) in self.elements.iter_mut().zip(lines).filter(|(_, runs)| *runs & (failed | passed) != 0) {
            mark.counts.failed += (runs & failed).count_ones();
            mark.counts.passed += (runs & passed).count_ones();
            mark.last_test = self.tests.failed + self.tests.passed;
            mark.has_sure_failure |= runs & failed != 0;
        }
    }

    fn count(&mut self, has_failed: bool) {
        *if has_failed { &mut self.tests.failed } else { &mut self.tests.passed } += 1;
    }

    fn mark_edges(&mut self, edges: impl Iterator<Item = IndexedEdgeId>, has_failed: bool, is_sure: bool) {
        for edge in edges {
            match self.source_map.get(edge) {
                Some(mapped) if self.granularity == Granularity::Lines => {
                    mapped.lines.iter().for_each(|&line| self.mark(line.into(), has_failed, is_sure));
                }
                Some(mapped) if mapped.indexed.place.label.is_branch() => self.mark(edge.into(), has_failed, is_sure),
                _ => {}
            }
        }
    }

    fn mark(&mut self, index: usize, has_failed: bool, is_sure: bool) {
        if index >= self.elements.len() {
            self.elements.resize(index + 1, ElementCounts::default());
        }
        let (mark, test) = (&mut self.elements[index], self.tests.failed + self.tests.passed);
        if std::mem::replace(&mut mark.last_test, test) != test {
            *if has_failed { &mut mark.counts.failed } else { &mut mark.counts.passed } += 1;
        }
        mark.has_sure_failure |= has_failed && is_sure;
    }

    /// Gives the numbers of the elements that the last test ran.
    pub fn last_ran(&self) -> impl Iterator<Item = usize> {
        let test = self.tests.failed + self.tests.passed;
        self.elements.iter().enumerate().filter(move |(_, mark)| mark.last_test == test).map(|(index, _)| index)
    }

    /// Gives the numbers of the elements that any test ran. For lines, those are the suspects, in their order.
    pub fn ran_by_any(&self) -> impl Iterator<Item = usize> {
        self.elements.iter().enumerate().filter(|(_, mark)| mark.last_test > 0).map(|(index, _)| index)
    }

    /// Lists every element that any test ran.
    pub fn suspects(&self) -> Vec<Suspect> {
        let ran = self.ran_by_any();
        match self.granularity {
            Granularity::Lines => ran.map(|index| self.line(index)).collect(),
            Granularity::Functions => ran.filter_map(|index| self.function(index)).collect(),
            Granularity::Branches if self.source_map.line_source == LineSource::Mappings => {
                let always = BranchLabel::Always.to_string();
                ran.map(|index| self.outcome(index)).filter(|suspect| suspect.place.label != always).collect()
            }
            Granularity::Branches => ran.filter_map(|index| self.branch(index)).collect(),
            Granularity::Paths => {
                let [finished, unfinished] = &self.paths;
                let finished = finished.iter().map(|(path, &index)| self.path(index, path, true));
                finished
                    .chain(unfinished.iter().map(|(path, &index)| self.path(index, path, false)))
                    .flatten()
                    .collect()
            }
        }
    }

    fn line(&self, index: usize) -> Suspect {
        let line = &self.source_map.lines[LineId::from(index)];
        self.suspect(index, (&line.location, &line.function), String::new(), [index.into()])
    }

    fn function(&self, index: usize) -> Option<Suspect> {
        let function = &self.source_map.functions[FunctionId::from(index)];
        let start = &self.source_map.lines[*function.lines.first()?].location;
        Some(self.suspect(index, (start, &function.name), String::new(), function.lines.iter().copied()))
    }

    fn outcome(&self, index: usize) -> Suspect {
        let outcome = &self.source_map.outcomes[OutcomeId::from(index)];
        let lines = self.lines_after(outcome.edge.and_then(|edge| self.source_map.get(edge))).chain([outcome.line]);
        self.suspect(index, (&outcome.place.location, &outcome.place.function), outcome.place.label.clone(), lines)
    }

    /// Lists the lines from an edge to the next decision.
    fn lines_after(&self, edge: Option<&'a MappedEdge>) -> impl Iterator<Item = LineId> {
        // Jumps alone can form a loop.
        let (source_map, mut seen) = (self.source_map, FxHashSet::default());
        let next = move |mapped: &&MappedEdge| source_map.get(mapped.next.filter(|&next| seen.insert(next))?);
        std::iter::successors(edge, next).flat_map(|mapped| mapped.lines.iter().copied())
    }

    fn branch(&self, index: usize) -> Option<Suspect> {
        let mapped = self.source_map.get(index.into())?;
        let lines = self.lines_after(Some(mapped));
        let edge = &mapped.indexed;
        let mut suspect =
            self.suspect(index, (&edge.place.location, &edge.place.function), edge.place.label.to_string(), lines);
        suspect.lines.push(Arc::new(edge.place.location.clone()));
        Some(suspect)
    }

    /// Gives `None` for a path of an older build that this version lacks.
    fn path(&self, index: usize, path: &[IndexedEdgeId], is_finished: bool) -> Option<Suspect> {
        let steps: Vec<&MappedEdge> = path.iter().map(|&edge| self.source_map.get(edge)).collect::<Option<_>>()?;
        let label =
            if is_finished { edge_index::describe(steps.iter().map(|step| &step.indexed)) } else { UNFINISHED.into() };
        let (start, lines) = (&steps.first()?.indexed, steps.iter().flat_map(|step| step.lines.iter().copied()));
        Some(self.suspect(index, (&start.place.location, &start.place.function), label, lines))
    }

    fn suspect(
        &self,
        index: usize,
        (location, function): (&Location, &Arc<str>),
        label: String,
        lines: impl IntoIterator<Item = LineId>,
    ) -> Suspect {
        let ElementCounts { counts, has_sure_failure, .. } = self.elements[index];
        Suspect {
            place: Place { location: location.clone(), function: function.clone(), label },
            counts,
            is_guessed: counts.failed > 0 && !has_sure_failure,
            lines: lines.into_iter().map(|line| self.source_map.lines[line].location.clone()).collect(),
            is_changed: false,
            distance: u32::MAX,
        }
    }
}
