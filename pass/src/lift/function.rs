//! A function's graph, and the code of its nodes and edges.

use inkwell::llvm_sys::LLVMOpcode::*;
use inkwell::llvm_sys::core::LLVMGetSwitchCaseValue;
use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_model::{Code, Edge, EdgeId, Fingerprint, Fingerprinter, Flow, Function, Graph, IdVec, Label, NodeId};

use super::Lifter;
use super::code_builder::Listing;
use super::flow::Flows;
use super::instructions::{Frame, is_lifetime_marker};
use crate::ir::{Value, llvm};

/// The IR behind a graph.
pub struct Blocks {
    /// The virtual entry has the function itself.
    pub of_node: IdVec<NodeId, Value>,
    /// Which of its terminator's successors each edge is.
    pub successor: IdVec<EdgeId, u32>,
}

impl Lifter {
    pub(super) fn function(&mut self, function: Value, flows: &Flows, has_probes: bool) -> (Function, Blocks) {
        let (graph, blocks) = self.graph(function, flows);
        let listed: IdVec<NodeId, Vec<Value>> = (blocks.of_node.iter())
            .map(|(node, &block)| match node {
                Graph::ENTRY => Vec::new(),
                _ => block.instructions().filter(|&at| self.is_listed(at)).collect(),
            })
            .collect();
        let mut frame = Frame {
            places: listed
                .iter()
                .flat_map(|(node, all)| all.iter().zip(0..).map(move |(&at, place)| (at, (node, place))))
                .collect(),
            exports: IdVec::filled(graph.nodes.len(), false),
            variables: FxHashMap::default(),
            here: None,
            has_probes,
            is_registration: self.registrations.is_part(function),
        };

        let mut nodes: IdVec<NodeId, Code> = IdVec::default();
        for (node, instructions) in listed.iter() {
            let mut listing = Listing::default();
            frame.here = Some(node);
            if node == Graph::ENTRY {
                listing.move_to(self.files.position(function));
                self.signature(&mut listing, &mut frame, function);
            }
            instructions.iter().for_each(|&instruction| self.instruction(&mut listing, &mut frame, instruction));
            nodes.push(listing.finish());
        }
        frame.here = None;
        let moves = self.moves(&mut frame, &graph, &blocks);
        nodes.ids().for_each(|node| nodes[node].exports = frame.exports[node]);

        let local_count = (graph.nodes.len() + frame.variables.len()) as u32;
        let listed: IdVec<NodeId, Vec<Value>> = listed
            .values()
            .iter()
            .map(|all| all.iter().copied().filter(|&at| !is_lifetime_marker(at)).collect())
            .collect();
        let accesses = if self.lists_accesses { super::accesses::list(&listed, &frame) } else { Vec::new() };
        let is_unreachable = |&node: &NodeId| matches!(listed[node][..], [only] if only.opcode() == LLVMUnreachable);
        let unreachable = listed.ids().filter(is_unreachable).collect();
        let (probes, slots, observed) = Default::default();
        (Function { graph, nodes, moves, local_count, probes, slots, accesses, observed, unreachable }, blocks)
    }

    fn moves(&mut self, frame: &mut Frame, graph: &Graph, blocks: &Blocks) -> Vec<(EdgeId, Code)> {
        let mut operands: FxHashMap<(Value, Value), Vec<Value>> = FxHashMap::default();
        for &target in &blocks.of_node.values()[1..] {
            for phi in target.instructions().take_while(|at| at.opcode() == LLVMPHI) {
                // A block that has several edges to the target is listed once for each, with the same value.
                for (source, value) in phi.incoming().collect::<FxHashMap<_, _>>() {
                    operands.entry((source, target)).or_default().push(value);
                }
            }
        }
        let list = |(id, edge): (EdgeId, &Edge)| {
            let values = operands.get(&(blocks.of_node[edge.from], blocks.of_node[edge.to]))?;
            let mut listing = Listing::default();
            values.iter().for_each(|&value| self.operand(&mut listing, frame, value));
            Some((id, listing.finish()))
        };
        graph.edges.iter().filter_map(list).collect()
    }

    /// Leaves out the blocks that nothing leads to.
    fn graph(&mut self, function: Value, flows: &Flows) -> (Graph, Blocks) {
        let mut reachable = FxHashSet::default();
        let mut pending: Vec<Value> = function.blocks().take(1).collect();
        while let Some(block) = pending.pop() {
            if reachable.insert(block) {
                pending.extend(block.terminator().successors());
            }
        }
        let in_order = function.blocks().filter(|block| reachable.contains(block));
        let mut blocks =
            Blocks { of_node: [function].into_iter().chain(in_order).collect(), successor: vec![0].into() };
        let nodes: FxHashMap<Value, NodeId> = blocks.of_node.iter().map(|(node, &block)| (block, node)).collect();

        let mut graph = Graph::default();
        graph.nodes.push(Flow::Passes);
        graph.edges.push(Edge { from: Graph::ENTRY, to: NodeId(1), label: Label::Entry });
        for (from, &block) in blocks.of_node.iter().skip(1) {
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

    fn label(&mut self, terminator: Value, index: u32, target: Value) -> Label {
        match (terminator.opcode(), index) {
            (LLVMBr, 0) if terminator.successors().count() == 1 => Label::Jump,
            (LLVMBr, 0) => Label::True,
            (LLVMBr, _) => Label::False,
            (LLVMSwitch | LLVMCallBr, 0) => Label::Default,
            (LLVMSwitch, _) => {
                let value = Value(llvm!(LLVMGetSwitchCaseValue(terminator.0, index)));
                // IR has no signs. C widens every switch to an `int`, and Rust's narrow ones are mostly on bytes.
                let widen = |number: u64| if value.ty().bits() == Some(32) { number as i32 as u64 } else { number };
                Label::Case(value.integer().map_or_else(|| Fingerprint::of(value.printed()).0, widen))
            }
            (LLVMInvoke, 0) => Label::Return,
            (LLVMInvoke, _) => Label::Unwind,
            (LLVMIndirectBr, _) => Label::Target(self.jump_target(terminator.function(), target)),
            _ => Label::Target(index - u32::from(index > 0)),
        }
    }
}

/// The whole function as one piece, for one that gets no probes.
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
    for edge in function.graph.edges.values() {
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
