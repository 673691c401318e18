//! Small random programs, in a form that a test can both run by hand and turn into a model.

use std::collections::BTreeSet;
use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use spectrace_model::image::{Image, LinkedModule};
use spectrace_model::run::Digest;
use spectrace_model::*;

use crate::Program;

const NODES: usize = 5;
const GLOBALS: usize = 4;
const VARIABLES: usize = 3;
/// What a run can choose at a branch or a switch.
pub const CHOICES: usize = 3;

/// One function, which starts at its first node, and the globals that it refers to.
#[derive(Clone, Debug)]
pub struct Sketch {
    pub nodes: Vec<Node>,
    pub globals: Vec<Global>,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub operation: u64,
    pub exit: Exit,
    pub has_phi: bool,
    pub operands: Vec<Operand>,
    /// For each choice and then the default: the target, and the value that its `phi` gets.
    pub successors: Vec<(usize, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Return,
    Jump,
    Branch,
    /// Which choices have a `case`.
    Switch([bool; CHOICES]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Variable(usize),
    ValueOf(usize),
    Global(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Global {
    pub content: u64,
    pub pointers: Vec<usize>,
}

fn nodes(has_locals: bool) -> impl Strategy<Value = Node> {
    let exit = prop_oneof![1 => Just(Exit::Return), 2 => Just(Exit::Jump), 3 => Just(Exit::Branch), 3 => any::<[bool; CHOICES]>().prop_map(Exit::Switch)];
    let operand = (0..if has_locals { 4 } else { 1 }, any::<Index>()).prop_map(|(kind, index)| match kind {
        0 => Operand::Global(index.index(GLOBALS)),
        1 => Operand::ValueOf(index.index(NODES)),
        _ => Operand::Variable(index.index(VARIABLES)),
    });
    (0..2_u64, exit, any::<bool>(), vec(operand, 0..3), vec((0..NODES, 0..2_u64), CHOICES + 1)).prop_map(
        |(operation, exit, has_phi, operands, successors)| Node { operation, exit, has_phi, operands, successors },
    )
}

fn globals() -> impl Strategy<Value = Global> {
    (0..2_u64, vec(0..GLOBALS, 0..3)).prop_map(|(content, pointers)| Global { content, pointers })
}

pub fn sketches(has_locals: bool) -> impl Strategy<Value = Sketch> {
    (vec(nodes(has_locals), NODES), vec(globals(), GLOBALS)).prop_map(|(nodes, globals)| Sketch { nodes, globals })
}

/// A program, and the same after a few small edits.
pub fn edited(has_locals: bool) -> impl Strategy<Value = (Sketch, Sketch)> {
    let edits = vec((0..7, any::<Index>(), any::<Index>(), nodes(has_locals), globals()), 1..4);
    (sketches(has_locals), edits).prop_map(|(old, edits)| {
        let mut new = old.clone();
        for (kind, place, part, other, global) in edits {
            let copy = part.get(&new.nodes).clone();
            let node = place.get_mut(&mut new.nodes);
            match kind {
                0 => node.operation = other.operation,
                1 => node.exit = other.exit,
                2 => *part.get_mut(&mut node.successors) = other.successors[0],
                3 => node.operands = other.operands,
                4 => node.operands.iter_mut().zip(other.operands).for_each(|(own, other)| *own = other),
                5 => *node = copy,
                _ => *place.get_mut(&mut new.globals) = global,
            }
        }
        (old, new)
    })
}

impl Node {
    /// The label and the successor that a choice leads to.
    pub fn successor_for(&self, choice: usize) -> Option<(Label, (usize, u64))> {
        let (label, successor) = match self.exit {
            Exit::Return => return None,
            Exit::Jump => (Label::Jump, 0),
            Exit::Branch if choice == 0 => (Label::True, 0),
            Exit::Branch => (Label::False, 1),
            Exit::Switch(cases) if cases.get(choice) == Some(&true) => (Label::Case(choice as u64), choice),
            Exit::Switch(_) => (Label::Default, CHOICES),
        };
        Some((label, self.successors[successor]))
    }

    /// As in real code, a switch's cases are no part of it.
    pub fn shape(&self) -> Fingerprint {
        use std::mem::discriminant;
        let operands: Vec<_> = self.operands.iter().map(discriminant).collect();
        Fingerprint::of(format!("{:?}", (self.operation, discriminant(&self.exit), self.has_phi, operands)))
    }
}

impl Sketch {
    /// The global, and all that it leads to.
    pub fn reachable(&self, global: usize) -> BTreeSet<(usize, Global)> {
        let mut found = BTreeSet::from([global]);
        for _ in 0..GLOBALS {
            found.extend(found.clone().into_iter().flat_map(|global| &self.globals[global].pointers));
        }
        found.into_iter().map(|global| (global, self.globals[global].clone())).collect()
    }

    /// The graph's node 0 is the entry, so each node's id is one more than its index.
    fn function(&self) -> Function {
        let id = |node: usize| NodeId::from(node + 1);
        let mut graph = Graph { nodes: IdVec::from(vec![Flow::Passes; NODES + 1]), edges: IdVec::default() };
        graph.edges.push(Edge { from: Graph::ENTRY, to: id(0), label: Label::Entry });
        let (mut nodes, mut moves) = (IdVec::from(vec![Code::default(); 1]), Vec::new());
        for (index, node) in self.nodes.iter().enumerate() {
            for (label, (target, value)) in
                BTreeSet::from_iter((0..=CHOICES).filter_map(|choice| node.successor_for(choice)))
            {
                let edge = graph.edges.push_and_get_key(Edge { from: id(index), to: id(target), label });
                let code = Code { shape: Fingerprint(value), ..Code::default() };
                moves.extend(self.nodes[target].has_phi.then_some((edge, code)));
            }
            let exports = self.nodes.iter().any(|user| user.operands.contains(&Operand::ValueOf(index)));
            let mut code = Code { shape: node.shape(), exports, ..Code::default() };
            for &operand in &node.operands {
                match operand {
                    Operand::Variable(variable) => code.locals.push((NODES + 1 + variable).into()),
                    Operand::ValueOf(source) => code.locals.push(LocalId(id(source).0)),
                    Operand::Global(global) => {
                        code.references.push(Reference { symbol: global.into(), is_call: false })
                    }
                }
            }
            nodes.push(code);
        }
        let (probes, slots, accesses, observed, unreachable) = Default::default();
        let local_count = (NODES + 1 + VARIABLES) as u32;
        Function { graph, nodes, moves, local_count, probes, slots, accesses, observed, unreachable }
    }

    /// Links the program, with its globals named by `name`.
    pub fn program(&self, name: impl Fn(usize) -> String) -> Arc<Program> {
        let data = self.globals.iter().enumerate().map(|(index, Global { content, pointers })| {
            let references =
                pointers.iter().map(|&global| Reference { symbol: global.into(), is_call: false }).collect();
            defined(name(index), Code { shape: Fingerprint(*content), references, ..Code::default() }.into())
        });
        linked(data.chain([defined("f".into(), Body::Probed(self.function()))]).collect(), Vec::new())
    }
}

pub fn defined(name: String, body: Body) -> Symbol {
    let definition = Some(Definition { position: Position::default(), role: SymbolRole::Ordinary, body });
    Symbol { name, linkage: Linkage::Local, definition }
}

pub fn linked(symbols: IdVec<SymbolId, Symbol>, frames: Vec<StackFrame>) -> Arc<Program> {
    let image =
        Image { modules: vec![LinkedModule { digest: Digest::default(), slots_offset: 0 }], ..Image::default() };
    Arc::new(Program::link(image, vec![Arc::new(Module { symbols, frames, ..Module::default() })]))
}
