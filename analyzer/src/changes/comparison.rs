//! Compares two versions of a program: matches their definitions, and finds the edges that lead to changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use spectrace_model::{EdgeId, Fingerprint, Graph, IdVec, id_type, names};

use super::align::Alignment;
use super::matching::{self, MatchedPrograms};
use super::side::Side;
use super::{Change, ChangeKind, ExportedData, OutsideChange, explain, lockstep, outside, registrations, stack};
use crate::program::{EntityId, FailureLines, TransitiveHashes};
use crate::{BodyId, Program};

id_type!(
    /// An entry in one comparison's list of changes.
    ChangeId
);

/// For each old body that has any, the edges after which the versions run different code.
pub(crate) type DangerousEdges = BTreeMap<BodyId, Vec<(EdgeId, ChangeId)>>;

/// The differences between two builds of one image.
pub struct Comparison {
    pub old: Arc<Program>,
    pub new: Arc<Program>,
    pub changes: IdVec<ChangeId, Change>,
    pub(crate) dangerous: DangerousEdges,
    /// The first difference that no probe can place, if there is one.
    pub outside: Option<OutsideChange>,
    /// The changed data that a library exports, unless `outside` stands for it.
    pub exported_data: Vec<ExportedData>,
    /// The names of the data that has changed in other images, in order.
    pub changed_imports: Vec<Fingerprint>,
    /// The new entity that each old one has become, and the reverse.
    pub(crate) successors: IdVec<EntityId, Option<EntityId>>,
    pub(crate) predecessors: IdVec<EntityId, Option<EntityId>>,
    /// The old bodies of the tests whose own registrations have changed.
    registered_anew: Vec<BodyId>,
    lines: FailureLines,
    /// The old version's hashes, with each entity known by its successor's key.
    old_hashes: TransitiveHashes,
    alignments: IdVec<BodyId, OnceLock<Option<Alignment>>>,
}

impl Comparison {
    pub fn new(old: Arc<Program>, new: Arc<Program>) -> Self {
        let successors = matching::successors(&old, &new);
        Self::of_matched(old, new, successors, Vec::new(), FailureLines::LeftOut)
    }

    /// Compares again, and takes each use of these names for a change. See [`super::changed_imports`].
    pub fn with_changed_imports(&self, names: Vec<Fingerprint>) -> Self {
        let mut again = self.again(names, self.lines);
        // The change is followed no further, into a third image.
        let exported = std::mem::take(&mut again.exported_data);
        Self { outside: again.outside.take().or(exported.first().map(ExportedData::as_outside)), ..again }
    }

    /// Compares again for a run that shows the lines of failures, if the old version has such lines.
    ///
    /// Its changes are meant for a run that reaches none of this one's, and so are all called moved lines.
    pub(crate) fn with_lines(&self) -> Option<Self> {
        let compare = || self.again(self.changed_imports.clone(), FailureLines::Counted);
        (!Arc::ptr_eq(&self.old, &self.new) && self.old.has_hidden_lines()).then(compare)
    }

    fn again(&self, changed_imports: Vec<Fingerprint>, lines: FailureLines) -> Self {
        Self::of_matched(self.old.clone(), self.new.clone(), self.successors.clone(), changed_imports, lines)
    }

