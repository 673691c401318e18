//! Reads a trace as calls and returns. The clock is the count of instructions, since a trace has no times.

use rustc_hash::FxHashMap;
use spectrace_model::plan::PathEnd;
use spectrace_model::run::Sequence;
use spectrace_model::{Flow, Graph, Mode, NodeId, PathId, Reference};

use crate::program::SymbolRef;
use crate::{BodyId, Execution, Program, RunError};

/// A function in a run, as its image's index and its body.
pub type Callee = (usize, BodyId);

/// One step of a trace that is read as calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallEvent {
    Enter(Callee),
    /// Instructions of the innermost function.
    Work(u64),
    Leave(Callee),
}

/// What one path adds to those that were written down before it.
struct PathIncrement {
    callee: Callee,
    /// [`Graph::ENTRY`] for a new call.
    from: NodeId,
    to: NodeId,
    instructions: u64,
    returns: bool,
    /// How many traced functions the node `to` is about to call by name.
    calls: usize,
}

/// A call that has not been left.
struct Frame {
    callee: Callee,
    node: NodeId,
    /// Those of its node's calls that have yet to start.
    calls: usize,
    /// The work of its last increment, if that was recorded ahead of a tail call. The frame is left after that call.
    last_work: Option<u64>,
}

#[derive(Default)]
struct CallStack(Vec<Frame>);

impl CallStack {
    fn follow<E>(
        &mut self,
        increment: &PathIncrement,
        visit: &mut impl FnMut(CallEvent) -> Result<(), E>,
    ) -> Result<(), E> {
        let &PathIncrement { callee, from, to, instructions, returns, calls } = increment;
        match self.resumed_by(increment) {
            Some(depth) if returns && self.awaits_tail_call(depth, from) => {
                self.0[depth].last_work = Some(instructions);
                return Ok(());
            }
            Some(depth) => {
                self.leave_while(|stack| stack.len() > depth + 1, visit)?;
                self.0.pop();
            }
            None => {
                if let Some(caller) = self.0.last_mut() {
                    caller.calls = caller.calls.saturating_sub(1);
                }
                visit(CallEvent::Enter(callee))?;
            }
        }
        visit(CallEvent::Work(instructions))?;
        if !returns {
            self.0.push(Frame { callee, node: to, calls, last_work: None });
            return Ok(());
        }
        visit(CallEvent::Leave(callee))?;
        self.leave_while(|stack| stack.last().is_some_and(|top| top.last_work.is_some() && top.calls == 0), visit)
    }

    fn resumed_by(&self, &PathIncrement { callee, from, .. }: &PathIncrement) -> Option<usize> {
        let is_open = |frame: &Frame| frame.callee == callee && frame.last_work.is_none();
        let waiting = || self.0.iter().rposition(|frame| is_open(frame) && frame.node == from);
        (from != Graph::ENTRY).then(|| waiting().or_else(|| self.0.iter().rposition(is_open)))?
    }

    /// Whether the frame's node has a call left to make, itself or through callees that were inlined into it.
    fn awaits_tail_call(&self, depth: usize, from: NodeId) -> bool {
        let is_waiting = self.0[depth + 1..].iter().all(|frame| frame.last_work.is_some());
        self.0[depth].node == from && is_waiting && self.0.last().is_some_and(|top| top.calls > 0)
    }

    fn leave_while<E>(
        &mut self,
        should_leave: impl Fn(&[Frame]) -> bool,
        visit: &mut impl FnMut(CallEvent) -> Result<(), E>,
    ) -> Result<(), E> {
        while should_leave(&self.0)
            && let Some(frame) = self.0.pop()
        {
            frame.last_work.into_iter().try_for_each(|work| visit(CallEvent::Work(work)))?;
            visit(CallEvent::Leave(frame.callee))?;
        }
        Ok(())
    }
}

impl Execution<'_> {
    /// Gives `visit` each call, piece of work and return in a sequence. Every call is left in the end. A throw or a
    /// long jump is taken to land in the innermost call that fits.
    pub fn walk_calls<E: From<RunError>>(
        &self,
        sequence: &Sequence,
        mut visit: impl FnMut(CallEvent) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut decoded = FxHashMap::default();
        let mut stack = CallStack::default();
        self.for_each_event::<E>(sequence, |event| {
            let increments = decoded.entry(event).or_insert_with(Vec::new);
            if increments.is_empty() {
                *increments = self.increments(sequence, event)?;
            }
            increments.iter().try_for_each(|increment| stack.follow(increment, &mut visit))
        })?;
        stack.leave_while(|stack| !stack.is_empty(), &mut visit)
    }

    /// Counts the instructions that each function ran itself. This needs counts, and no trace.
    pub fn instructions(&self) -> Result<Vec<(Callee, u64)>, RunError> {
        let counts = self.counts()?.into_iter();
        Ok(counts
            .map(|(image, body, counts)| ((image, body), counts.instructions(&self.programs[image], body)))
            .collect())
    }

    pub fn name_of(&self, (image, body): Callee) -> &str {
        self.programs[image].name(body)
    }

    fn increments(&self, sequence: &Sequence, event: u32) -> Result<Vec<PathIncrement>, RunError> {
        let (image, offset) = self.split(sequence, event)?;
        let (program, mut increments) = (&self.programs[image], Vec::new());
        program.layout.probes_at(offset, |body, slot| {
            let graph = &program.function(body).graph;
            increments.push(program.plan(body).paths.as_ref().map(|plan| {
                let path = plan.decode(graph, PathId(slot));
                let fresh = path.fresh_edges().iter().map(|&edge| graph.edges[edge]);
                let to = match path.end {
                    PathEnd::Stop(node) | PathEnd::Exit(node) => node,
                    PathEnd::Break(edge) => graph.edges[edge].to,
                };
                PathIncrement {
                    callee: (image, body),
                    from: fresh.clone().next().map_or(to, |edge| edge.from),
                    to,
                    instructions: fresh.map(|edge| program.size(body, edge.to)).sum(),
                    returns: matches!(path.end, PathEnd::Exit(_)),
                    calls: if path.end == PathEnd::Stop(to) { traced_calls(program, body, to) } else { 0 },
                }
            }));
        })?;
        increments.into_iter().collect::<Option<_>>().ok_or(RunError::NoSuchProbe)
    }
}

/// Counts a node's direct calls of traced functions. A node that can be entered again may run only a part of its calls,
/// so it counts as having none.
fn traced_calls(program: &Program, body: BodyId, node: NodeId) -> usize {
    let function = program.function(body);
    let is_traced = |reference: &&Reference| {
        let callee = program.entity_of(SymbolRef { symbol: reference.symbol, ..program.bodies[body] });
        let is_traced = |&body: &BodyId| program.mode(body) == Mode::Trace;
        reference.is_call
            && program.linked(callee).function().is_some()
            && program.entities[callee].bodies.iter().all(is_traced)
    };
    let references = function.nodes[node].references.iter().filter(|_| function.graph.nodes[node] != Flow::Reenters);
    references.filter(is_traced).count()
}
