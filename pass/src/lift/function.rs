//! Lifts a function's graph, and the code of its nodes and edges.

use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_model::{Code, Edge, EdgeId, Fingerprint, Fingerprinter, Flow, Function, Graph, IdVec, Label, NodeId};

use super::code_builder::CodeBuilder;
use super::flow::FlowAnalysis;
use super::instructions::{FunctionContext, is_lifetime_marker};
use super::lifter::Lifter;
use crate::ir::{Opcode, Value};

/// Maps a function's graph back to its IR.
pub struct BlockMap<'m> {
    /// The block of each node. The virtual entry has the function itself.
    pub of_node: IdVec<NodeId, Value<'m>>,
    /// Which of its terminator's successors each edge is.
    pub successor: IdVec<EdgeId, u32>,
}

impl<'m> Lifter<'m> {
    /// Lifts a function's graph and code.
    pub(super) fn function(
        &mut self,
        function: Value<'m>,
        flows: &FlowAnalysis<'m>,
        has_probes: bool,
    ) -> (Function, BlockMap<'m>) {
        let (graph, blocks) = self.graph(function, flows);
        let listed: IdVec<NodeId, Vec<Value>> = (blocks.of_node.iter_enumerated())
            .map(|(node, &block)| match node {
                Graph::ENTRY => Vec::new(),
                _ => block.instructions().filter(|&at| self.is_listed(at)).collect(),
            })
            .collect();
        let mut context = FunctionContext {
            indices: listed
                .iter_enumerated()
                .flat_map(|(node, all)| all.iter().zip(0..).map(move |(&at, index)| (at, (node, index))))
                .collect(),
            exports: IdVec::from(vec![false; graph.nodes.len()]),
            variables: FxHashMap::default(),
            current_node: None,
            has_probes,
            is_registration: self.registrations.is_registrar(function),
        };

        let mut nodes: IdVec<NodeId, Code> = IdVec::default();
        for (node, instructions) in listed.iter_enumerated() {
            let mut code = CodeBuilder::default();
            context.current_node = Some(node);
            if node == Graph::ENTRY {
                code.move_to(self.files.position(function));
                self.signature(&mut code, &mut context, function);
            }
            instructions.iter().for_each(|&instruction| self.instruction(&mut code, &mut context, instruction));
            nodes.push(code.finish());
        }
        context.current_node = None;
        let moves = self.moves(&mut context, &graph, &blocks);
        nodes.keys().for_each(|node| nodes[node].exports = context.exports[node]);

        let local_count = (graph.nodes.len() + context.variables.len()) as u32;
        let listed: IdVec<NodeId, Vec<Value>> =
            listed.iter().map(|all| all.iter().copied().filter(|&at| !is_lifetime_marker(at)).collect()).collect();
        let accesses = if self.lists_accesses { super::accesses::list(&listed, &context) } else { Vec::new() };
        let is_unreachable =
            |&node: &NodeId| matches!(listed[node][..], [only] if only.opcode() == Opcode::Unreachable);
        let unreachable = listed.keys().filter(is_unreachable).collect();
        let (probes, slots, observed) = Default::default();
        (Function { graph, nodes, moves, local_count, probes, slots, accesses, observed, unreachable }, blocks)
    }

    /// Lists what each edge passes to the `phi`s of its target.
    fn moves(
        &mut self,
        context: &mut FunctionContext<'m>,
        graph: &Graph,
        blocks: &BlockMap<'m>,
    ) -> Vec<(EdgeId, Code)> {
        let mut operands: FxHashMap<(Value, Value), Vec<Value>> = FxHashMap::default();
        for &target in &blocks.of_node.raw[1..] {
            for phi in target.instructions().take_while(|at| at.opcode() == Opcode::Phi) {
                // A block that has several edges to the target is listed once for each, with the same value.
                for (source, value) in phi.incoming().collect::<FxHashMap<_, _>>() {
                    operands.entry((source, target)).or_default().push(value);
                }
            }
        }
        let list = |(id, edge): (EdgeId, &Edge)| {
            let values = operands.get(&(blocks.of_node[edge.from], blocks.of_node[edge.to]))?;
            let mut code = CodeBuilder::default();
            values.iter().for_each(|&value| self.operand(&mut code, context, value));
            Some((id, code.finish()))
        };
        graph.edges.iter_enumerated().filter_map(list).collect()
    }

