//! The lines, branches, functions and regions of one version's source, and which edges of an [`EdgeIndex`] count each.
//!
//! [`EdgeIndex`]: crate::edge_index::EdgeIndex

mod builder;
mod from_line_tables;
mod from_mappings;
mod function_names;
mod sums;

use std::sync::Arc;

use spectrace_model::{IdVec, id_type};

use crate::edge_index::{IndexedEdge, IndexedEdgeId, Spectrum};
use crate::returns::Stop;
use crate::run_masks::RunMask;
use crate::{Location, Place};
use sums::{Blocks, Flows, Sums};

pub use builder::{LineSource, SourceMapBuilder};

id_type!(
    /// A line that has code.
    LineId
);
id_type!(
    /// One outcome of a decision.
    OutcomeId
);
id_type!(
    /// A function of the source, with all its instances.
    FunctionId
);
id_type!(
    /// A stretch of code that runs as a whole.
    RegionId
);

/// The source of one version.
#[derive(Default)]
pub struct SourceMap {
    pub lines: IdVec<LineId, SourceLine>,
    pub outcomes: IdVec<OutcomeId, SourceOutcome>,
    pub functions: IdVec<FunctionId, SourceFunction>,
    /// The line of each, or that of the macro's use.
    pub regions: IdVec<RegionId, LineId>,
    pub(crate) line_source: LineSource,
    /// `None` for an edge that this version lacks.
    pub(crate) edges: IdVec<IndexedEdgeId, Option<MappedEdge>>,
    blocks: Blocks,
    line_sums: Sums<LineId>,
    outcome_sums: Sums<OutcomeId>,
    function_sums: Sums<FunctionId>,
    region_sums: Sums<RegionId>,
}

/// A line that has code.
pub struct SourceLine {
    pub location: Arc<Location>,
    /// The first function that has code there.
    pub function: Arc<str>,
}

/// One outcome of a decision.
pub struct SourceOutcome {
    pub place: Place,
    pub line: LineId,
    /// Tells the decisions of one line apart, and orders them.
    pub decision: DecisionKey,
    /// An edge that is this outcome, if one alone is.
    pub(crate) edge: Option<IndexedEdgeId>,
}

/// A decision's column, or 0 if that is not known, and then its place in the macro that is used there.
pub type DecisionKey = [u32; 4];

/// A function of the source.
pub struct SourceFunction {
    pub name: Arc<str>,
    /// The lines of its own text, in order.
    pub lines: Vec<LineId>,
}

/// An indexed edge, as this version has it.
#[derive(Clone)]
pub(crate) struct MappedEdge {
    pub indexed: IndexedEdge,
    /// The lines of the instructions in the block that it leads to.
    pub lines: Vec<LineId>,
    /// The jump that ends that block, if one does.
    pub next: Option<IndexedEdgeId>,
    /// The instructions that it adds to a path: those of the block that it leaves, and those that it adds as the last.
    pub sizes: (u64, u64),
}

/// A count, or a set of runs, for each element of the source.
#[derive(Clone)]
pub struct PerElement<T> {
    pub lines: IdVec<LineId, T>,
    pub outcomes: IdVec<OutcomeId, T>,
    pub functions: IdVec<FunctionId, T>,
    pub regions: IdVec<RegionId, T>,
}

impl<T> PerElement<T> {
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.lines.iter().chain(&self.outcomes).chain(&self.functions).chain(&self.regions)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.lines.iter_mut().chain(&mut self.outcomes).chain(&mut self.functions).chain(&mut self.regions)
    }
}

impl SourceMap {
    /// Counts how often one run ran each element. What a thread that was cut off only may have run does not count.
    pub fn counts(&self, spectrum: &Spectrum, stops: &[Stop]) -> PerElement<i64> {
        self.evaluate(&Flows::new(&self.blocks, spectrum.edges.iter().copied(), stops))
    }

    /// Gives a count above 0 to each element that a run may have run before its threads were cut off.
    pub(crate) fn possible_counts(&self, spectrum: &Spectrum, stops: &[Stop]) -> PerElement<i64> {
        let is_unseen = |edge: &&IndexedEdgeId| spectrum.edges.binary_search_by_key(*edge, |it| it.0).is_err();
        let unfinished = spectrum.unfinished.iter().flatten().filter(is_unseen).map(|&edge| (edge, 1));
        self.evaluate(&Flows::new(&self.blocks, spectrum.edges.iter().copied().chain(unfinished), stops).cut_off())
    }

    /// Gives the runs that ran each element, from those that took each edge. None of them may have a [`Stop`].
    pub fn runs(&self, edges: &IdVec<IndexedEdgeId, RunMask>) -> PerElement<RunMask> {
        let taken = edges.iter_enumerated().filter(|(_, runs)| **runs != 0);
        self.evaluate(&Flows::new(&self.blocks, taken.map(|(edge, &runs)| (edge, runs)), &[]))
    }

    fn evaluate<T: sums::Amount>(&self, flows: &Flows<T>) -> PerElement<T> {
        PerElement {
            lines: self.line_sums.evaluate(self.lines.len(), flows),
            outcomes: self.outcome_sums.evaluate(self.outcomes.len(), flows),
            functions: self.function_sums.evaluate(self.functions.len(), flows),
            regions: self.region_sums.evaluate(self.regions.len(), flows),
        }
    }

    /// Whether this version has the edge.
    pub fn has(&self, id: IndexedEdgeId) -> bool {
        self.get(id).is_some()
    }

    pub(crate) fn get(&self, id: IndexedEdgeId) -> Option<&MappedEdge> {
        self.edges.get(id)?.as_ref()
    }
}
