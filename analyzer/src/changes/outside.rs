//! Differences that lie outside the graphs. No probe says who they affect, so they choose every test of the image.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use spectrace_model::image::{Link, LoadRequirements};
use spectrace_model::{Body, Definition, Fingerprint, Linkage, names};

use super::matching::MatchedPrograms;
use super::{ExportedData, OutsideChange, explain, initializers, registrations, source_names};
use crate::Program;
use crate::program::{EntityId, TransitiveHashes};

/// Variables that start as zeros take no memory until they are used, so only a limit on address space notices them.
const LARGE_MEMORY_CHANGE: u64 = 1 << 20;
/// Thread-local variables come out of each thread's stack. Padding alone moves their size by less than this.
const LARGE_THREAD_CHANGE: u64 = 128;

/// Finds the first difference outside the graphs, from the toolchain down to single definitions. `registrations` are
/// those that have changed.
pub fn first_change(programs: MatchedPrograms, registrations: &[(EntityId, EntityId)]) -> Option<OutsideChange> {
    let tables = || tables(programs).or_else(|| registrations::outside_change(programs, registrations));
    let MatchedPrograms { old, new, .. } = programs;
    let libraries = |program: &Program| -> Vec<String> {
        program.image.dependencies.iter().map(|name| program.without_root(name)).collect()
    };
    let format = |program: &Program| program.modules.first().and_then(|module| module.older_format);
    (format(old) != format(new))
        .then_some(OutsideChange::OlderRecording)
        .or_else(|| toolchain(old, new))
        .or_else(|| (libraries(old) != libraries(new)).then_some(OutsideChange::Libraries))
        .or_else(|| match link(&old.image.link, &new.image.link) {
            // A file's first constructor also changes where the objects without probes stand among the constructors.
            Some(OutsideChange::PlainCode) => tables().or(Some(OutsideChange::PlainCode)),
            change => change,
        })
        .or_else(|| loading(old.image.loading.as_ref()?, new.image.loading.as_ref()?))
        .or_else(tables)
        .or_else(|| used_from_outside(programs))
}

/// Finds a unit whose compiler or flags differ. A new unit is compared with all old ones, since it may hold code that
/// was theirs.
fn toolchain(old: &Program, new: &Program) -> Option<OutsideChange> {
    let mut by_unit: FxHashMap<&str, BTreeSet<(&str, String)>> = FxHashMap::default();
    for (id, module) in old.modules.iter_enumerated() {
        by_unit.entry(old.unit(id)).or_default().insert((&module.compiler, old.without_root(&module.flags)));
    }
    let all: BTreeSet<(&str, String)> = by_unit.values().flatten().cloned().collect();
    new.modules.iter_enumerated().find_map(|(id, module)| {
        let before = by_unit.get(new.unit(id)).unwrap_or(&all);
        if before.iter().all(|(compiler, _)| *compiler != module.compiler) {
            return Some(OutsideChange::Compiler(new.unit(id).to_owned()));
        }
        let is_kept = before.contains(&(&module.compiler, new.without_root(&module.flags)));
        (!is_kept).then(|| OutsideChange::Flags(new.unit(id).to_owned()))
    })
}

fn link(old: &Link, new: &Link) -> Option<OutsideChange> {
    match (old, new) {
        (Link::Seen(old), Link::Seen(new)) if old.flags != new.flags => Some(OutsideChange::LinkFlags),
        (Link::Seen(old), Link::Seen(new)) => (old.plain_code != new.plain_code).then_some(OutsideChange::PlainCode),
        (Link::Edited(_), _) | (_, Link::Edited(_)) => (old != new).then_some(OutsideChange::EditedBinary),
        _ => (old != new).then_some(OutsideChange::UnseenLink),
    }
}

/// Finds a difference in what the loader does, which takes effect before any probe can run.
fn loading(old: &LoadRequirements, new: &LoadRequirements) -> Option<OutsideChange> {
    let changes = [
        (old.settings != new.settings, OutsideChange::LoaderSettings),
        (old.thread_bytes.abs_diff(new.thread_bytes) >= LARGE_THREAD_CHANGE, OutsideChange::ThreadSize),
        (old.zeroed_bytes.abs_diff(new.zeroed_bytes) >= LARGE_MEMORY_CHANGE, OutsideChange::MemorySize),
    ];
    changes.into_iter().find_map(|(is_changed, change)| is_changed.then_some(change))
}