    /// Builds the control-flow graph, without the blocks that nothing leads to.
    fn graph(&mut self, function: Value<'m>, flows: &FlowAnalysis<'m>) -> (Graph, BlockMap<'m>) {
        let mut reachable = FxHashSet::default();
        let mut pending: Vec<Value> = function.blocks().take(1).collect();
        while let Some(block) = pending.pop() {
            if reachable.insert(block) {
                pending.extend(block.terminator().successors());
            }
        }
        let in_order = function.blocks().filter(|block| reachable.contains(block));
        let mut blocks =
            BlockMap { of_node: [function].into_iter().chain(in_order).collect(), successor: vec![0].into() };
        let nodes: FxHashMap<Value, NodeId> =
            blocks.of_node.iter_enumerated().map(|(node, &block)| (block, node)).collect();

        let mut graph = Graph::default();
        graph.nodes.push(Flow::Passes);
        graph.edges.push(Edge { from: Graph::ENTRY, to: NodeId(1), label: Label::Entry });
        for (from, &block) in blocks.of_node.iter_enumerated().skip(1) {
            graph.nodes.push(flows.of_block(function, block));
            let terminator = block.terminator();
            let mut labels = FxHashSet::default();
            for (target, index) in terminator.successors().zip(0..) {
                let label = self.label(terminator, index, target);
                if labels.insert(label) {
                    graph.edges.push(Edge { from, to: nodes[&target], label });
                    blocks.successor.push(index);
                }
            }
        }
        (graph, blocks)
    }

    fn label(&mut self, terminator: Value<'m>, index: u32, target: Value<'m>) -> Label {
        match (terminator.opcode(), index) {
            (Opcode::Br, 0) if terminator.successors().count() == 1 => Label::Jump,
            (Opcode::Br, 0) => Label::True,
            (Opcode::Br, _) => Label::False,
            (Opcode::Switch | Opcode::CallBr, 0) => Label::Default,
            (Opcode::Switch, _) => {
                let value = terminator.case_value(index).expect("only the default has none");
                // IR has no signs. C widens every switch to an `int`, and Rust's narrow ones are mostly on bytes.
                let widen = |number: u64| if value.ty().bits() == Some(32) { number as i32 as u64 } else { number };
                Label::Case(value.integer().map_or_else(|| Fingerprint::of(value.to_text()).0, widen))
            }
            (Opcode::Invoke, 0) => Label::Return,
            (Opcode::Invoke, _) => Label::Unwind,
            (Opcode::IndirectBr, _) => Label::Target(self.jump_target(terminator.function(), target)),
            _ => Label::Target(index - u32::from(index > 0)),
        }
    }
}

/// Hashes a whole function as one piece, for one that gets no probes.
pub fn fold(function: &Function) -> Code {
    let mut shape = Fingerprinter::default();
    for code in function.codes() {
        shape.part(code.shape);
        for local in &code.locals {
            shape.number(local.0.into());
        }
    }
    for (edge, _) in &function.moves {
        shape.number(edge.0.into());
    }
    for edge in &function.graph.edges {
        let case = match edge.label {
            Label::Case(value) => value,
            Label::Target(index) => index.into(),
            _ => 0,
        };
        shape.number(edge.from.0.into()).number(edge.to.0.into()).number(case);
    }
    let references = function.codes().flat_map(|code| &code.references).copied().collect();
    Code { shape: shape.finish(), references, ..Code::default() }
}
