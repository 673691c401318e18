//! Decides which definition of the new version each one of the old has become.
//!
//! Any one-to-one matching is safe, because matched bodies are then compared in full. A good one keeps a renumbered
//! closure, a renamed file or a new crate hash from looking like a change.

use std::collections::VecDeque;
use std::hash::Hash;

use rustc_hash::FxHashMap;
use spectrace_model::{Body, Fingerprint, IdVec, OpaqueBody, names};

use crate::Program;
use crate::program::{EntityId, TransitiveHashes};

/// Two versions of a program, with their definitions matched and their references hashed.
#[derive(Clone, Copy)]
pub struct MatchedPrograms<'a> {
    pub old: &'a Program,
    pub new: &'a Program,
    pub old_hashes: &'a TransitiveHashes,
    pub new_hashes: &'a TransitiveHashes,
    /// The new entity that each old one has become, and the reverse.
    pub successors: &'a IdVec<EntityId, Option<EntityId>>,
    pub predecessors: &'a IdVec<EntityId, Option<EntityId>>,
}

/// Finds the new entity that each old one has become.
pub fn successors(old: &Program, new: &Program) -> IdVec<EntityId, Option<EntityId>> {
    let mut matcher = Matcher {
        old: (old, candidates(old)),
        new: (new, candidates(new)),
        successors: IdVec::from(vec![None; old.entities.len()]),
    };
    let key = |program: &Program, entity: EntityId| program.entities[entity].key;
    matcher.pair_by(|program, entity| (key(program, entity), shape(program, entity)));
    matcher.pair_by(|program, entity| (family(program, entity), shape(program, entity)));
    matcher.pair_by(key);
    matcher.pair_by(|program, entity| (family(program, entity), names::readable(&program.linked(entity).name)));
    matcher.pair_by(family);
    matcher.successors
}

/// Both programs, each with its entities that are still unmatched.
struct Matcher<'a> {
    old: (&'a Program, Vec<EntityId>),
    new: (&'a Program, Vec<EntityId>),
    successors: IdVec<EntityId, Option<EntityId>>,
}

impl Matcher<'_> {
    /// Pairs the entities that have equal traits, in order.
    fn pair_by<Trait: Eq + Hash>(&mut self, trait_of: impl Fn(&Program, EntityId) -> Trait) {
        if self.old.1.is_empty() {
            return;
        }
        let mut waiting: FxHashMap<Trait, VecDeque<EntityId>> = FxHashMap::default();
        for entity in self.new.1.drain(..) {
            waiting.entry(trait_of(self.new.0, entity)).or_default().push_back(entity);
        }
        self.old.1.retain(|&entity| {
            self.successors[entity] = waiting.get_mut(&trait_of(self.old.0, entity)).and_then(VecDeque::pop_front);
            self.successors[entity].is_none()
        });
        self.new.1.extend(waiting.into_values().flatten());
        self.new.1.sort_unstable();
    }
}

fn candidates(program: &Program) -> Vec<EntityId> {
    let is_named = |&entity: &EntityId| program.definition(entity).is_some() && !program.linked(entity).name.is_empty();
    program.entities.keys().filter(is_named).collect()
}

fn shape(program: &Program, entity: EntityId) -> Fingerprint {
    match program.definition(entity).map(|definition| &definition.body) {
        Some(Body::Probed(function)) => Fingerprint::of_all(function.codes().map(|code| code.shape)),
        Some(Body::Unprobed(code) | Body::Data(OpaqueBody { code, .. })) => code.shape,
        None => Fingerprint::default(),
    }
}

/// The name without the numbers that the compiler gave. A name that outside code can ask for is kept whole.
fn family(program: &Program, entity: EntityId) -> (bool, String) {
    let name = &program.linked(entity).name;
    if program.is_global(entity) && !names::is_rust(name) {
        return (true, name.clone());
    }
    let mut family = String::new();
    for letter in names::readable(name).chars() {
        if !(letter.is_ascii_digit() && (family.ends_with(['#', '.']) || family.ends_with("$_"))) {
            family.push(letter);
        }
    }
    (false, family.trim_end_matches('.').to_owned())
}