/// Finds a difference in the tables that the linker gathers.
fn tables(programs: MatchedPrograms) -> Option<OutsideChange> {
    let MatchedPrograms { old, new, .. } = programs;
    let (before, after) = (gathered(old, programs.old_hashes), gathered(new, programs.new_hashes));
    let name = before.keys().chain(after.keys()).find(|&name| before.get(name) != after.get(name))?;
    let initializer = (*name == "constructors").then(|| initializers::first_change(programs)).flatten();
    initializer.or_else(|| Some(OutsideChange::Gathered((*name).to_owned())))
}

/// The entries of each table, in link order.
fn gathered<'a>(program: &'a Program, hashes: &TransitiveHashes) -> BTreeMap<&'a str, Vec<Fingerprint>> {
    let mut tables: BTreeMap<&str, Vec<Fingerprint>> = BTreeMap::new();
    for entity in program.entities.keys() {
        if let Some(table) = program.definition(entity).and_then(Definition::table) {
            tables.entry(table).or_default().push(hashes.whole[entity]);
        }
    }
    tables
}

/// Finds a changed definition that code without probes can name. It is part of that code, unless its own probes cover
/// it.
fn used_from_outside(programs: MatchedPrograms) -> Option<OutsideChange> {
    let MatchedPrograms { old, new, .. } = programs;
    let changed = new.entities.keys().filter(|&entity| is_global_definition(new, entity)).find(|&entity| {
        let Some(before) = programs.predecessors[entity] else { return new.is_named_outside(entity) };
        let is_unprobed = new.definition(entity).is_some_and(|definition| matches!(definition.body, Body::Unprobed(_)));
        // What no module refers to may still be called by the start-up code, or by code that the back end adds.
        let is_root = || new.linked(entity).linkage == Linkage::Strong && is_unprobed && !new.is_referenced(entity);
        programs.old_hashes.whole[before] != programs.new_hashes.whole[entity]
            && (is_root() || new.is_named_outside(entity) || is_exported(new, entity) && !new.is_data(entity))
    });
    let removed = || {
        let is_gone = |&entity: &EntityId| is_global_definition(old, entity) && programs.successors[entity].is_none();
        old.entities.keys().filter(is_gone).find(|&entity| {
            let symbol = old.linked(entity);
            // A weak reference tells whether a function exists without calling it.
            old.is_named_outside(entity)
                || symbol.function().is_none() && symbol.linkage == Linkage::Strong && is_exported(old, entity)
        })
    };
    let (program, entity) = changed.map(|entity| (new, entity)).or_else(|| Some((old, removed()?)))?;
    Some(OutsideChange::UsedFromOutside(described(program, entity)))
}

/// Lists the changed data that a library exports. Who uses it depends on what is loaded with the library.
pub fn exported_data(programs: MatchedPrograms) -> Vec<ExportedData> {
    let new = programs.new;
    let is_changed = |&entity: &EntityId| {
        let differs = |before| programs.old_hashes.whole[before] != programs.new_hashes.whole[entity];
        programs.predecessors[entity].is_some_and(differs)
            && is_global_definition(new, entity)
            && new.is_data(entity)
            && is_exported(new, entity)
    };
    let export = |entity| ExportedData { name: new.name_fingerprint(entity), source_name: described(new, entity) };
    new.entities.keys().filter(is_changed).map(export).collect()
}

fn is_global_definition(program: &Program, entity: EntityId) -> bool {
    // It makes no difference whose copy of clang's helper the linker takes.
    program.definition(entity).is_some()
        && program.is_global(entity)
        && program.linked(entity).name != names::CALL_TERMINATE
}

fn is_exported(program: &Program, entity: EntityId) -> bool {
    program.image.is_library && program.is_exported(entity)
}

fn described(program: &Program, entity: EntityId) -> String {
    explain::source_name(program, entity).unwrap_or_else(|| source_names::GENERATED_CODE.into())
}
