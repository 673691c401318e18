//! Decides which definition of the new version each one of the old has become.
//!
//! Any one-to-one matching is safe, because matched bodies are then compared in full. A good one keeps a renumbered
//! closure, a renamed file or a new crate hash from looking like a change.

use std::collections::VecDeque;
use std::hash::Hash;

use rustc_hash::FxHashMap;
use spectrace_model::{Body, Fingerprint, IdVec, OpaqueBody, SymbolRole, names};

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

/// How many references deep two closures are compared. `std::sort` reaches its comparator in fewer.
const CONTEXT_DEPTH: usize = 12;

/// Finds the new entity that each old one has become.
pub fn successors(old: &Program, new: &Program) -> IdVec<EntityId, Option<EntityId>> {
    let split = |program| candidates(program).into_iter().partition(|&entity| is_numbered(program, entity));
    let [(old_numbered, old_others), (new_numbered, new_others)]: [(Vec<_>, Vec<_>); 2] = [old, new].map(split);
    let successors = IdVec::from(vec![None; old.entities.len()]);
    let mut matcher = Matcher { old: (old, old_others), new: (new, new_others), successors };
    matcher.pair_by_name_and_shape();

    // Closures of one function often have the same shape, and differ only in what they call.
    let successor_key = |entity: EntityId| matcher.successors[entity].map(|successor| new.entities[successor].key);
    let contexts = [contexts(old, successor_key), contexts(new, |entity| Some(new.entities[entity].key))];
    let context = |program: &Program, entity: EntityId| contexts[usize::from(!std::ptr::eq(program, old))][entity];
    matcher.old.1.extend(old_numbered);
    matcher.new.1.extend(new_numbered);
    matcher.pair_by(|program, entity| (program.entities[entity].key, context(program, entity)));
    matcher.pair_by(|program, entity| (family(program, entity), context(program, entity)));
    matcher.pair_by_name_and_shape();
    matcher.successors
}

/// Hashes each numbered or nameless entity with what it refers to. Any other is known by what `identity` gives.
fn contexts(program: &Program, identity: impl Fn(EntityId) -> Option<Fingerprint>) -> IdVec<EntityId, Fingerprint> {
    let (mut hashes, mut open) = (IdVec::default(), Vec::new());
    for entity in program.entities.keys() {
        let (name, module) = (&program.linked(entity).name, program.entities[entity].linked.module);
        hashes.push(match program.definition(entity) {
            None => names::fingerprint(name),
            Some(definition) if definition.role == SymbolRole::Line => Fingerprint::default(),
            Some(_) if !name.is_empty() && !is_numbered(program, entity) => identity(entity).unwrap_or_default(),
            Some(_) => {
                let codes = program.linked(entity).function().into_iter().flat_map(|function| function.codes());
                let referents = codes.flat_map(|code| program.referents(module, code));
                open.push((entity, Vec::from_iter(referents.chain(program.unprobed_referents(entity)))));
                shape(program, entity)
            }
        });
    }
    open.retain(|(_, referents)| !referents.is_empty());
    for _ in 0..CONTEXT_DEPTH {
        let refine = |(entity, referents): &(EntityId, Vec<EntityId>)| {
            Fingerprint::of_all([entity].into_iter().chain(referents).map(|&it| hashes[it]))
        };
        let refined = Vec::from_iter(open.iter().map(refine));
        open.iter().zip(refined).for_each(|((entity, _), hash)| hashes[*entity] = hash);
    }
    hashes
}

/// Guesses whether the name has the number of a lambda or a closure in it, from how those are mangled.
fn is_numbered(program: &Program, entity: EntityId) -> bool {
    let name = &program.linked(entity).name;
    if names::is_rust(name) { name.contains("NC") } else { name.contains("$_") || name.contains("Ul") }
}

/// Both programs, each with its entities that are still unmatched.
struct Matcher<'a> {
    old: (&'a Program, Vec<EntityId>),
    new: (&'a Program, Vec<EntityId>),
    successors: IdVec<EntityId, Option<EntityId>>,
}

impl Matcher<'_> {
    fn pair_by_name_and_shape(&mut self) {
        let key = |program: &Program, entity: EntityId| program.entities[entity].key;
        self.pair_by(|program, entity| (key(program, entity), shape(program, entity)));
        self.pair_by(|program, entity| (family(program, entity), shape(program, entity)));
        self.pair_by(key);
        self.pair_by(|program, entity| (family(program, entity), names::readable(&program.linked(entity).name)));
        self.pair_by(family);
    }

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
    let is_private_lambda = || {
        name.starts_with("_Z")
            && name.contains("Ul")
            && !program.is_named_outside(entity)
            && !program.is_exported(entity)
    };
    if program.is_global(entity) && !names::is_rust(name) && !is_private_lambda() {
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
