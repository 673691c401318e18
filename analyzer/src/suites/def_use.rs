//! Reads off a trace which definitions of local variables reached which uses.

use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_model::{EdgeId, Graph, LocalAccess, LocalId, NodeId};

use crate::{BodyId, Execution, RunError, TraceStep};

/// A definition of a local variable, and a node whose use it reached.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DefUsePair {
    pub variable: LocalId,
    pub definition: NodeId,
    pub node: NodeId,
    /// A use in a node that decides counts once for each outcome (Rapps and Weyuker, 1985).
    pub outcome: Option<EdgeId>,
}

#[derive(Default)]
struct Call {
    node: NodeId,
    definitions: FxHashMap<LocalId, NodeId>,
    /// What the present node has used.
    uses: Vec<DefUsePair>,
}

/// Finds the pairs that a run covered, each with its image and body.
pub fn pairs(execution: &Execution) -> Result<FxHashSet<(usize, BodyId, DefUsePair)>, RunError> {
    let mut pairs = FxHashSet::default();
    for sequence in &execution.run.sequences {
        let mut stacks: FxHashMap<(usize, BodyId), Vec<Call>> = FxHashMap::default();
        for step in execution.steps(sequence) {
            let TraceStep { image, body, edge: id } = step?;
            let (program, stack) = (&execution.programs[image], stacks.entry((image, body)).or_default());
            let (function, adjacency) = (program.function(body), &program.plan(body).adjacency);
            let edge = function.graph.edges[id];
            // Calls that an exception or a jump has ended are still on top.
            while id != Graph::ENTRY_EDGE && stack.pop_if(|call| call.node != edge.from).is_some() {}
            let mut call = stack.pop_if(|_| id != Graph::ENTRY_EDGE).unwrap_or_default();
            // A node's own values stand for the variables that it sets and then decides by.
            let own =
                DefUsePair { variable: LocalId(edge.from.0), definition: edge.from, node: edge.from, outcome: None };
            let decided = call.uses.drain(..).chain([own]).filter(|_| edge.label.is_branch());
            pairs.extend(decided.map(|pair| (image, body, DefUsePair { outcome: Some(id), ..pair })));

            call.node = edge.to;
            let start = function.accesses.partition_point(|access| access.node < edge.to);
            for &LocalAccess { node, is_definition, variable } in
                function.accesses[start..].iter().take_while(|access| access.node == edge.to)
            {
                match (is_definition, call.definitions.get(&variable)) {
                    (true, _) => _ = call.definitions.insert(variable, node),
                    (false, Some(&definition)) => {
                        call.uses.push(DefUsePair { variable, definition, node, outcome: None })
                    }
                    (false, None) => {}
                }
            }
            if adjacency.outgoing[edge.to].len() < 2 {
                pairs.extend(call.uses.drain(..).map(|pair| (image, body, pair)));
            }
            stack.extend((!adjacency.is_exit(edge.to)).then_some(call));
        }
    }
    Ok(pairs)
}
