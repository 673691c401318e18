//! The operational abstraction of some tests: their preconditions and postconditions.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::claims::{Claim, Grammar, Property, claims};
use super::state::{EQUAL, PointState};
use super::{FunctionCatalog, FunctionId, SampleSummary};

/// All that some tests' samples say of each function. It is cheap to copy.
#[derive(Clone, Default)]
pub struct OperationalAbstraction {
    functions: BTreeMap<FunctionId, Rc<States>>,
}

#[derive(Clone)]
struct States {
    entry: Rc<PointState>,
    all_exits: Rc<PointState>,
    exits: BTreeMap<u32, Rc<PointState>>,
}

/// A claim that held on every sample at one point of a function.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Invariant {
    pub point: ProgramPoint,
    pub(super) claim: Claim,
}

/// Where in a function an invariant holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ProgramPoint {
    Entry,
    AllExits,
    /// With a claim that holds at this exit and at no other, if there is one.
    Exit(u32, Option<Claim>),
}

impl OperationalAbstraction {
    /// Adds one test's samples, and says whether more than the counts changed.
    pub fn add(&mut self, catalog: &FunctionCatalog, summary: &SampleSummary) -> bool {
        let mut has_changed = false;
        for ((function, exit), witnesses) in &summary.points {
            let empty = |is_exit: bool| {
                Rc::new(PointState::new(&catalog.functions[*function].layouts[usize::from(is_exit)].columns))
            };
            let new_states = || Rc::new(States { entry: empty(false), all_exits: empty(true), exits: BTreeMap::new() });
            let states = Rc::make_mut(self.functions.entry(*function).or_insert_with(new_states));
            let mut merge = |state: &mut Rc<PointState>| has_changed |= Rc::make_mut(state).merge(witnesses);
            match exit {
                None => merge(&mut states.entry),
                Some(exit) => [&mut states.all_exits, states.exits.entry(*exit).or_insert_with(|| empty(true))]
                    .into_iter()
                    .for_each(merge),
            }
        }
        has_changed
    }

    pub fn functions(&self) -> impl Iterator<Item = FunctionId> {
        self.functions.keys().copied()
    }

    /// Counts the samples that were taken at a point.
    pub fn samples(&self, function: FunctionId, point: &ProgramPoint) -> u64 {
        let states = &self.functions[&function];
        match point {
            ProgramPoint::Entry => states.entry.samples,
            ProgramPoint::AllExits => states.all_exits.samples,
            ProgramPoint::Exit(exit, _) => states.exits[exit].samples,
        }
    }

    /// Infers a function's invariants, in order.
    pub fn invariants(&self, catalog: &FunctionCatalog, function: FunctionId, grammar: &Grammar) -> Vec<Invariant> {
        let Some(States { entry, all_exits, exits }) = self.functions.get(&function).map(|states| &**states) else {
            return Vec::new();
        };
        let [at_entry, columns] = catalog.functions[function].layouts.each_ref().map(|layout| &layout.columns);
        let is_of_entry = |claim: &Claim| claim.columns().iter().all(|&column| columns[column].is_at_entry);
        let mut invariants: Vec<Invariant> = claims(entry, at_entry, grammar)
            .into_iter()
            .map(|claim| Invariant { point: ProgramPoint::Entry, claim })
            .collect();
        let common = claims(all_exits, columns, grammar);
        let postconditions = common.iter().filter(|claim| !is_of_entry(claim));
        invariants
            .extend(postconditions.map(|claim| Invariant { point: ProgramPoint::AllExits, claim: claim.clone() }));

        let is_copy = |column: usize| {
            common.iter().any(|claim| matches!(claim, Claim::Order([_, copy], EQUAL) if *copy == column))
        };
        for (&exit, state) in exits.iter().filter(|_| exits.len() > 1 && grammar.has(Property::Implication)) {
            let mut own = claims(state, columns, grammar);
            own.retain(|claim| !common.contains(claim) && !claim.columns().into_iter().any(is_copy));
            let is_exclusive = |claim: &&Claim| {
                exits.iter().all(|(&other, state)| other == exit || claim.never_holds_in(state, columns))
            };
            let condition = own.iter().filter(is_exclusive).min_by_key(|claim| !is_of_entry(claim)).cloned();
            // A set of values says all that can be said of its column alone.
            own.retain(|claim| match &condition {
                Some(set @ Claim::OneOf(..)) => claim.columns() != set.columns(),
                _ => Some(claim) != condition.as_ref(),
            });
            invariants.extend(
                own.into_iter().map(|claim| Invariant { point: ProgramPoint::Exit(exit, condition.clone()), claim }),
            );
        }
        invariants
    }
}
