//! Finds the lines that a fault is in, from what differs between the faulty version and its base.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use spectrace_analyzer::Location;
use spectrace_analyzer::changes::{Change, ChangeKind};
use spectrace_analyzer::source_map::SourceMap;

use crate::study::edited_lines::EditedLines;
use crate::study::results::{FaultyLine, LineEvidence};
use crate::study::subject::Bug;

/// Gives the faulty lines, in order.
///
/// Those are the edited lines that have code. Where code is missing inside a function, they are the lines with code on
/// either side. Any other edit, such as one to a declaration or a macro, counts where it makes `changes` in the code:
/// in its own function or, if no edit is in any, everywhere.
pub fn find<'a>(
    edited: &[EditedLines],
    source_map: &SourceMap,
    changes: impl Iterator<Item = &'a Change>,
    bug: Option<&Bug>,
) -> Vec<FaultyLine> {
    let with_code = BTreeSet::from_iter(source_map.lines.iter().map(|line| &*line.location));
    let within = |file: &str, first: u32, last: u32| {
        let at = |line| Location { file: file.into(), line };
        Vec::from_iter((first <= last).then(|| with_code.range(at(first)..=at(last))).into_iter().flatten().copied())
    };
    let (mut found, given) = (BTreeMap::new(), bug.map_or(&[][..], |bug| &bug.faulty_lines));
    for (file, lines) in given {
        found.extend(within(file, *lines.start(), *lines.end()).into_iter().map(|line| (line, LineEvidence::Given)));
    }
    let in_code = changes.filter(|change| matches!(change.kind, ChangeKind::Code | ChangeKind::Referent { .. }));
    let changed = BTreeSet::from_iter(in_code.filter_map(|change| with_code.get(&change.location).copied()));
    for EditedLines { file, lines } in edited.iter().filter(|_| given.is_empty()) {
        let own = within(file, lines.start, lines.end - 1);
        found.extend(own.iter().map(|&line| (line, LineEvidence::Edit)));
        let around = source_map.functions.iter().filter(|_| own.is_empty()).filter_map(|function| {
            let all = Vec::from_iter(function.lines.iter().map(|&line| &*source_map.lines[line].location));
            let next = all.partition_point(|at| at.line < lines.start);
            let neighbours = [*all.get(next.checked_sub(1)?)?, *all.get(next)?];
            (neighbours[0].file == *file).then_some((neighbours, all))
        });
        // A closure lies inside another function.
        let Some((neighbours, all)) = around.min_by_key(|([before, after], _)| after.line - before.line) else {
            continue;
        };
        let affected = Vec::from_iter(all.into_iter().filter(|line| !lines.is_empty() && changed.contains(line)));
        let (lines, evidence) = if affected.is_empty() {
            (neighbours.into(), LineEvidence::Omission)
        } else {
            (affected, LineEvidence::Code)
        };
        lines.into_iter().for_each(|line| _ = found.entry(line).or_insert(evidence));
    }
    if found.is_empty() && given.is_empty() {
        found.extend(changed.into_iter().map(|line| (line, LineEvidence::Code)));
    }
    found.into_iter().map(|(at, evidence)| FaultyLine { file: at.file.clone(), line: at.line, evidence }).collect()
}

/// Gives the problem of a bug whose faulty lines cannot all be ranked.
pub fn problem(bug: &Bug, found: &[FaultyLine]) -> Option<String> {
    let has_code = |file: &String, lines: &RangeInclusive<u32>| {
        found.iter().any(|it| it.file == *file && lines.contains(&it.line))
    };
    match bug.faulty_lines.iter().find(|(file, lines)| !has_code(file, lines)) {
        Some((file, lines)) => Some(format!("the faulty lines at `{file}:{}` have no code with probes", lines.start())),
        None => found.is_empty().then(|| "none of its faulty lines has code with probes".into()),
    }
}