    fn of_matched(
        old: Arc<Program>,
        new: Arc<Program>,
        successors: IdVec<EntityId, Option<EntityId>>,
        mut changed_imports: Vec<Fingerprint>,
        lines: FailureLines,
    ) -> Self {
        changed_imports.sort_unstable();
        let mut predecessors = IdVec::from(vec![None; new.entities.len()]);
        for (entity, successor) in
            successors.iter_enumerated().filter_map(|(entity, successor)| Some((entity, (*successor)?)))
        {
            predecessors[successor] = Some(entity);
        }
        let old_hashes = TransitiveHashes::new(&old, lines, |entity| match successors[entity] {
            Some(successor) if stack::may_overflow_unseen(&old, &new, (entity, successor)) => {
                Fingerprint::of_all([new.entities[successor].key])
            }
            Some(successor) => new.entities[successor].key,
            None if old.definition(entity).is_none() => {
                let name = old.name_fingerprint(entity);
                if changed_imports.binary_search(&name).is_ok() { Fingerprint::of_all([name]) } else { name }
            }
            None if old.linked(entity).name.is_empty() => old.entities[entity].key,
            // Another entity may have taken its name.
            None => Fingerprint::of_all([old.entities[entity].key]),
        });
        let matched = MatchedPrograms {
            old: &old,
            new: &new,
            old_hashes: &old_hashes,
            new_hashes: new.hashes(lines),
            successors: &successors,
            predecessors: &predecessors,
        };
        let registrations = registrations::changed(matched);
        let (outside, exported_data) =
            (outside::first_change(matched, &registrations), outside::exported_data(matched));
        let registered_anew = registrations::changed_tests(&old, &registrations);
        let mut comparison = Self {
            alignments: old.bodies.keys().map(|_| OnceLock::new()).collect(),
            old,
            new,
            changes: IdVec::default(),
            dangerous: BTreeMap::new(),
            outside,
            exported_data,
            changed_imports,
            successors,
            predecessors,
            registered_anew,
            lines,
            old_hashes,
        };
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
            for &body in &self.registered_anew {
                let side = self.counterparts(body).into_iter().next().unwrap_or(self.old_side(body));
                add(body, Graph::ENTRY_EDGE, explain::whole_function(side, ChangeKind::Code));
            }
            for body in stack::changed_frames(&self.old, &self.new, &self.successors) {
                for new in self.counterparts(body).into_iter().take(1) {
                    add(body, Graph::ENTRY_EDGE, explain::whole_function(new, ChangeKind::Stack));
                }
            }
        }
        (changes, dangerous)
    }

    /// Whether a test was added to a framework's list, taken from it, moved in it, or registered otherwise.
    pub(crate) fn has_other_case_list(&self) -> bool {
        registrations::has_other_list(&self.old, &self.new) || !self.registered_anew.is_empty()
    }

    /// Whether a test framework would print other line numbers when it reports a failure.
    pub(crate) fn has_moved_assertions(&self) -> bool {
        let lines = |program: &Program| -> BTreeSet<Fingerprint> {
            program.modules.iter().map(|module| module.hidden_lines).collect()
        };
        lines(&self.old) != lines(&self.new) && registrations::registered(&self.new).next().is_some()
    }

    pub(crate) fn old_side(&self, body: BodyId) -> Side<'_> {
        Side::new(&self.old, &self.old_hashes, body)
    }

    /// Lists the new bodies that can run where an old one did: its module's copy and, for the linker's choice, its new
    /// one.
    pub(crate) fn counterparts(&self, body: BodyId) -> Vec<Side<'_>> {
        let symbol_ref = self.old.bodies[body];
        let entity = self.old.entity_of(symbol_ref);
        let Some(successor) = self.successors[entity].map(|successor| &self.new.entities[successor]) else {
            return Vec::new();
        };
        let bodies = || successor.bodies.iter().copied();
        let own =
            bodies().find(|&copy| self.new.unit(self.new.bodies[copy].module) == self.old.unit(symbol_ref.module));
        let linked = bodies().find(|&copy| self.new.bodies[copy] == successor.linked);
        let mut counterparts: Vec<BodyId> = match (own, linked) {
            (Some(own), _) if self.old.entities[entity].linked != symbol_ref => vec![own],
            (_, None) => Vec::new(),
            (own, Some(linked)) => [linked].into_iter().chain(own).collect(),
        };
        counterparts.dedup();
        counterparts.into_iter().map(|body| Side::new(&self.new, self.new.hashes(self.lines), body)).collect()
    }

    /// Maps an old body's edges to those of its first counterpart, if it has one.
    pub(crate) fn alignment(&self, body: BodyId) -> Option<&Alignment> {
        let align = || Some(Alignment::new(self.old_side(body), *self.counterparts(body).first()?));
        self.alignments[body].get_or_init(align).as_ref()
    }
}
