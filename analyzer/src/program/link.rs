//! Resolves every symbol of every module.

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use spectrace_model::image::Image;
use spectrace_model::{Fingerprint, Fingerprinter, IdVec, Linkage, Module, Symbol, names};

use super::{Entity, EntityId, ModuleId, Program, SlotLayout, SymbolRef, TraitCache};

impl Program {
    /// Joins the modules as the linker did. They must be those that the image lists, in its order.
    pub fn link(image: Image, modules: Vec<Arc<Module>>) -> Self {
        let mut program = Self {
            image,
            modules: modules.into(),
            entities: IdVec::default(),
            resolved: IdVec::default(),
            bodies: IdVec::default(),
            layout: SlotLayout::default(),
            plans: IdVec::default(),
            hashes: Default::default(),
            line_readers: OnceLock::new(),
            indirect_entries: OnceLock::new(),
            variable_uses: OnceLock::new(),
            names: IdVec::default(),
            traits: TraitCache::default(),
            stack_uses: OnceLock::new(),
            referenced: OnceLock::new(),
            ignored_data: FxHashSet::default(),
        };
        let mut by_key = FxHashMap::with_capacity_and_hasher(program.symbol_count() / 2, FxBuildHasher);
        let mut occurrences: FxHashMap<String, u64> = FxHashMap::default();
        for module in program.modules.keys() {
            // One file can be compiled twice into one program.
            let unit = program.unit(module).to_owned();
            let scope = Fingerprinter::default().bytes(&unit).number(*occurrences.get(&unit).unwrap_or(&0)).finish();
            *occurrences.entry(unit).or_default() += 1;
            program.add_module(module, scope, &mut by_key);
        }
        program.plans = program.bodies.keys().map(|_| OnceLock::new()).collect();
        program.names = program.bodies.keys().map(|_| OnceLock::new()).collect();
        program.layout = SlotLayout::new(&program.image, &program.modules, &program.bodies);
        program
    }

    fn add_module(&mut self, module: ModuleId, scope: Fingerprint, by_key: &mut FxHashMap<Fingerprint, EntityId>) {
        let mut resolved = IdVec::default();
        for (id, symbol) in Arc::clone(&self.modules[module]).symbols.iter_enumerated() {
            let symbol_ref = SymbolRef { module, symbol: id };
            let key = key(symbol, scope);
            let mut add = || {
                self.entities.push_and_get_key(Entity {
                    key,
                    linked: symbol_ref,
                    copies: Vec::new(),
                    bodies: Vec::new(),
                })
            };
            let entity = if symbol.name.is_empty() { add() } else { *by_key.entry(key).or_insert_with(add) };
            resolved.push(entity);
            if symbol.function().is_some() {
                self.entities[entity].bodies.push(self.bodies.push_and_get_key(symbol_ref));
            }
            if symbol.definition.is_some() && self.entities[entity].linked != symbol_ref {
                self.add_definition(entity, symbol_ref);
            } else if self.definition(entity).is_none() && symbol.linkage < self.linked(entity).linkage {
                self.entities[entity].linked = symbol_ref;
            }
        }
        self.resolved.push(resolved);
    }

    /// Adds another definition of an entity. The linker keeps the first of the strongest.
    fn add_definition(&mut self, entity: EntityId, symbol_ref: SymbolRef) {
        let current = self.linked(entity);
        let (is_defined, is_stronger) =
            (current.definition.is_some(), self.symbol(symbol_ref).linkage < current.linkage);
        let Entity { linked, copies, .. } = &mut self.entities[entity];
        match (is_defined, is_stronger) {
            (false, _) => *linked = symbol_ref,
            (true, true) => copies.push(std::mem::replace(linked, symbol_ref)),
            (true, false) => copies.push(symbol_ref),
        }
    }
}

/// Identifies a symbol's entity. rustc splits a crate into modules as it likes, and a Rust name means the same in all
/// of them.
fn key(symbol: &Symbol, scope: Fingerprint) -> Fingerprint {
    if symbol.name.is_empty() {
        Fingerprint::default()
    } else if symbol.linkage == Linkage::Local && !names::is_rust(&symbol.name) {
        Fingerprinter::default().part(scope).bytes(&symbol.name).finish()
    } else {
        Fingerprint::of(&symbol.name)
    }
}
