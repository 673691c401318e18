//! Lists the lines of the new version that were edited, where that has changed the code.
//!
//! The lockstep walk stops at the first difference on each path, and so does not see the others. The hashes of the source's
//! lines show them all.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use similar::{Algorithm, DiffOp, capture_diff_slices};
use spectrace_model::mapping::{FunctionCode, LineHash, MappedFile, MappedFunction, Site, SourceMapping};
use spectrace_model::{EdgeId, Label, Module, NodeId, names};

use super::side::Side;
use super::{ChangeKind, Comparison, lockstep, source_names};
use crate::program::{FailureLines, relative_to};
use crate::{BodyId, Location, Program};

/// A line of the new version that has changed. The field names are those of the JSON output.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ChangedLine {
    #[serde(flatten)]
    pub location: Location,
    /// What the source calls its function.
    pub function: String,
    #[serde(skip)]
    pub kind: LineChange,
}

/// How a line has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LineChange {
    /// It was edited, and every run of it passes changed code first. So no run of the old version has run it.
    New,
    /// It was edited, or code beside it was deleted.
    Edited,
    /// Its text is the same, but not a type, a constant or data that it uses.
    Affected,
    /// It is where its function first differs, and the function's edits are on other lines.
    Beside,
    /// Its text is the same, and its function has moved. It may differ only in `__LINE__`.
    Moved,
}

/// The lines of one file that are new, and those next to a deletion.
#[derive(Default)]
struct Edits {
    added: BTreeSet<u32>,
    beside_deleted: BTreeSet<u32>,
}

impl Comparison {
    /// Lists the changed lines, in order.
    pub fn changed_lines(&self) -> Vec<ChangedLine> {
        let (old, new) = (&*self.old, &*self.new);
        let edits = edits(old, new);
        let mut found: BTreeMap<Location, (LineChange, String)> = BTreeMap::new();
        let mut add = |location: Location, kind: LineChange, symbol: &str| {
            let name = || (kind, source_names::function(symbol).unwrap_or_else(|| names::readable(symbol)));
            let known = found.entry(location).or_insert_with(name);
            // A line is new only if it is so in every function that has it.
            known.0 = if known.0.max(kind) == LineChange::Edited { LineChange::Edited } else { known.0.min(kind) };
        };
        let mut explained = FxHashSet::default();
        let own = FxHashSet::from_iter(own_modules(new, old).map(Arc::as_ptr));
        let is_own = |&body: &BodyId| own.contains(&Arc::as_ptr(&new.modules[new.bodies[body].module]));
        for body in new.bodies.keys().filter(|_| !edits.is_empty()).filter(is_own) {
            let Some((mapping, function)) = new.mapped(body) else { continue };
            let lines = edited_lines(mapping, function, (&new.image.root, &edits));
            let Some(unchanged) = (!lines.is_empty()).then(|| self.unchanged_nodes(body)).flatten() else { continue };
            explained.insert(new.entity_of_body(body));
            let is_unchanged =
                |site: Site| site.node(&new.function(body).graph).is_some_and(|it| unchanged.contains(&it));
            for (location, is_added, site) in lines {
                let kind = if is_added && !is_unchanged(site) { LineChange::New } else { LineChange::Edited };
                add(location, kind, new.linker_name(body));
            }
        }
        for mapping in own_modules(new, old).filter_map(|module| module.source_mapping()) {
            for function in &mapping.functions {
                let FunctionCode::Unused(symbol) = &function.code else { continue };
                let added = edited_lines(mapping, function, (&new.image.root, &edits)).into_iter().filter(|it| it.1);
                added.for_each(|(location, ..)| add(location, LineChange::New, symbol));
            }
        }
        for (&body, edges) in &self.dangerous {
            let Some(counterpart) = self.counterparts(body).first().map(|side| side.body) else { continue };
            let start =
                |program: &Program, body| program.mapped(body).map(|(_, function)| function.parts[0].start.line);
            for &(edge, change) in edges {
                let change = &self.changes[change];
                let kind = match change.kind {
                    ChangeKind::Code if start(old, body) != start(new, counterpart) => LineChange::Moved,
                    ChangeKind::Code if explained.contains(&new.entity_of_body(counterpart)) => LineChange::Beside,
                    ChangeKind::Code | ChangeKind::Referent { .. } => LineChange::Affected,
                    _ => continue,
                };
                let location = self.changed_switch(body, edge).unwrap_or_else(|| change.location.clone());
                if location.line > 0 {
                    add(nearest_line(new, counterpart, &location), kind, new.linker_name(counterpart));
                }
            }
        }
        found.into_iter().map(|(location, (kind, function))| ChangedLine { location, function, kind }).collect()
    }

