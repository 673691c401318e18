//! Ties the front end's coverage records to the model's graphs, so that our own probes give every count of the source.

mod facts;
mod format;
mod records;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use spectrace_model::mapping::{
    Counter, FrontEndFunction, FrontEndRegion, FunctionCode, FunctionFacts, LineHash, MappedFile, MappedFunction,
    Point, RegionKind, SourceMapping, SourceText, map_function,
};
use spectrace_model::{FileId, Graph, IdVec, Mode, Module, PassSettings, text_as_path};

use crate::filter::FunctionFilter;
use crate::ir::{IrModule, Opcode, Value};
use crate::lift::{FileTable, Lifted, ProbedFunction};

pub use records::{FrontEndRecords, read, remove};

/// Adds the mapping to the model. Gives the calls that need a probe after them, in the order of their slots.
pub fn add<'m>(
    module: &IrModule<'m>,
    lifted: &mut Lifted<'m>,
    records: FrontEndRecords,
    settings: &PassSettings,
) -> Vec<Value<'m>> {
    let Lifted { model, functions: probed, flows } = lifted;
    let probed: FxHashMap<&[u8], &ProbedFunction> =
        probed.iter().map(|it| (it.blocks.of_node[Graph::ENTRY].name(), it)).collect();
    let (mut files, filter) = (FileTable::new(module), FunctionFilter::new(settings));
    let FrontEndRecords { files: names, mut functions } = records;
    let ids: IdVec<FileId, FileId> = names.iter().map(|name| files.id(&names[0], name)).collect();
    functions.retain(|function| function.regions.parts.iter().all(|(file, _)| ids.get(*file).is_some()));
    functions.iter_mut().flat_map(|function| &mut function.regions.parts).for_each(|(file, _)| *file = ids[*file]);
    // A function with code and no counters has an attribute which says that it is not to be counted.
    let has_code = |name: &str| module.get_function(name).is_some_and(|it| !Value::of(it).is_declaration());
    functions.retain(|function| match (function.regions.parts.first(), String::from_utf8_lossy(&function.symbol)) {
        (Some(_), _) if !function.increments.is_empty() => probed.contains_key(&function.symbol[..]),
        (Some(&(file, _)), name) => !has_code(&name) && filter.includes(&name, &files.paths[file]),
        (None, _) => false,
    });
    mark_nested(&mut Vec::from_iter(functions.iter_mut().map(|function| &mut function.regions)));

    let used: BTreeSet<FileId> = functions.iter().flat_map(|it| &it.regions.parts).map(|(file, _)| *file).collect();
    let texts: IdVec<FileId, SourceText> = files
        .paths
        .iter_enumerated()
        .map(|(id, path)| used.contains(&id).then(|| read_text(path)).flatten().unwrap_or_default())
        .collect();
    let (mut mapped, mut calls) = (Vec::new(), Vec::new());
    for record in &functions {
        let Some((start, end)) = record.regions.extent(0) else { continue };
        let emitted = probed.get(&record.symbol[..]).map(|it| it.blocks.of_node[Graph::ENTRY]);
        if may_become_alias(&record.symbol, emitted) && !texts[record.regions.parts[0].0].has_statement(start, end) {
            continue;
        }
        let Some(ProbedFunction { symbol, blocks }) = probed.get(&record.symbol[..]) else {
            let code = FunctionCode::Unused(String::from_utf8_lossy(&record.symbol).into());
            mapped.extend(map_function((code, &record.regions), None, &texts));
            continue;
        };
        let point_of = |at: Value| {
            let position = files.position(at);
            let is_own = position.file == record.regions.parts[0].0 && (start.line..=end.line).contains(&position.line);
            is_own.then(|| Point { line: position.line, column: at.column() })
        };
        let facts = FunctionFacts {
            graph: &model.symbols[*symbol].function().expect("it has probes").graph,
            nodes: facts::of_nodes(blocks, &record.increments, flows, point_of),
            is_rust: model.is_rust(),
        };
        let code = FunctionCode::Emitted(*symbol);
        let Some(mut function) = map_function((code, &record.regions), Some(&facts), &texts) else { continue };
        // In a trace, each such probe would be one more event.
        function.probed_calls.retain(|_| model.mode != Mode::Trace);
        function.first_return = calls.len() as u32;
        for of_node in function.probed_calls.chunk_by(|one, next| one.node == next.node) {
            let all = Vec::from_iter(facts::calls(blocks.of_node[of_node[0].node]));
            calls.extend(of_node.iter().map(|call| all[call.index as usize]));
        }
        mapped.push(function);
    }
    finish(model, mapped, &files, &texts);
    calls
}

