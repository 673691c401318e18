//! Derives the count of each element of the source from those of the edges.

use rustc_hash::FxHashMap;
use spectrace_model::{IdVec, id_type};

use crate::edge_index::IndexedEdgeId;
use crate::returns::Stop;
use crate::run_masks::RunMask;

id_type!(
    /// A block, in all the functions of one source map.
    BlockId
);

/// A [`Site`](spectrace_model::mapping::Site), in all the functions of one source map.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum IndexedSite {
    Start(BlockId),
    After(BlockId, u32),
    End(BlockId),
    Edge(IndexedEdgeId),
    Otherwise(BlockId, IndexedEdgeId),
}

/// The blocks of all functions.
#[derive(Default)]
pub struct Blocks {
    /// Those that each edge leaves and enters. This is flat, since every test of a report goes through it.
    pub ends: IdVec<IndexedEdgeId, Option<[BlockId; 2]>>,
    pub count: usize,
}

/// One site that counts an element.
///
/// The element counts as its busiest group, such as the function or the lambda on a line. A group is the sum of its
/// pieces, such as a template's instances, and a piece counts as its busiest site.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term<Id> {
    pub element: Id,
    pub group: u32,
    pub piece: u32,
    pub site: IndexedSite,
}

/// The terms of one kind of element, in order once they are complete.
#[derive(Default)]
pub struct Sums<Id>(pub Vec<Term<Id>>);

/// How often something ran in one run, or in which of several runs it did.
pub trait Amount: Copy + Default + PartialEq {
    /// What leaves a block, in a form from which one edge's share can be taken away again.
    type Total: Copy + Default;

    fn plus(self, other: Self) -> Self;
    fn busiest(self, other: Self) -> Self;
    fn add_to(self, total: &mut Self::Total);
    fn rest_of(self, total: Self::Total) -> Self;
    fn less_stopped(self, stopped: i64) -> Self;
}

impl Amount for i64 {
    type Total = i64;

    fn plus(self, other: Self) -> Self {
        self.saturating_add(other)
    }

    fn busiest(self, other: Self) -> Self {
        self.max(other)
    }

    fn add_to(self, total: &mut i64) {
        *total = total.saturating_add(self);
    }

    fn rest_of(self, total: i64) -> Self {
        total.saturating_sub(self)
    }

    fn less_stopped(self, stopped: i64) -> Self {
        self.saturating_sub(stopped)
    }
}

impl Amount for RunMask {
    /// The runs that took an edge, and those that took several.
    type Total = [RunMask; 2];

    fn plus(self, other: Self) -> Self {
        self | other
    }

    fn busiest(self, other: Self) -> Self {
        self | other
    }

    fn add_to(self, [any, several]: &mut Self::Total) {
        (*any, *several) = (*any | self, *several | *any & self);
    }

    fn rest_of(self, [any, several]: Self::Total) -> Self {
        several | any & !self
    }

    fn less_stopped(self, _: i64) -> Self {
        self
    }
}

/// What went along each edge, and into and out of each block.
pub struct Flows<T: Amount> {
    edges: IdVec<IndexedEdgeId, T>,
    entered: IdVec<BlockId, T>,
    left: IdVec<BlockId, T::Total>,
    /// For the few blocks with any, each call that did not return and how often.
    stops: FxHashMap<BlockId, Vec<(u32, i64)>>,
    /// A thread may have ended in a block after its last call.
    is_cut_off: bool,
}

impl<T: Amount> Flows<T> {
    pub fn new(blocks: &Blocks, taken: impl Iterator<Item = (IndexedEdgeId, T)>, stops: &[Stop]) -> Self {
        let mut flows = Self {
            edges: vec![T::default(); blocks.ends.len()].into(),
            entered: vec![T::default(); blocks.count].into(),
            left: vec![T::Total::default(); blocks.count].into(),
            stops: FxHashMap::default(),
            is_cut_off: false,
        };
        let ends = |edge: IndexedEdgeId| blocks.ends.get(edge).copied().flatten();
        for (edge, amount, [from, to]) in taken.filter_map(|(edge, amount)| Some((edge, amount, ends(edge)?))) {
            (flows.edges[edge], flows.entered[to]) = (flows.edges[edge].plus(amount), flows.entered[to].plus(amount));
            amount.add_to(&mut flows.left[from]);
        }
        for (stop, [_, block]) in stops.iter().filter_map(|stop| Some((stop, ends(stop.edge)?))) {
            flows.stops.entry(block).or_default().push((stop.call, stop.count));
        }
        flows
    }

    /// Takes each block to have run up to its end, unless a call is known to have stopped it.
    pub fn cut_off(self) -> Self {
        Self { is_cut_off: true, ..self }
    }

    fn at(&self, site: IndexedSite) -> T {
        match site {
            IndexedSite::Start(block) => self.entered[block],
            IndexedSite::After(block, call) => {
                let stops = self.stops.get(&block).into_iter().flatten().filter(|stop| stop.0 <= call);
                stops.fold(self.entered[block], |rest, stop| rest.less_stopped(stop.1))
            }
            IndexedSite::End(block) if self.is_cut_off => self.at(IndexedSite::After(block, u32::MAX)),
            IndexedSite::End(block) => T::default().rest_of(self.left[block]),
            IndexedSite::Edge(edge) => self.edges[edge],
            IndexedSite::Otherwise(block, edge) => self.edges[edge].rest_of(self.left[block]),
        }
    }
}

impl<Id: Copy + Ord + From<usize>> Sums<Id>
where
    usize: From<Id>,
{
    pub fn evaluate<T: Amount>(&self, len: usize, flows: &Flows<T>) -> IdVec<Id, T> {
        let mut amounts = IdVec::from(vec![T::default(); len]);
        for group in self.0.chunk_by(|one, next| (one.element, one.group) == (next.element, next.group)) {
            let piece =
                |terms: &[Term<Id>]| terms.iter().map(|term| flows.at(term.site)).fold(T::default(), T::busiest);
            let sum = group.chunk_by(|one, next| one.piece == next.piece).map(piece).fold(T::default(), T::plus);
            amounts[group[0].element] = sum.busiest(amounts[group[0].element]);
        }
        amounts
    }
}
