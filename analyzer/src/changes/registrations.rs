//! Differences in how tests are registered with their framework.

use std::collections::{BTreeMap, BTreeSet};

use spectrace_model::{Fingerprint, SymbolRole, names};

use super::OutsideChange;
use super::matching::MatchedPrograms;
use crate::program::{EntityId, TransitiveHashes};
use crate::{BodyId, Program};

/// Finds a difference that can affect any test of the framework.
pub fn outside_change(programs: MatchedPrograms, changed: &[(EntityId, EntityId)]) -> Option<OutsideChange> {
    let MatchedPrograms { old, new, .. } = programs;
    if let Some(&(_, now)) = changed.iter().find(|&&(then, _)| own_test(old, then).is_none()) {
        let position = new.definition(now).map(|definition| definition.position).unwrap_or_default();
        return Some(OutsideChange::Registration(new.location(new.entities[now].linked.module, position)));
    }
    let whole_list = Fingerprint::of(names::WHOLE_LIST);
    let has_dependents = registered(old).chain(registered(new)).any(|(key, _)| key == whole_list);
    (has_dependents && has_other_list(old, new)).then_some(OutsideChange::DependentTests)
}

/// Lists the old bodies of the tests that alone are affected by a change in their registration, such as a new
/// `#[should_panic]`.
pub fn changed_tests(old: &Program, changed: &[(EntityId, EntityId)]) -> Vec<BodyId> {
    let tests = changed.iter().filter_map(|&(then, _)| own_test(old, then));
    tests.flat_map(|test| old.entities[test].bodies.iter().copied()).collect()
}

/// Lists each registration with its key, in the order in which they run.
pub fn registered(program: &Program) -> impl Iterator<Item = (Fingerprint, EntityId)> {
    program.entities.keys().filter_map(|entity| match program.definition(entity)?.role {
        SymbolRole::Registration(key) => Some((key, entity)),
        _ => None,
    })
}

/// Whether the two versions register other tests, or the same ones in another order.
pub fn has_other_list(old: &Program, new: &Program) -> bool {
    !registered(old).map(|(key, _)| key).eq(registered(new).map(|(key, _)| key))
}

/// Lists the old and the new registrations of the keys that both versions have, and for which they differ.
pub fn changed(programs: MatchedPrograms) -> Vec<(EntityId, EntityId)> {
    let (before, after) = (by_key(programs.old, programs.old_hashes), by_key(programs.new, programs.new_hashes));
    let hashes = |entries: &[(Fingerprint, EntityId)]| entries.iter().map(|entry| entry.0).collect::<Vec<_>>();
    let kept = before.iter().filter_map(|(key, then)| Some((then, after.get(key)?)));
    let pairs = kept.filter(|(then, now)| hashes(then) != hashes(now)).flat_map(|(then, now)| {
        let first_new = now.iter().find(|(hash, _)| !hashes(then).contains(hash)).unwrap_or(&now[0]).1;
        then.iter().map(move |&(_, entity)| (entity, first_new))
    });
    pairs.collect()
}

/// The distinct registrations of each key, in order. A later one can override a suite's decorators.
fn by_key(program: &Program, hashes: &TransitiveHashes) -> BTreeMap<Fingerprint, Vec<(Fingerprint, EntityId)>> {
    let (mut registrations, mut seen) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for (key, entity) in registered(program).filter(|&(key, entity)| seen.insert((key, hashes.whole[entity]))) {
        registrations.entry(key).or_default().push((hashes.whole[entity], entity));
    }
    registrations
}

/// Finds the closure with probes that every run of a Rust test enters first. Its descriptor is plain data, which points
/// to that closure's `call_once`.
fn own_test(program: &Program, registration: EntityId) -> Option<EntityId> {
    let name = |entity: EntityId| &program.linked(entity).name;
    let call_once = program.unprobed_referents(registration).into_iter().find(|&it| names::is_rust(name(it)))?;
    let path = names::readable(name(call_once));
    let (closure, _) = path.strip_prefix('<')?.split_once(" as core::ops::function::FnOnce<()>>::call_once")?;
    let is_closure = |&it: &EntityId| program.linked(it).function().is_some() && names::readable(name(it)) == closure;
    program.unprobed_referents(call_once).into_iter().find(is_closure)
}
