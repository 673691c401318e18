//! Finds the line, and the global, that a difference is due to.

use rustc_hash::FxHashSet;
use spectrace_model::{Body, Code, Graph, Span, names};

use super::lockstep::{DangerousEdge, Mismatch};
use super::side::Side;
use super::{Change, ChangeKind, initializers, source_names};
use crate::Program;
use crate::program::EntityId;

/// Makes a change that is located at the function's first line.
pub fn whole_function(side: Side, kind: ChangeKind) -> Change {
    let location = side.program.node_location(side.body, Graph::ENTRY);
    Change::new(side.program, side.body, location, kind)
}

/// Makes the change that a dangerous edge leads to.
pub fn divergence(old: Side, new: Side, divergence: &DangerousEdge) -> Change {
    let (span, kind) = match &divergence.mismatch {
        Some(mismatch) => first_difference(old, new, mismatch),
        None => (new.function.nodes[divergence.new_node].spans.last(), ChangeKind::Code),
    };
    let location = match span.filter(|span| span.position.line > 0) {
        Some(span) => new.program.locate(new.body, span.position),
        None => new.program.node_location(new.body, divergence.new_node),
    };
    let is_in_data = divergence.mismatch.as_ref().is_some_and(|mismatch| differs_in_data(old, new, mismatch));
    Change { is_in_data, ..Change::new(new.program, new.body, location, kind) }
}

fn differs_in_data(old: Side, new: Side, Mismatch { old: before, new: after, .. }: &Mismatch) -> bool {
    let is_data = |entity| new.program.definition(entity).is_none_or(|it| matches!(it.body, Body::Data(_)));
    let mut referents = new.program.referents(new.module, after).zip(old.references(before));
    before.shape == after.shape && referents.any(|(entity, was)| new.hashes.whole[entity] != was && is_data(entity))
}

fn first_difference<'a>(old: Side<'a>, new: Side<'a>, mismatch: &Mismatch<'a>) -> (Option<&'a Span>, ChangeKind) {
    let (before, after) = (mismatch.old, mismatch.new);
    if let Some(local) = mismatch.local {
        return (after.spans.get(span_of(after, local, |span| span.locals)), ChangeKind::Code);
    }
    let reference = old.references(before).zip(new.references(after)).position(|(one, other)| one != other);
    let by_reference = reference.map(|reference| span_of(after, reference, |span| span.references));
    if before.shape == after.shape {
        let referents = old.program.referents(old.module, before).zip(new.program.referents(new.module, after));
        let cause = reference.and_then(|reference| changed_referent(old, new, { referents }.nth(reference)?));
        return (after.spans.get(by_reference.unwrap_or(0)), cause.unwrap_or(ChangeKind::Code));
    }
    let by_shape = before.spans.iter().zip(&after.spans).take_while(|(one, other)| one.shape == other.shape).count();
    (after.spans.get(by_shape.min(by_reference.unwrap_or(by_shape))).or(after.spans.last()), ChangeKind::Code)
}

/// The index of the span that holds the code's nth local or reference.
fn span_of(code: &Code, nth: usize, count: impl Fn(&Span) -> u32) -> usize {
    let totals = code.spans.iter().scan(0, |total, span| {
        *total += count(span) as usize;
        Some(*total)
    });
    totals.take_while(|&total| total <= nth).count()
}

/// Follows differing references to content that differs by itself, and names the last named entity on the way.
fn changed_referent(old: Side, new: Side, start: (EntityId, EntityId)) -> Option<ChangeKind> {
    let mut seen = FxHashSet::from_iter([start]);
    let mut pending = vec![(start, None)];
    while let Some(((before, after), owner)) = pending.pop() {
        let name = |program: &Program, entity| names::readable(&program.linked(entity).name);
        let is_named =
            !new.program.linked(after).name.is_empty() && name(old.program, before) == name(new.program, after);
        let named = is_named.then_some(after).or_else(|| initializers::variable(new.program, after));
        // A declaration differs only if it stands for another image's data.
        let declared = || source_names::data(&new.program.linked(after).name).filter(|_| is_named);
        let name_of =
            |entity| new.program.definition(entity).map_or_else(declared, |_| source_name(new.program, entity));
        let owner = named.and_then(|entity| Some((entity, name_of(entity)?))).or(owner);
        if old.hashes.own[before] != new.hashes.own[after] {
            let (owner, name) = owner?;
            let module = new.program.entities[owner].linked.module;
            let position = new.program.definition(owner).map(|it| it.position).unwrap_or_default();
            return Some(ChangeKind::Referent { name, defined_at: new.program.location(module, position) });
        }
        let next = old.program.unprobed_referents(before).into_iter().zip(new.program.unprobed_referents(after));
        let differing = next.filter(|&(one, other)| old.hashes.whole[one] != new.hashes.whole[other]);
        pending.extend(differing.filter(|&pair| seen.insert(pair)).map(|pair| (pair, owner.clone())));
    }
    None
}

/// Gives what the source calls a function or a variable, if anything.
pub fn source_name(program: &Program, entity: EntityId) -> Option<String> {
    let name = &program.linked(entity).name;
    match program.definition(entity)?.body {
        Body::Data(_) => source_names::data(name),
        _ => source_names::function(name),
    }
}
