//! The data that the user has told selection to ignore, such as the output of `git describe`.

use spectrace_model::{Body, SymbolRole};

use super::{EntityId, Program};
use crate::changes::source_name;

impl Program {
    /// Leaves out of every comparison the content of each variable whose source name is `named`, and of the literals
    /// that such a variable or function uses. A function's code still counts, and so does whatever else they point to.
    pub fn ignoring_data(mut self, is_named: impl Fn(&str) -> bool) -> Self {
        let is_data = |&entity: &EntityId| {
            self.definition(entity)
                .is_some_and(|it| it.role == SymbolRole::Ordinary && matches!(it.body, Body::Data(_)))
        };
        let is_literal = |entity: &EntityId| self.linked(*entity).name.is_empty() && is_data(entity);
        let named = self.entities.keys().filter(|&it| source_name(&self, it).is_some_and(|name| is_named(&name)));
        let (mut pending, mut ignored) = (Vec::from_iter(named), self.ignored_data.clone());
        while let Some(entity) = pending.pop() {
            if !is_data(&entity) || ignored.insert(entity) {
                let of_bodies = self.entities[entity].bodies.iter().flat_map(|&body| {
                    let module = self.bodies[body].module;
                    self.function(body).codes().flat_map(|code| self.referents(module, code)).collect::<Vec<_>>()
                });
                pending.extend(of_bodies.chain(self.unprobed_referents(entity)).filter(is_literal));
            }
        }
        self.ignored_data = ignored;
        self
    }
}
