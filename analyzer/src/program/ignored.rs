//! The data that the user has told selection to ignore, such as the output of `git describe`.

use rustc_hash::FxHashSet;
use spectrace_model::{IdVec, SymbolRole};

use super::{EntityId, Program};
use crate::changes::source_name;

impl Program {
    /// Leaves out of every comparison the content of each variable whose source name is `named`, and of the literals
    /// that only such variables and functions use. A function's code still counts, and so does whatever else they point
    /// to.
    pub fn ignoring_data(self, is_named: impl Fn(&str) -> bool) -> Self {
        let is_data = |&entity: &EntityId| {
            self.is_data(entity) && self.definition(entity).is_some_and(|it| it.role == SymbolRole::Ordinary)
        };
        let is_literal = |entity: &EntityId| self.linked(*entity).name.is_empty() && is_data(entity);
        let mut literals = IdVec::from(vec![Vec::new(); self.entities.len()]);
        for (owner, code, _) in self.codes() {
            literals[self.entity_of(owner)].extend(self.referents(owner.module, code).filter(is_literal));
        }
        let with_literals = |mut pending: Vec<EntityId>| {
            let mut found = FxHashSet::from_iter(pending.iter().copied());
            while let Some(entity) = pending.pop() {
                pending.extend(literals[entity].iter().filter(|&&literal| found.insert(literal)));
            }
            found
        };
        let is_named = |&entity: &EntityId| source_name(&self, entity).is_some_and(|name| is_named(&name));
        let (named, others) = self.entities.keys().filter(|entity| !is_literal(entity)).partition(is_named);
        // The compiler makes one literal of all equal strings in a file.
        let ignored_data = with_literals(named).difference(&with_literals(others)).copied().filter(is_data).collect();
        Self { ignored_data, ..self }
    }
}
