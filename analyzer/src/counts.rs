//! Derives the counts of one function's edges and paths from the marks of its probes.

use std::collections::BTreeMap;

use spectrace_model::plan::{self, PathPlan};
use spectrace_model::{EdgeId, Graph, IdVec, Mode, PathId};

use crate::{BodyId, Execution, Program, RunError};

/// How often each edge and each path of one function ran.
pub struct Counts {
    /// In `hit` mode, 0 or 1.
    pub edges: IdVec<EdgeId, i64>,
    /// Empty below `path` mode. A path that both processes go on with after a `fork` counts as -1, since both of the
    /// longer paths hold its edges.
    pub paths: Vec<CountedPath>,
}

/// A path, and how often it ran.
pub struct CountedPath {
    pub id: PathId,
    pub edges: Vec<EdgeId>,
    pub count: i64,
}

impl Counts {
    pub(crate) fn new(program: &Program, body: BodyId, marks: &[(u32, u64)]) -> Self {
        let (function, plan) = (program.function(body), program.plan(body));
        let (graph, probed) = (&function.graph, &function.probes.edges);
        if let Some(paths) = &plan.paths {
            return Self::of_paths(graph, paths, marks);
        }
        let edges = if program.mode(body) == Mode::Hit {
            let flagged = marks.iter().map(|&(slot, _)| (probed[slot as usize], 1));
            plan::implied_edges(graph, &plan.adjacency, flagged).into_iter().map(|runs| runs as i64).collect()
        } else {
            let mut counted: Vec<(EdgeId, i64)> = probed.iter().map(|&edge| (edge, 0)).collect();
            for &(slot, count) in marks {
                counted[slot as usize].1 = counted[slot as usize].1.wrapping_add_unsigned(count);
            }
            plan::edge_counts(graph, &plan.adjacency, counted)
        };
        Self { edges, paths: Vec::new() }
    }

    /// Counts the instructions that the function ran itself. A count that is derived for a thread that was cut off can
    /// be below zero.
    pub(crate) fn instructions(&self, program: &Program, body: BodyId) -> u64 {
        let edges = program.function(body).graph.edges.iter_enumerated();
        let entered = edges.map(|(id, edge)| program.size(body, edge.to).saturating_mul(self.edges[id].max(0) as u64));
        entered.fold(0, u64::saturating_add)
    }

    /// Derives the counts from the marks of paths. A path that was written down before a call and then went on is no
    /// path of its own.
    fn of_paths(graph: &Graph, plan: &PathPlan, marks: &[(u32, u64)]) -> Self {
        let mut net: BTreeMap<PathId, i64> = BTreeMap::new();
        let mut add = |id, count: i64| {
            let total = net.entry(plan.counted_as(id)).or_default();
            *total = total.wrapping_add(count);
        };
        for &(slot, count) in marks {
            add(PathId(slot), count as i64);
            if let Some((prefix, _)) = plan.decode(graph, PathId(slot)).prefix {
                add(prefix, (count as i64).wrapping_neg());
            }
        }
        let decode = |(id, count)| CountedPath { id, edges: plan.decode(graph, id).edges, count };
        let counted = net.into_iter().filter(|&(_, count)| count != 0).map(decode);
        let paths: Vec<CountedPath> = counted.filter(|path| !path.edges.is_empty()).collect();
        let mut edges = IdVec::from(vec![0_i64; graph.edges.len()]);
        for path in &paths {
            path.edges.iter().for_each(|&edge| edges[edge] = edges[edge].wrapping_add(path.count));
        }
        Self { edges, paths }
    }
}

impl Execution<'_> {
    /// Derives the counts of each function that ran, with its image and its body.
    pub fn counts(&self) -> Result<Vec<(usize, BodyId, Counts)>, RunError> {
        let mut counts = Vec::new();
        for (image, program) in self.programs.iter().enumerate() {
            let marks = self.marks(image, None)?;
            counts.extend(marks.iter().map(|(&body, marks)| (image, body, Counts::new(program, body, marks))));
        }
        Ok(counts)
    }

    /// Gives the weakest mode among the functions that ran, or among all if none did.
    pub fn mode(&self, counts: &[(usize, BodyId, Counts)]) -> Option<Mode> {
        let ran = counts.iter().map(|&(image, body, _)| self.programs[image].mode(body)).min();
        ran.or_else(|| self.programs.iter().filter_map(|program| program.weakest_mode()).min())
    }

    /// Gives the same as [`Self::mode`] and reads no trace, since no mode is stronger than that of a trace.
    pub(crate) fn mode_without_decoding(&self) -> Result<Option<Mode>, RunError> {
        let mut ran =
            Vec::from_iter((!self.run.sequences.is_empty() && self.has_probes(Mode::Trace)).then_some(Mode::Trace));
        for (image, program) in self.programs.iter().enumerate() {
            ran.extend(self.untraced_marks(image)?.into_keys().map(|body| program.mode(body)));
        }
        Ok(ran.into_iter().min().or_else(|| self.mode(&[])))
    }
}
