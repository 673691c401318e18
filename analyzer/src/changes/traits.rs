//! The traits by which an entity is recognised in another version.

use std::sync::OnceLock;

use spectrace_model::{Body, Fingerprint, IdVec, OpaqueBody, SymbolRole, names};

use crate::Program;
use crate::program::{EntityId, NameTraits, TraitCache};

/// How many references deep two closures are compared. `std::sort` reaches its comparator in fewer.
const CONTEXT_DEPTH: usize = 12;

impl TraitCache {
    /// Gives what [`names::fingerprint`] does.
    pub fn name(&self, program: &Program, entity: EntityId) -> Fingerprint {
        let name = &program.linked(entity).name;
        if names::is_v0_rust(name) { self.readable(program, entity) } else { Fingerprint::of(name) }
    }

    /// Hashes the demangled name.
    pub fn readable(&self, program: &Program, entity: EntityId) -> Fingerprint {
        self.name_traits(program, entity).readable
    }

    /// Hashes the name without the numbers that the compiler gave. A name that outside code can ask for is kept whole,
    /// and is marked as such.
    pub fn family(&self, program: &Program, entity: EntityId) -> (bool, Fingerprint) {
        let name = &program.linked(entity).name;
        let is_private_lambda = || {
            name.starts_with("_Z")
                && name.contains("Ul")
                && !program.is_named_outside(entity)
                && !program.is_exported(entity)
        };
        if program.is_global(entity) && !names::is_rust(name) && !is_private_lambda() {
            return (true, Fingerprint::of(name));
        }
        (false, self.name_traits(program, entity).unnumbered)
    }

    /// Hashes the code or the data, but not what it refers to.
    pub fn shape(&self, program: &Program, entity: EntityId) -> Fingerprint {
        let shape = |entity| match program.definition(entity).map(|definition| &definition.body) {
            Some(Body::Probed(function)) => Fingerprint::of_all(function.codes().map(|code| code.shape)),
            Some(Body::Unprobed(code) | Body::Data(OpaqueBody { code, .. })) => code.shape,
            None => Fingerprint::default(),
        };
        self.shapes.get_or_init(|| program.entities.keys().map(shape).collect())[entity]
    }

    /// Gives the [`contexts`] in which each entity is known by its own key.
    pub fn contexts(&self, program: &Program) -> &IdVec<EntityId, Fingerprint> {
        self.contexts.get_or_init(|| contexts(program, |entity| Some(program.entities[entity].key)))
    }

    fn name_traits(&self, program: &Program, entity: EntityId) -> NameTraits {
        let all = self.names.get_or_init(|| program.entities.keys().map(|_| OnceLock::new()).collect());
        *all[entity].get_or_init(|| {
            let (readable, mut unnumbered) = (names::readable(&program.linked(entity).name), Vec::new());
            for byte in readable.bytes() {
                if !(byte.is_ascii_digit() && matches!(unnumbered[..], [.., b'#' | b'.'] | [.., b'$', b'_'])) {
                    unnumbered.push(byte);
                }
            }
            while unnumbered.pop_if(|byte| *byte == b'.').is_some() {}
            NameTraits { readable: Fingerprint::of(readable), unnumbered: Fingerprint::of(unnumbered) }
        })
    }
}

/// Hashes each numbered or nameless entity with what it refers to. Any other is known by what `identity` gives.
pub fn contexts(program: &Program, identity: impl Fn(EntityId) -> Option<Fingerprint>) -> IdVec<EntityId, Fingerprint> {
    let (mut hashes, mut open) = (IdVec::default(), Vec::new());
    for entity in program.entities.keys() {
        let (name, module) = (&program.linked(entity).name, program.entities[entity].linked.module);
        hashes.push(match program.definition(entity) {
            None => program.name_fingerprint(entity),
            Some(definition) if definition.role == SymbolRole::Line => Fingerprint::default(),
            Some(_) if !name.is_empty() && !is_numbered(program, entity) => identity(entity).unwrap_or_default(),
            Some(_) => {
                let codes = program.linked(entity).function().into_iter().flat_map(|function| function.codes());
                let referents = codes.flat_map(|code| program.referents(module, code));
                open.push((entity, Vec::from_iter(referents.chain(program.unprobed_referents(entity)))));
                program.traits.shape(program, entity)
            }
        });
    }
    open.retain(|(_, referents)| !referents.is_empty());
    for _ in 0..CONTEXT_DEPTH {
        let refine = |(entity, referents): &(EntityId, Vec<EntityId>)| {
            Fingerprint::of_all([entity].into_iter().chain(referents).map(|&it| hashes[it]))
        };
        let refined = Vec::from_iter(open.iter().map(refine));
        open.iter().zip(refined).for_each(|((entity, _), hash)| hashes[*entity] = hash);
    }
    hashes
}

/// Guesses whether the name has the number of a lambda or a closure in it, from how those are mangled.
pub fn is_numbered(program: &Program, entity: EntityId) -> bool {
    let name = &program.linked(entity).name;
    if names::is_rust(name) { name.contains("NC") } else { name.contains("$_") || name.contains("Ul") }
}
