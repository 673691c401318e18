//! What differs between two versions of a program.

mod align;
mod change;
mod explain;
mod initializers;
mod loading;
mod lockstep;
mod matching;
mod outside;
pub mod source_names;
mod stack;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use spectrace_model::{Code, EdgeId, Fingerprint, Function, Graph, IdVec, id_type, names};

pub(crate) use align::Alignment;
pub use change::{Abbreviation, Change, ChangeKind, fit};
pub use loading::{NameChanges, changed_lookup};
pub use outside::OutsideChange;

use crate::program::{EntityId, FailureLines, ModuleId, TransitiveHashes};
use crate::{BodyId, Program};

id_type!(
    /// An entry in one comparison's list of changes.
    ChangeId
);

/// For each old body that has any, the edges after which the versions run different code.
pub(crate) type DangerousEdges = BTreeMap<BodyId, Vec<(EdgeId, ChangeId)>>;

pub struct Comparison {
    pub old: Arc<Program>,
    pub new: Arc<Program>,
    pub changes: IdVec<ChangeId, Change>,
    pub(crate) dangerous: DangerousEdges,
    /// The first difference that no probe can place, if there is one.
    pub outside: Option<OutsideChange>,
    /// The new entity that each old one has become, and the reverse.
    pub(crate) successors: IdVec<EntityId, Option<EntityId>>,
    pub(crate) predecessors: IdVec<EntityId, Option<EntityId>>,
    lines: FailureLines,
    /// With each entity known by its successor's key.
    old_hashes: TransitiveHashes,
    alignments: IdVec<BodyId, OnceLock<Option<Alignment>>>,
}

/// A body, and what its references mean.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    program: &'a Program,
    hashes: &'a TransitiveHashes,
    module: ModuleId,
    pub body: BodyId,
    pub function: &'a Function,
}

impl<'a> Side<'a> {
    fn new(program: &'a Program, hashes: &'a TransitiveHashes, body: BodyId) -> Self {
        Self { program, hashes, module: program.bodies[body].module, body, function: program.function(body) }
    }

    fn references(self, code: &'a Code) -> impl Iterator<Item = Fingerprint> {
        self.hashes.of_references(self.program, self.module, code)
    }

    /// One line for each node, in the order of the source, with no number that a change elsewhere could shift.
    pub fn listing(self) -> Vec<Fingerprint> {
        self.function.nodes.iter().map(|code| self.hashes.of_code(self.program, self.module, code)).collect()
    }
}

impl Comparison {
    pub fn new(old: Arc<Program>, new: Arc<Program>) -> Self {
        let successors = matching::successors(&old, &new);
        Self::of_matched(old, new, successors, FailureLines::LeftOut)
    }

    /// The comparison that holds for a run which shows the lines of failures, if the old version has such lines.
    ///
    /// Its changes are meant for a run that reaches none of this one's, and so are all called moved lines.
    pub fn with_lines(&self) -> Option<Self> {
        let compare =
            || Self::of_matched(self.old.clone(), self.new.clone(), self.successors.clone(), FailureLines::Counted);
        (!Arc::ptr_eq(&self.old, &self.new) && self.old.has_hidden_lines()).then(compare)
    }

    fn of_matched(
        old: Arc<Program>,
        new: Arc<Program>,
        successors: IdVec<EntityId, Option<EntityId>>,
        lines: FailureLines,
    ) -> Self {
        let mut predecessors = IdVec::from(vec![None; new.entities.len()]);
        for (entity, successor) in
            successors.iter_enumerated().filter_map(|(entity, successor)| Some((entity, (*successor)?)))
        {
            predecessors[successor] = Some(entity);
        }
        let old_hashes = TransitiveHashes::new(&old, lines, |entity| match successors[entity] {
            Some(successor) => new.entities[successor].key,
            None if old.chosen(entity).name.is_empty() => old.entities[entity].key,
            // Another entity may have taken its name.
            None => Fingerprint::of_all([old.entities[entity].key]),
        });
        let mut comparison = Self {
            alignments: old.bodies.keys().map(|_| OnceLock::new()).collect(),
            old,
            new,
            changes: IdVec::default(),
            dangerous: BTreeMap::new(),
            outside: None,
            successors,
            predecessors,
            lines,
            old_hashes,
        };
        comparison.outside = outside::first_change(&comparison);
        (comparison.changes, comparison.dangerous) = comparison.walk_all();
        comparison
    }

    fn walk_all(&self) -> (IdVec<ChangeId, Change>, DangerousEdges) {
        let mut changes = IdVec::default();
        let mut known: BTreeMap<Change, ChangeId> = BTreeMap::new();
        let mut dangerous = DangerousEdges::new();
        let mut add = |body, edge, mut change: Change| {
            if self.lines == FailureLines::Counted {
                change.kind = ChangeKind::Line;
            }
            let id = *known.entry(change).or_insert_with_key(|change| changes.push_and_get_key(change.clone()));
            dangerous.entry(body).or_default().push((edge, id));
        };
        for body in self.old.bodies.keys() {
            let (old, counterparts) = (self.old_side(body), self.counterparts(body));
            // These are in no source, and go only with a change to the code that called them.
            let is_generated = [names::FAILURE_MARKER, names::CALL_TERMINATE].contains(&self.old.linker_name(body));
            if counterparts.is_empty() && !is_generated {
                add(body, Graph::ENTRY_EDGE, explain::whole_function(old, ChangeKind::Removed));
            }
            for new in counterparts.into_iter().filter(|&new| !lockstep::is_identical(old, new)) {
                for divergence in lockstep::walk(old, new).divergences {
                    add(body, divergence.edge, explain::divergence(old, new, &divergence));
                }
            }
        }
        if self.lines == FailureLines::LeftOut {
            for body in stack::changed_frames(self) {
                for new in self.counterparts(body).into_iter().take(1) {
                    add(body, Graph::ENTRY_EDGE, explain::whole_function(new, ChangeKind::Stack));
                }
            }
        }
        (changes, dangerous)
    }

    fn new_hashes(&self) -> &TransitiveHashes {
        self.new.hashes(self.lines)
    }

    pub(crate) fn old_side(&self, body: BodyId) -> Side<'_> {
        Side::new(&self.old, &self.old_hashes, body)
    }

    /// The new bodies that can run where an old one did: its module's copy and, for the linker's choice, its new one.
    pub(crate) fn counterparts(&self, body: BodyId) -> Vec<Side<'_>> {
        let mention = self.old.bodies[body];
        let entity = self.old.entity_of(mention);
        let Some(successor) = self.successors[entity].map(|successor| &self.new.entities[successor]) else {
            return Vec::new();
        };
        let bodies = || successor.bodies.iter().copied();
        let own = bodies().find(|&copy| self.new.unit(self.new.bodies[copy].module) == self.old.unit(mention.module));
        let chosen = bodies().find(|&copy| self.new.bodies[copy] == successor.chosen);
        let mut counterparts: Vec<BodyId> = match (own, chosen) {
            (Some(own), _) if self.old.entities[entity].chosen != mention => vec![own],
            (_, None) => Vec::new(),
            (own, Some(chosen)) => [chosen].into_iter().chain(own).collect(),
        };
        counterparts.dedup();
        counterparts.into_iter().map(|body| Side::new(&self.new, self.new_hashes(), body)).collect()
    }

    /// How an old body's edges map to those of its first counterpart, if it has one.
    pub(crate) fn alignment(&self, body: BodyId) -> Option<&Alignment> {
        let align = || Some(Alignment::new(self.old_side(body), *self.counterparts(body).first()?));
        self.alignments[body].get_or_init(align).as_ref()
    }
}