    /// Locates the new `switch` that an old edge leaves, if that has gained or lost a case. No test can run a lost one.
    fn changed_switch(&self, body: BodyId, edge: EdgeId) -> Option<Location> {
        let (alignment, source) = (self.alignment(body)?, self.old.function(body).graph.edges[edge].from);
        let before = &self.old.plan(body).adjacency.outgoing[source];
        let default = alignment.old_to_new[*before.iter().find(|&&it| self.old.label(body, it) == Label::Default)?]?;
        let new_source = self.new.function(alignment.counterpart).graph.edges[default].from;
        let after = &self.new.plan(alignment.counterpart).adjacency.outgoing[new_source];
        let is_same = before.len() == after.len() && before.iter().all(|&it| alignment.old_to_new[it].is_some());
        (!is_same).then(|| self.new.edge_location(alignment.counterpart, default))
    }

    /// Gives the nodes of a new body that a run can reach without meeting a change, or `None` if nothing in it has changed.
    fn unchanged_nodes(&self, body: BodyId) -> Option<FxHashSet<NodeId>> {
        let before = self.predecessors[self.new.entity_of_body(body)].map(|entity| &self.old.entities[entity].bodies);
        let unit = self.new.unit(self.new.bodies[body].module);
        let own = |bodies: &Vec<BodyId>| {
            bodies.iter().find(|&&it| self.old.unit(self.old.bodies[it].module) == unit).or(bodies.first()).copied()
        };
        let Some(before) = before.and_then(own) else { return Some(FxHashSet::default()) };
        let walk =
            lockstep::walk(self.old_side(before), Side::new(&self.new, self.new.hashes(FailureLines::LeftOut), body));
        (!walk.divergences.is_empty()).then(|| walk.pairs.into_iter().map(|(_, node)| node).collect())
    }
}

/// Gives the line of a body's own text that counts for an instruction's line: the last up to it, or else the first.
fn nearest_line(program: &Program, body: BodyId, location: &Location) -> Location {
    let Some((mapping, function)) = program.mapped(body) else { return location.clone() };
    let own = &function.parts[0];
    let file = relative_to(&program.image.root, &mapping.files[own.file].path);
    let before = own.lines.iter().rfind(|&&(line, _)| file == location.file && line <= location.line);
    before.or(own.lines.first()).map_or(location.clone(), |&(line, _)| Location { file: file.into(), line })
}

/// Lists a function's lines that the edits touch, each with whether it was added, and with a site.
fn edited_lines(
    mapping: &SourceMapping,
    function: &MappedFunction,
    (root, edits): (&str, &FxHashMap<&str, Edits>),
) -> Vec<(Location, bool, Site)> {
    let mut found = Vec::new();
    for part in function.parts.iter().filter(|part| part.start <= part.end) {
        let file = relative_to(root, &mapping.files[part.file].path);
        let Some(Edits { added, beside_deleted }) = edits.get(file) else { continue };
        let touched = added.range(part.line_range()).chain(beside_deleted.range(part.line_range()));
        for &line in touched {
            // Rust has no region for some lines, such as a constant argument's. The line before stands for those.
            let upto = &part.lines[..part.lines.partition_point(|it| it.0 <= line)];
            let sites = upto.iter().rev().take_while(|it| Some(it.0) == upto.last().map(|last| last.0));
            found
                .extend(sites.map(|&(at, site)| (Location { file: file.into(), line: at }, added.contains(&at), site)));
        }
    }
    found
}