/// Whether a function is a destructor that, if its body is empty, clang replaces with its base's when it optimizes. It
/// would then seem unused.
fn may_become_alias(symbol: &[u8], emitted: Option<Value>) -> bool {
    let only_calls_base = |function: Value| {
        function.blocks().flat_map(facts::calls).count() == 1
            && function.body().all(|at| at.opcode() != Opcode::GetElementPtr)
    };
    symbol.starts_with(b"_Z") && symbol.ends_with(b"D2Ev") && emitted.is_none_or(only_calls_base)
}

/// Reads a source file. One that was compiled from a pipe is not waited for.
fn read_text(path: &str) -> Option<SourceText> {
    let file = Some(text_as_path(path)).filter(|file| file.is_file())?;
    Some(SourceText::new(path, std::fs::read(file).ok()?))
}

/// Gives each function a region for every other that lies inside it, whose lines are not its own.
fn mark_nested(functions: &mut [&mut FrontEndFunction]) {
    let extent = |function: &FrontEndFunction| function.extent(0).map(|(start, end)| (function.parts[0].0, start, end));
    let extents: BTreeSet<(FileId, Point, Point)> = functions.iter().filter_map(|function| extent(function)).collect();
    for function in functions {
        let Some((file, first, last)) = extent(function).filter(|(_, first, last)| first < last) else { continue };
        let inside = extents.range((file, first, last)..(file, last, last)).filter(|it| it.1 > first && it.2 < last);
        let nested =
            |&(_, start, end): &_| FrontEndRegion { start, end, kind: RegionKind::Nested, count: Counter::Zero };
        function.parts[0].1.extend(inside.map(nested));
    }
}

/// Lists only the files that the functions have, each with the hashes of their lines.
fn finish(
    model: &mut Module,
    mut functions: Vec<MappedFunction>,
    files: &FileTable,
    texts: &IdVec<FileId, SourceText>,
) {
    functions.sort_by(|one, other| one.code.cmp(&other.code));
    let mut ranges: BTreeMap<FileId, BTreeSet<(u32, u32)>> = BTreeMap::new();
    for part in functions.iter().flat_map(|function| &function.parts) {
        ranges.entry(part.file).or_default().insert((part.start.line, part.end.line));
    }
    let ids: FxHashMap<FileId, FileId> = ranges.keys().copied().zip((0..).map(FileId)).collect();
    functions.iter_mut().flat_map(|function| &mut function.parts).for_each(|part| part.file = ids[&part.file]);
    let file = |(id, ranges): (FileId, BTreeSet<(u32, u32)>)| {
        let (mut hashes, mut next): (Vec<(u32, Vec<LineHash>)>, u32) = (Vec::new(), 0);
        for (first, last) in ranges.into_iter().filter(|&(first, _)| texts[id].hash(first).is_some()) {
            hashes.extend((first > next).then_some((first, Vec::new())));
            let run = &mut hashes.last_mut().expect("lines start at 1").1;
            run.extend((first.max(next)..=last).map_while(|line| texts[id].hash(line)));
            next = next.max(last + 1);
        }
        MappedFile { path: files.paths[id].clone(), code: texts[id].fingerprint, hashes }
    };
    model.mapping = SourceMapping { files: ranges.into_iter().map(file).collect(), functions }.encode();
}
