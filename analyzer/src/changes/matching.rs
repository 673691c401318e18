//! Decides which definition of the new version each one of the old has become.
//!
//! Any one-to-one matching is safe, because matched bodies are then compared in full. A good one keeps a renumbered
//! closure, a renamed file or a new crate hash from looking like a change.

use std::hash::Hash;

use rustc_hash::{FxBuildHasher, FxHashMap};
use spectrace_model::IdVec;

use super::traits::{self, is_numbered};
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
    let split = |program| candidates(program).into_iter().partition(|&entity| is_numbered(program, entity));
    let [(old_numbered, old_others), (new_numbered, new_others)]: [(Vec<_>, Vec<_>); 2] = [old, new].map(split);
    let successors = IdVec::from(vec![None; old.entities.len()]);
    let mut matcher = Matcher { old: (old, old_others), new: (new, new_others), successors };
    matcher.pair_by_name_and_shape();

    // Closures of one function often have the same shape, and differ only in what they call.
    let has_closures = !old_numbered.is_empty() && !new_numbered.is_empty();
    matcher.old.1.extend(old_numbered);
    matcher.new.1.extend(new_numbered);
    if has_closures {
        let successor_key = |entity: EntityId| matcher.successors[entity].map(|successor| new.entities[successor].key);
        let (before, after) = (traits::contexts(old, successor_key), new.traits.contexts(new));
        matcher.pair_by_each(|it| (old.entities[it].key, before[it]), |it| (new.entities[it].key, after[it]));
        matcher
            .pair_by_each(|it| (old.traits.family(old, it), before[it]), |it| (new.traits.family(new, it), after[it]));
    }
    matcher.pair_by_name_and_shape();
    matcher.successors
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
        let shape = |program: &Program, entity| program.traits.shape(program, entity);
        let family = |program: &Program, entity| program.traits.family(program, entity);
        self.pair_by(|program, entity| (key(program, entity), shape(program, entity)));
        self.pair_by(|program, entity| (family(program, entity), shape(program, entity)));
        self.pair_by(key);
        self.pair_by(|program, entity| (family(program, entity), program.traits.readable(program, entity)));
        self.pair_by(family);
    }

    fn pair_by<Trait: Eq + Hash>(&mut self, trait_of: impl Fn(&Program, EntityId) -> Trait) {
        let (old, new) = (self.old.0, self.new.0);
        self.pair_by_each(|entity| trait_of(old, entity), |entity| trait_of(new, entity));
    }

    /// Pairs the entities that have equal traits, in order.
    fn pair_by_each<Trait: Eq + Hash>(
        &mut self,
        of_old: impl Fn(EntityId) -> Trait,
        of_new: impl Fn(EntityId) -> Trait,
    ) {
        let (old, new) = (&mut self.old.1, &mut self.new.1);
        if old.is_empty() || new.is_empty() {
            return;
        }
        // The new entities with one trait form a list, by their positions.
        let mut firsts = FxHashMap::with_capacity_and_hasher(new.len(), FxBuildHasher);
        let mut nexts = vec![None; new.len()];
        for (position, &entity) in new.iter().enumerate().rev() {
            nexts[position] = firsts.insert(of_new(entity), Some(position)).flatten();
        }
        let mut waiting = Vec::from_iter(new.drain(..).map(Some));
        old.retain(|&entity| {
            let take = |first: &mut Option<usize>| waiting[std::mem::replace(first, nexts[(*first)?])?].take();
            self.successors[entity] = firsts.get_mut(&of_old(entity)).and_then(take);
            self.successors[entity].is_none()
        });
        new.extend(waiting.into_iter().flatten());
        new.sort_unstable();
    }
}

fn candidates(program: &Program) -> Vec<EntityId> {
    let is_named = |&entity: &EntityId| program.definition(entity).is_some() && !program.linked(entity).name.is_empty();
    program.entities.keys().filter(is_named).collect()
}
