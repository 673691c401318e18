//! Differences that lie outside the graphs. No probe says who they affect, so they choose every test of the image.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::Serialize;
use spectrace_model::image::Link;
use spectrace_model::{Body, Definition, Fingerprint, Linkage, SymbolRole, names};

use super::{Abbreviation, Comparison, explain, initializers, loading, source_names};
use crate::program::{EntityId, TransitiveHashes};
use crate::{Location, Program};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, thiserror::Error)]
#[serde(tag = "change", content = "name", rename_all = "kebab-case")]
pub enum OutsideChange {
    #[error("the test was recorded by an older spectrace, which compared less, so it runs once more")]
    OlderRecording,
    #[error("the compiler of {0} changed")]
    Compiler(String),
    #[error("the compiler's flags for {0} changed")]
    Flags(String),
    #[error("the linker's flags changed")]
    LinkFlags,
    #[error("linked code without probes changed")]
    PlainCode,
    #[error("the binary changed, and no wrapper saw what was linked into it")]
    UnseenLink,
    #[error("the binary changed, and it was edited after it was linked")]
    EditedBinary,
    #[error("what the binary asks of the loader changed")]
    LoaderSettings,
    #[error("the size of its thread-local variables changed")]
    ThreadSize,
    #[error("the size of its variables changed by a megabyte or more")]
    MemorySize,
    #[error("the names that it needs, and that nothing defines, changed")]
    Imports,
    #[error("it now needs {0}, which a file that it is loaded with lacks")]
    MissingImport(String),
    #[error("the list of shared libraries changed")]
    Libraries,
    #[error("the {0} changed")]
    Gathered(String),
    #[error("{}", self.describe(Abbreviation::FULL))]
    Initializer { variable: Option<String>, location: Location },
    #[error("{}", self.describe(Abbreviation::FULL))]
    Registration(Location),
    #[error("the framework's list of tests changed, and some tests depend on the others")]
    DependentTests,
    #[error("{0} is new or changed, and code without probes can use it")]
    UsedFromOutside(String),
    #[error("the names that the binary exports changed")]
    Exports,
    #[error("the framework's list of tests changed, and this test may run more than one case of it")]
    TestList,
    #[error("line numbers that the test may print have moved")]
    AssertionLines,
}

impl OutsideChange {
    /// The change in words, with its names and paths shortened.
    pub fn describe(&self, brief: Abbreviation) -> String {
        match self {
            Self::Initializer { variable: Some(name), location } => {
                format!("the initializer of {}{} changed", brief.name(name), brief.aside(location))
            }
            Self::Initializer { location, .. } => format!("a static initializer{} changed", brief.aside(location)),
            Self::Registration(at) => format!("the way in which a test is registered changed{}", brief.aside(at)),
            Self::Compiler(unit) => Self::Compiler(brief.path(unit)).to_string(),
            Self::Flags(unit) => Self::Flags(brief.path(unit)).to_string(),
            Self::MissingImport(name) => Self::MissingImport(brief.name(name)).to_string(),
            Self::UsedFromOutside(name) => Self::UsedFromOutside(brief.name(name)).to_string(),
            _ => self.to_string(),
        }
    }
}

pub fn first_change(comparison: &Comparison) -> Option<OutsideChange> {
    let (old, new) = (&*comparison.old, &*comparison.new);
    let libraries = |program: &Program| -> Vec<String> {
        program.image.dependencies.iter().map(|name| program.without_root(name)).collect()
    };
    (old.image.loading.is_none() != new.image.loading.is_none())
        .then_some(OutsideChange::OlderRecording)
        .or_else(|| toolchain(old, new))
        .or_else(|| (libraries(old) != libraries(new)).then_some(OutsideChange::Libraries))
        .or_else(|| match link(&old.image.link, &new.image.link) {
            // A file's first constructor also changes where the objects without probes stand among the constructors.
            Some(OutsideChange::PlainCode) => tables(comparison).or(Some(OutsideChange::PlainCode)),
            change => change,
        })
        .or_else(|| loading::first_change(old.image.loading.as_ref()?, new.image.loading.as_ref()?))
        .or_else(|| tables(comparison))
        .or_else(|| used_from_outside(comparison))
}

/// A new unit is compared with all old ones, since it may hold code that was theirs.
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