/// Lists the modules of one program that the other lacks.
fn own_modules<'a>(one: &'a Program, other: &Program) -> impl Iterator<Item = &'a Arc<Module>> + use<'a> {
    let shared = FxHashSet::from_iter(other.image.modules.iter().map(|linked| linked.digest));
    one.modules
        .iter()
        .zip(&one.image.modules)
        .filter(move |(_, linked)| !shared.contains(&linked.digest))
        .map(|it| it.0)
}

fn files<'a>(root: &'a str, modules: impl Iterator<Item = &'a Arc<Module>>) -> FxHashMap<&'a str, Vec<&'a MappedFile>> {
    let mut files: FxHashMap<&str, Vec<&MappedFile>> = FxHashMap::default();
    for file in modules.filter_map(|module| module.source_mapping()).flat_map(|mapping| &mapping.files) {
        files.entry(relative_to(root, &file.path)).or_default().push(file);
    }
    files
}

/// Compares the text of each file that a changed module has. An old version without mappings gives nothing.
fn edits<'a>(old: &'a Program, new: &'a Program) -> FxHashMap<&'a str, Edits> {
    let [old_root, new_root] = [&old.image.root, &new.image.root];
    let (mut before, mut after) = (files(old_root, own_modules(old, new)), files(new_root, own_modules(new, old)));
    if after.keys().any(|file| !before.contains_key(file)) {
        before = files(old_root, old.modules.iter());
    }
    let is_known =
        |file, copy: &MappedFile| before.get(file).is_some_and(|all| all.iter().any(|it| it.code == copy.code));
    after.retain(|file, copies| !before.is_empty() && !copies.iter().all(|copy| is_known(*file, copy)));
    // rustc keeps a module of an edited file if its own functions are as they were.
    let own = FxHashSet::from_iter(own_modules(new, old).map(Arc::as_ptr));
    let has_edited_file = |module: &Module| module.files.iter().any(|it| after.contains_key(relative_to(new_root, it)));
    let kept = files(new_root, new.modules.iter().filter(|it| !own.contains(&Arc::as_ptr(it)) && has_edited_file(it)));
    let code = |file: &str, copies: Option<&Vec<&MappedFile>>| -> (Vec<u32>, Vec<LineHash>) {
        let lines = copies.into_iter().chain(kept.get(file)).flatten().flat_map(|copy| copy.lines());
        BTreeMap::from_iter(lines.filter(|(_, hash)| !hash.is_blank())).into_iter().unzip()
    };
    after
        .iter()
        .map(|(&file, copies)| (file, Edits::between(&code(file, before.get(file)).1, code(file, Some(copies)))))
        .collect()
}

impl Edits {
    fn between(before: &[LineHash], (lines, after): (Vec<u32>, Vec<LineHash>)) -> Self {
        let (mut edits, operations) = (Self::default(), capture_diff_slices(Algorithm::Patience, before, &after));
        let is_brace = |operation: &DiffOp| {
            let changed = [&before[operation.old_range()], &after[operation.new_range()]].concat();
            changed == [LineHash::of(b"}")]
        };
        let mut rest = &operations[..];
        while let [operation, others @ ..] = rest {
            rest = others;
            match (operation, others) {
                // Lines that have moved into or out of a block look like a brace that has moved past them.
                (_, [moved, other, others @ ..])
                    if is_brace(operation) && is_brace(other) && operation.tag() != other.tag() =>
                {
                    edits.added.extend(&lines[moved.new_range()]);
                    rest = others;
                }
                (DiffOp::Equal { .. }, _) => {}
                (DiffOp::Delete { new_index, .. }, _) => edits.beside_deleted.extend(lines.get(*new_index)),
                _ => edits.added.extend(&lines[operation.new_range()]),
            }
        }
        edits
    }
}
