//! Who can use a definition: code with probes, pointers, or code outside the model.

use rustc_hash::FxHashSet;
use spectrace_model::image::{Link, LinkFacts};
use spectrace_model::{Body, Code, Fingerprint, IdVec, OpaqueBody};

use super::{BodyId, EntityId, Program, SymbolRef};

impl Program {
    /// Lists each piece of code and data, with the definition that it is part of and whether that has probes.
    pub(super) fn codes(&self) -> impl Iterator<Item = (SymbolRef, &Code, bool)> {
        self.modules.iter_enumerated().flat_map(|(id, module)| {
            let definitions = module
                .symbols
                .iter_enumerated()
                .filter_map(|(symbol, named)| Some((symbol, named.definition.as_ref()?)));
            definitions.flat_map(move |(symbol, definition)| {
                let (function, plain) = match &definition.body {
                    Body::Probed(function) => (Some(function), None),
                    Body::Unprobed(code) | Body::Data(OpaqueBody { code, .. }) => (None, Some(code)),
                };
                let owner = SymbolRef { module: id, symbol };
                let probed = function.into_iter().flat_map(|function| function.codes());
                probed.map(move |code| (owner, code, true)).chain(plain.map(|code| (owner, code, false)))
            })
        })
    }

    /// Says whether any module's code or data refers to the entity.
    pub(crate) fn is_referenced(&self, entity: EntityId) -> bool {
        let find = || {
            let mut referenced = IdVec::from(vec![false; self.entities.len()]);
            let referents = self.codes().flat_map(|(owner, code, _)| self.referents(owner.module, code));
            referents.for_each(|referent| referenced[referent] = true);
            referenced
        };
        self.referenced.get_or_init(find)[entity]
    }

    pub(crate) fn name_fingerprint(&self, entity: EntityId) -> Fingerprint {
        self.traits.name(self, entity)
    }

    /// Whether linked code without probes refers to a global name.
    pub(crate) fn is_named_outside(&self, entity: EntityId) -> bool {
        self.plain_code_names(self.name_fingerprint(entity))
    }

    /// Does the same for a name that the program need not define.
    pub(crate) fn plain_code_names(&self, name: Fingerprint) -> bool {
        match &self.image.link {
            Link::Seen(LinkFacts { used_from_outside: Some(used), .. }) => used.binary_search(&name).is_ok(),
            _ => true,
        }
    }

    pub(crate) fn is_exported(&self, entity: EntityId) -> bool {
        self.image.exports.binary_search(&self.name_fingerprint(entity)).is_ok()
    }

    /// Lists the functions that can be entered other than by a direct call from code with probes.
    pub(crate) fn indirect_entries(&self) -> &[BodyId] {
        self.indirect_entries.get_or_init(|| {
            let mut pointed_to = FxHashSet::default();
            for (SymbolRef { module, .. }, code, has_probes) in self.codes() {
                let pointers = code.references.iter().filter(|reference| !(has_probes && reference.is_call));
                pointed_to
                    .extend(pointers.map(|reference| self.entity_of(SymbolRef { module, symbol: reference.symbol })));
            }
            let is_indirect = |entity| {
                let is_named = || self.linked(entity).name == "main" || self.is_named_outside(entity);
                pointed_to.contains(&entity) || self.is_global(entity) && (is_named() || self.is_exported(entity))
            };
            self.bodies.keys().filter(|&body| is_indirect(self.entity_of_body(body))).collect()
        })
    }
}
