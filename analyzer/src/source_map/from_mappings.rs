//! Adds the functions that a front end has mapped.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use spectrace_model::mapping::{FunctionCode, MappedFunction, MappedPart, Point, Site, SourceMapping};
use spectrace_model::{Graph, SymbolId, names};

use super::SourceMapBuilder;
use super::builder::{FileNumber, IndexedBody};
use super::sums::Term;
use crate::Program;
use crate::program::relative_to;

impl SourceMapBuilder<'_> {
    /// Adds the functions that a build's compiler did not emit. Call it once all builds are in, since another may have.
    pub fn add_unused(&mut self, program: &Program) {
        for mapping in program.modules.iter().filter_map(|module| module.source_mapping()) {
            self.add_unrun(mapping, &program.image.root, |_| None);
        }
    }

    /// Adds, as never run, each function of a mapping that is not known yet. `name_of` gives the linker's name of one that
    /// was emitted, or `None` to leave it out.
    pub fn add_unrun(
        &mut self,
        mapping: &SourceMapping,
        root: &str,
        mut name_of: impl FnMut(SymbolId) -> Option<String>,
    ) {
        for function in &mapping.functions {
            let own = &function.parts[0];
            let file = self.file(relative_to(root, &mapping.files[own.file].path));
            let key = (file, [own.end.line, own.end.column]);
            let name = match &function.code {
                FunctionCode::Unused(name) => Some(name.clone()),
                FunctionCode::Emitted(_) if self.function_ids.contains_key(&key) => None,
                FunctionCode::Emitted(symbol) => name_of(*symbol),
            };
            let is_new =
                |name: &String| self.met.insert((file, name.clone())) && self.known_function(key, name).is_none();
            name.filter(is_new).inspect(|name| self.add_mapped(mapping, function, root, Err(name)));
        }
    }

    /// Adds a function with the `body` that counts it or, if it never ran, with the linker's name for it.
    pub(super) fn add_mapped(
        &mut self,
        mapping: &SourceMapping,
        function: &MappedFunction,
        root: &str,
        body: Result<&IndexedBody, &str>,
    ) {
        let symbol = body.map_or_else(|symbol| symbol, |it| it.program.linker_name(it.body));
        let name: Arc<str> = body.map_or_else(|symbol| names::readable(symbol).into(), |it| it.name.clone());
        let indexed = |site: Site| body.ok()?.site(site);
        let number = |part: &MappedPart| self.file(relative_to(root, &mapping.files[part.file].path));
        let (files, own): (Vec<FileNumber>, _) = (function.parts.iter().map(number).collect(), &function.parts[0]);
        let key = (files[0], [own.end.line, own.end.column]);
        let id = self.function(key, symbol, &name);
        let term = self.alone(id, indexed(Site::Edge(Graph::ENTRY_EDGE)));
        self.map.function_sums.0.extend(term);

        let mut own_lines = FxHashMap::default();
        for (index, part) in function.parts.iter().enumerate() {
            // All expansions of a macro add up.
            let (group, piece) = (if index == 0 { self.function_ids[&key][0].1.0 + 1 } else { 0 }, self.new_piece());
            for &(line, site) in &part.lines {
                let element = self.line((files[index], line), &name);
                self.map.line_sums.0.extend(indexed(site).map(|site| Term { element, group, piece, site }));
                own_lines.extend((index == 0).then_some((line, element)));
            }
        }
        self.add_own_lines(id, own_lines.values().copied());

        // What a macro holds belongs to the line that uses it. One use may expand another macro several times.
        let mut uses: FxHashMap<Point, u32> = FxHashMap::default();
        let ordinal = |part: &MappedPart| *uses.entry(part.used_at).and_modify(|count| *count += 1).or_default();
        let ordinals: Vec<u32> = function.parts.iter().map(ordinal).collect();
        for (index, part) in function.parts.iter().enumerate() {
            for &(start, end, site) in &part.regions {
                let at = if index == 0 { start } else { part.used_at };
                let Some(&line) = own_lines.get(&at.line) else { continue };
                let key = [at.column, ordinals[index], start.line, start.column, end.line, end.column];
                let element =
                    *self.region_ids.entry((line, key)).or_insert_with(|| self.map.regions.push_and_get_key(line));
                let term = self.alone(element, indexed(site));
                self.map.region_sums.0.extend(term);
            }
        }
        let mut seen: FxHashMap<(u32, Point), u32> = FxHashMap::default();
        for decision in &function.decisions {
            let at = function.place_of(decision);
            let Some(&line) = own_lines.get(&at.line) else { continue };
            // A `?:` and its condition's first operand can start together.
            let twin = *seen.entry((decision.part, decision.at)).and_modify(|count| *count += 1).or_default();
            let key =
                [at.column, ordinals[decision.part as usize], decision.at.line, decision.at.column + (twin << 24)];
            for &(label, site) in &decision.outcomes {
                self.add_outcome((line, key, label.to_string()), &name, indexed(site));
            }
        }
    }
}