fn tables(comparison: &Comparison) -> Option<OutsideChange> {
    let (old, new) = (&*comparison.old, &*comparison.new);
    let (before, after) = (gathered(old, &comparison.old_hashes), gathered(new, comparison.new_hashes()));
    if let Some(name) = before.keys().chain(after.keys()).find(|&name| before.get(name) != after.get(name)) {
        let initializer = (*name == "constructors").then(|| initializers::first_change(comparison)).flatten();
        return initializer.or_else(|| Some(OutsideChange::Gathered((*name).to_owned())));
    }
    let (before, after) = (registrations(old, &comparison.old_hashes), registrations(new, comparison.new_hashes()));
    let hashes = |entries: &[(Fingerprint, EntityId)]| entries.iter().map(|entry| entry.0).collect::<Vec<_>>();
    let mut kept = before.iter().filter_map(|(key, then)| Some((then, after.get(key)?)));
    if let Some((then, now)) = kept.find(|(then, now)| hashes(then) != hashes(now)) {
        let changed = now.iter().find(|(meaning, _)| !hashes(then).contains(meaning)).unwrap_or(&now[0]).1;
        let position = new.definition(changed).map(|definition| definition.position).unwrap_or_default();
        return Some(OutsideChange::Registration(new.location(new.entities[changed].chosen.module, position)));
    }
    let whole_list = Fingerprint::of(names::WHOLE_LIST);
    let has_dependents = before.contains_key(&whole_list) || after.contains_key(&whole_list);
    (has_dependents && comparison.has_other_tests()).then_some(OutsideChange::DependentTests)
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

/// The distinct registrations of each key, in order. A later one can override a suite's decorators.
fn registrations(program: &Program, hashes: &TransitiveHashes) -> BTreeMap<Fingerprint, Vec<(Fingerprint, EntityId)>> {
    let (mut registrations, mut seen) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for (key, entity) in registered(program).filter(|&(key, entity)| seen.insert((key, hashes.whole[entity]))) {
        registrations.entry(key).or_default().push((hashes.whole[entity], entity));
    }
    registrations
}

/// Each registration with its key, in the order in which they run.
fn registered(program: &Program) -> impl Iterator<Item = (Fingerprint, EntityId)> {
    program.entities.keys().filter_map(|entity| match program.definition(entity)?.role {
        SymbolRole::Registration(key) => Some((key, entity)),
        _ => None,
    })
}

/// A definition that code without probes can name is part of that code, unless its own probes speak for it.
fn used_from_outside(comparison: &Comparison) -> Option<OutsideChange> {
    let (old, new) = (&*comparison.old, &*comparison.new);
    let is_definition = |program: &Program, entity| {
        // It makes no difference whose copy of clang's helper the linker takes.
        program.definition(entity).is_some()
            && program.is_global(entity)
            && program.chosen(entity).name != names::CALL_TERMINATE
    };
    let referenced = new.referenced();
    let is_exported = |program: &Program, entity| program.image.is_library && program.is_exported(entity);
    let changed = new.entities.keys().filter(|&entity| is_definition(new, entity)).find(|&entity| {
        let Some(before) = comparison.predecessors[entity] else { return new.is_named_outside(entity) };
        // What no module refers to may still be called by the start-up code, or by code that the back end adds.
        let is_root = new.chosen(entity).linkage == Linkage::Strong
            && !referenced.contains(&entity)
            && new.definition(entity).is_some_and(|definition| matches!(definition.body, Body::Unprobed(_)));
        comparison.old_hashes.whole[before] != comparison.new_hashes().whole[entity]
            && (is_root || new.is_named_outside(entity) || is_exported(new, entity))
    });
    let removed = || {
        let is_gone = |&entity: &EntityId| is_definition(old, entity) && comparison.successors[entity].is_none();
        old.entities.keys().filter(is_gone).find(|&entity| {
            let symbol = old.chosen(entity);
            // A weak reference tells whether a function exists without calling it.
            old.is_named_outside(entity)
                || symbol.function().is_none() && symbol.linkage == Linkage::Strong && is_exported(old, entity)
        })
    };
    let (program, entity) = changed.map(|entity| (new, entity)).or_else(|| Some((old, removed()?)))?;
    let name = explain::source_name(program, entity).unwrap_or_else(|| source_names::GENERATED_CODE.into());
    Some(OutsideChange::UsedFromOutside(name))
}

impl Comparison {
    /// Whether a test was added to a framework's list, taken from it, or moved in it.
    pub fn has_other_tests(&self) -> bool {
        !registered(&self.old).map(|(key, _)| key).eq(registered(&self.new).map(|(key, _)| key))
    }

    /// Whether a test framework would print other line numbers when it reports a failure.
    pub fn has_moved_assertions(&self) -> bool {
        let lines = |program: &Program| -> BTreeSet<Fingerprint> {
            program.modules.iter().map(|module| module.hidden_lines).collect()
        };
        lines(&self.old) != lines(&self.new) && registered(&self.new).next().is_some()
    }
}
