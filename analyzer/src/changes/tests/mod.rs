//! Checks the comparison against its plain definition: run both versions on every input, and see where they diverge.

mod sketch;

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spectrace_model::{Body, Code, Fingerprint, Label, Reference, StackFrame};

use super::Comparison;
use crate::BodyId;
use sketch::{CHOICES, Global, Operand, Sketch, defined, edited, linked, sketches};

/// An edge of the old version: the index of its source, which the entry lacks, and its label.
type EdgeKey = (Option<usize>, Label);

/// One node of a run, in words that no renumbering changes.
#[derive(Debug, PartialEq)]
struct Step {
    shape: Fingerprint,
    phi: Option<u64>,
    operands: Vec<Seen>,
}

#[derive(Debug, PartialEq)]
enum Seen {
    /// By the order of first use.
    Variable(usize),
    /// By the step that last computed it.
    Value(Option<usize>),
    Global(usize, BTreeSet<(usize, Global)>),
}

/// Gives each step with the edge that led to it, and its node.
fn run(sketch: &Sketch, input: &[usize]) -> Vec<(EdgeKey, usize, Step)> {
    let (mut steps, mut variables) = (Vec::<(EdgeKey, usize, Step)>::new(), Vec::new());
    let (mut next, mut input) = (Some(((None, Label::Entry), 0, None)), input.iter());
    while let Some((edge, index, phi)) = next {
        let node = &sketch.nodes[index];
        let see = |operand: &Operand| match *operand {
            Operand::Variable(variable) => {
                variables.push(variable);
                Seen::Variable(variables.iter().position(|&used| used == variable).unwrap())
            }
            Operand::ValueOf(source) => Seen::Value(steps.iter().rposition(|step| step.1 == source)),
            Operand::Global(global) => Seen::Global(global, sketch.reachable(global)),
        };
        let operands = node.operands.iter().map(see).collect();
        steps.push((edge, index, Step { shape: node.shape(), phi: phi.filter(|_| node.has_phi), operands }));
        let chosen = input.next().and_then(|&choice| node.successor_for(choice));
        next = chosen.map(|(label, (target, phi))| ((Some(index), label), target, Some(phi)));
    }
    steps
}

fn compared(old: &Sketch, new: &Sketch) -> Comparison {
    let name = |index| format!("global_{}", char::from(b'a' + index as u8));
    Comparison::new(old.program(name), new.program(name))
}

fn dangerous(comparison: &Comparison) -> BTreeSet<EdgeKey> {
    let graph = &comparison.old.function(BodyId(0)).graph;
    let edges = comparison.dangerous.values().flatten().map(|&(edge, _)| graph.edges[edge]);
    edges.map(|edge| (usize::from(edge.from).checked_sub(1), edge.label)).collect()
}

/// The edges at which some run first differs. An input is extended until the two runs stand where they stood before.
fn first_differences(old: &Sketch, new: &Sketch) -> BTreeSet<EdgeKey> {
    let (mut found, mut inputs) = (BTreeSet::new(), vec![Vec::new()]);
    while let Some(input) = inputs.pop() {
        let (before, after) = (run(old, &input), run(new, &input));
        let places: BTreeSet<_> = before.iter().zip(&after).map(|(one, other)| (one.1, other.1)).collect();
        match before.iter().zip(&after).find(|(one, other)| one.2 != other.2) {
            Some((step, _)) => _ = found.insert(step.0),
            None if places.len() > input.len() => {
                inputs.extend((0..=CHOICES).map(|choice| [&input[..], &[choice]].concat()))
            }
            None => {}
        }
    }
    found
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_run_that_differs_has_taken_a_dangerous_edge((old, new) in edited(true), inputs in vec(vec(0..=CHOICES, 12), 20)) {
        let dangerous = dangerous(&compared(&old, &new));
        for input in inputs {
            for ((edge, _, before), (.., after)) in run(&old, &input).into_iter().zip(run(&new, &input)) {
                if dangerous.contains(&edge) {
                    break;
                }
                prop_assert_eq!(before, after);
            }
        }
    }

    #[test]
    fn without_locals_the_dangerous_edges_are_just_those_where_a_run_first_differs((old, new) in edited(false)) {
        prop_assert_eq!(dangerous(&compared(&old, &new)), first_differences(&old, &new));
    }

    #[test]
    fn new_numbers_for_nodes_variables_and_names_are_no_change(old in sketches(true), shift in 0..4_usize) {
        // The first node stays, since the function starts there.
        let moved = |node: usize| if node == 0 { 0 } else { 1 + (node + shift) % (old.nodes.len() - 1) };
        let mut new = old.clone();
        for (index, mut node) in old.nodes.iter().cloned().enumerate() {
            node.successors.iter_mut().for_each(|successor| successor.0 = moved(successor.0));
            for operand in &mut node.operands {
                match operand {
                    Operand::Variable(variable) => *variable = (*variable + shift) % 3,
                    Operand::ValueOf(source) => *source = moved(*source),
                    Operand::Global(_) => {}
                }
            }
            new.nodes[moved(index)] = node;
        }
        let numbered = |first: usize| move |index| format!("counter.{}", first + index);
        prop_assert_eq!(dangerous(&Comparison::new(old.program(numbered(0)), new.program(numbered(10)))), BTreeSet::new());
    }

    #[test]
    fn definitions_and_edges_are_matched_one_to_one((old, new) in edited(true), shift in 0..6_usize) {
        let comparison = Comparison::new(old.program(|index| format!("n.{index}")), new.program(|index| format!("n.{}", index + shift)));
        for (entity, successor) in comparison.successors.iter_enumerated() {
            prop_assert_eq!(comparison.predecessors[successor.expect("each has a namesake")], Some(entity));
        }
        let alignment = comparison.alignment(BodyId(0)).unwrap();
        let old_to_new: BTreeSet<_> = alignment.old_to_new.iter_enumerated().filter_map(|(one, other)| Some((one, (*other)?))).collect();
        prop_assert_eq!(old_to_new, alignment.new_to_old.iter_enumerated().filter_map(|(other, one)| Some(((*one)?, other))).collect());
    }

    #[test]
    fn the_use_of_the_stack_follows_the_calls(functions in vec((0..100_u64, vec(0..6_usize, 0..3)), 6)) {
        let symbols = functions.iter().enumerate().map(|(index, (_, callees))| {
            let references = callees.iter().map(|&callee| Reference { symbol: callee.into(), is_call: true }).collect();
            defined(format!("f{index}"), Body::Unprobed(Code { references, ..Code::default() }))
        });
        let frames = functions.iter().enumerate().map(|(index, &(bytes, _))| StackFrame { function: index.into(), bytes, calls_indirectly: false, pins: 0 });
        for (entity, found) in linked(symbols.collect(), frames.collect()).stack_uses().iter_enumerated() {
            let mut below = BTreeSet::from_iter(functions[usize::from(entity)].1.iter().copied());
            for _ in 0..functions.len() {
                below.extend(below.clone().into_iter().flat_map(|callee| &functions[callee].1));
            }
            let largest = below.iter().map(|&callee| functions[callee].0).max().unwrap_or(0);
            prop_assert_eq!((found.largest_below, found.is_recursive), (largest, below.contains(&entity.into())));
        }
    }
}
