//! Finds the variable whose initializer made the constructors differ.

use rustc_hash::FxHashSet;
use spectrace_model::{Body, Definition, Fingerprint};

use super::matching::MatchedPrograms;
use super::{OutsideChange, source_names};
use crate::Program;
use crate::program::{EntityId, TransitiveHashes};

/// Finds the first static initializer that only one version has. Gives `None` if only the order differs, or if no
/// initializer has a line.
pub fn first_change(programs: MatchedPrograms) -> Option<OutsideChange> {
    let MatchedPrograms { old, new, .. } = programs;
    let (before, after) = (initializers(old, programs.old_hashes), initializers(new, programs.new_hashes));
    let first_own = |these: &[(EntityId, Fingerprint)], those: &[(EntityId, Fingerprint)]| {
        let known: FxHashSet<Fingerprint> = those.iter().map(|&(_, hash)| hash).collect();
        these.iter().find(|(_, hash)| !known.contains(hash)).map(|&(entity, _)| entity)
    };
    let changed = first_own(&after, &before).map(|entity| (new, entity));
    let (program, initializer) = changed.or_else(|| Some((old, first_own(&before, &after)?)))?;

    let position = program.definition(initializer)?.position;
    Some(OutsideChange::Initializer {
        variable: variable(program, initializer)
            .and_then(|variable| source_names::data(&program.linked(variable).name)),
        location: program.location(program.entities[initializer].linked.module, position),
    })
}

/// Finds the variable that an entity sets, if it is an initializer. The pass gives both the same position.
pub fn variable(program: &Program, entity: EntityId) -> Option<EntityId> {
    let position = program.definition(entity).filter(|_| is_initializer(program, entity))?.position;
    let is_variable = |it: &Definition| it.position == position && matches!(it.body, Body::Data(_));
    let mut referents =
        program.unprobed_referents(entity).into_iter().filter(|&it| !program.linked(it).name.is_empty());
    referents.rfind(|&it| position.line > 0 && program.definition(it).is_some_and(is_variable))
}

fn is_initializer(program: &Program, entity: EntityId) -> bool {
    let symbol = program.linked(entity);
    symbol.name.is_empty() && symbol.definition.as_ref().is_some_and(|it| matches!(it.body, Body::Unprobed(_)))
}

/// The nameless functions with a line that the constructors lead to, each after those that it refers to.
fn initializers(program: &Program, hashes: &TransitiveHashes) -> Vec<(EntityId, Fingerprint)> {
    let is_table = |&id: &EntityId| program.definition(id).and_then(Definition::table) == Some("constructors");
    let is_next = |&id: &EntityId| is_initializer(program, id);
    let mut pending: Vec<(EntityId, bool)> = program.entities.keys().filter(is_table).map(|id| (id, false)).collect();
    pending.reverse();
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some((entity, is_expanded)) = pending.pop() {
        if is_expanded {
            let has_line = program.definition(entity).is_some_and(|it| it.position.line > 0);
            found.extend(has_line.then_some((entity, hashes.whole[entity])));
        } else if seen.insert(entity) {
            pending.push((entity, true));
            pending.extend(program.unprobed_referents(entity).into_iter().rev().filter(is_next).map(|id| (id, false)));
        }
    }
    found
}
