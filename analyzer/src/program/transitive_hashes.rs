//! What a reference to each entity stands for, as one fingerprint.
//!
//! A function with probes is known by its identity alone, because its own probes tell who runs it. Everything else
//! belongs to whoever refers to it, with all that it refers to in turn.

use rustc_hash::FxHashSet;
use spectrace_model::{Body, Code, Fingerprint, Fingerprinter, IdVec, OpaqueBody, SymbolRole, names};

use super::components::for_each_component;
use super::{EntityId, FailureLines, ModuleId, Program, SymbolRef, TransitiveHashes};

/// One definition of an entity.
struct Part {
    shape: Fingerprint,
    referents: Vec<EntityId>,
}

impl Program {
    /// Gives the program's hashes, with each definition known by its own key and each declaration by its name.
    pub(crate) fn hashes(&self, lines: FailureLines) -> &TransitiveHashes {
        let identity = |entity| match self.definition(entity) {
            Some(_) => self.entities[entity].key,
            None => self.name_fingerprint(entity),
        };
        self.hashes[lines as usize].get_or_init(|| TransitiveHashes::new(self, lines, identity))
    }
}

impl TransitiveHashes {
    /// Hashes every entity. `identity` gives what each one is known by.
    pub fn new(program: &Program, lines: FailureLines, identity: impl Fn(EntityId) -> Fingerprint) -> Self {
        let parts: IdVec<EntityId, Vec<Part>> =
            program.entities.keys().map(|entity| parts(program, entity, lines, identity(entity))).collect();
        let own: IdVec<EntityId, Fingerprint> = parts.iter().map(|parts| parts[0].shape).collect();
        let referents = |parts: &Vec<Part>| parts.iter().flat_map(|part| &part.referents).map(|id| id.0).collect();
        let successors: Vec<Vec<u32>> = parts.iter().map(referents).collect();

        let mut whole = own.clone();
        for_each_component(&successors, |members| {
            let refined = |whole: &IdVec<EntityId, Fingerprint>| -> Vec<Fingerprint> {
                members.iter().map(|&member| combine(&parts[EntityId(member)], whole)).collect()
            };
            // In a cycle, each round sees one step further. Once it tells no more members apart, no later one will.
            let mut classes = 0;
            let of_cycle = loop {
                let mut round = refined(&whole);
                members.iter().zip(&round).for_each(|(&member, &hash)| whole[EntityId(member)] = hash);
                if members.len() == 1 {
                    return;
                }
                round.sort_unstable();
                round.dedup();
                if std::mem::replace(&mut classes, round.len()) >= round.len() {
                    break Fingerprint::of_all(round);
                }
            };
            for &member in members {
                whole[EntityId(member)] = Fingerprint::of_all([whole[EntityId(member)], of_cycle]);
            }
        });
        Self { own, whole }
    }

    pub fn of_references(&self, program: &Program, module: ModuleId, code: &Code) -> impl Iterator<Item = Fingerprint> {
        program.referents(module, code).map(|entity| self.whole[entity])
    }

    /// Hashes the code and what it refers to, but not its locals.
    pub fn of_code(&self, program: &Program, module: ModuleId, code: &Code) -> Fingerprint {
        Fingerprint::of_all([code.shape].into_iter().chain(self.of_references(program, module, code)))
    }
}

/// Hashes all definitions of an entity. Equal copies count once, so that it does not matter how many modules have one.
fn combine(parts: &[Part], whole: &IdVec<EntityId, Fingerprint>) -> Fingerprint {
    let of_part = |part: &Part| {
        Fingerprint::of_all([part.shape].into_iter().chain(part.referents.iter().map(|&referent| whole[referent])))
    };
    if let [only] = parts {
        return Fingerprint::of_all([of_part(only); 2]);
    }
    let mut distinct: Vec<Fingerprint> = parts.iter().map(of_part).collect();
    let linked = distinct[0];
    distinct.sort_unstable();
    distinct.dedup();
    Fingerprint::of_all([linked].into_iter().chain(distinct))
}

/// Lists the definitions of an entity. The chosen definition comes first.
fn parts(program: &Program, entity: EntityId, lines: FailureLines, identity: Fingerprint) -> Vec<Part> {
    let entity = &program.entities[entity];
    [entity.linked].iter().chain(&entity.copies).map(|&symbol_ref| part(program, symbol_ref, lines, identity)).collect()
}

fn part(program: &Program, symbol_ref: SymbolRef, lines: FailureLines, identity: Fingerprint) -> Part {
    let symbol = program.symbol(symbol_ref);
    let is_line = symbol.definition.as_ref().is_some_and(|definition| definition.role == SymbolRole::Line);
    let mut shape = Fingerprinter::default();
    let mut referents = Vec::new();
    match symbol.definition.as_ref().map(|definition| &definition.body) {
        None if names::looks_up_symbols(&symbol.name) => {
            shape.bytes(&symbol.name);
            referents = exported(program);
        }
        None if prints_backtrace(&symbol.name) => {
            for span in program.codes().flat_map(|(_, code, _)| &code.spans) {
                shape.number(span.position.line.into());
            }
        }
        None => _ = shape.part(identity).number(symbol.linkage as u64),
        Some(_) if lines == FailureLines::LeftOut && is_line => {}
        Some(Body::Probed(_)) => _ = shape.number(0).part(identity),
        Some(Body::Unprobed(code)) => {
            // Rust does not promise that two functions have two addresses, so equal code is the same function.
            shape.number(1).part(code.shape).part(if names::is_rust(&symbol.name) { code.shape } else { identity });
            referents.extend(program.referents(symbol_ref.module, code));
        }
        Some(Body::Data(OpaqueBody { code, text })) => {
            shape.number(2).part(identity);
            if !program.ignored_data.contains(&program.entity_of(symbol_ref)) {
                shape.part(code.shape).part(text.without_root(&program.image.root));
            }
            referents.extend(program.referents(symbol_ref.module, code));
        }
    }
    Part { shape: shape.finish(), referents }
}

fn exported(program: &Program) -> Vec<EntityId> {
    let exports: FxHashSet<Fingerprint> = program.image.exports.iter().copied().collect();
    let named = |entity| (program.name_fingerprint(entity), entity);
    let defined =
        program.entities.keys().filter(|&entity| program.is_global(entity) && program.definition(entity).is_some());
    let mut exported: Vec<_> = defined.map(named).filter(|(name, _)| exports.contains(name)).collect();
    exported.sort_unstable();
    exported.into_iter().map(|(_, entity)| entity).collect()
}

/// Whether a symbol formats a Rust `Backtrace`, which can show any line of the program.
fn prints_backtrace(name: &str) -> bool {
    names::is_rust(name) && name.contains("Backtrace") && {
        let path = names::readable(name);
        path.contains("std::backtrace") && path.ends_with("::fmt")
    }
}
