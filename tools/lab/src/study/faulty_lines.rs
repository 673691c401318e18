//! Finds the lines that a fault is in, from what differs between the faulty version and its base.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use spectrace_analyzer::Location;
use spectrace_analyzer::changes::{Change, ChangeKind};
use spectrace_analyzer::source_map::SourceMap;
use spectrace_model::Result;

use crate::study::results::{FaultyLine, LineEvidence};
use crate::study::subject::Bug;
use crate::versions::{Edits, Hunk, read_if_any, without_rust_tests};

/// Lines of the faulty version, from 1, that the base has otherwise. The range is empty where lines are missing.
pub struct EditedLines {
    file: String,
    lines: Range<u32>,
    /// They hold nothing but comments, if anything.
    is_omission: bool,
}

/// Lists the edits that can be part of a fault. That leaves out those to comments, and to the tests of a bug.
pub fn edited(edits: &Edits, [base, faulty]: [&Path; 2], bug: Option<&Bug>) -> Result<Vec<EditedLines>> {
    let mut edited = Vec::new();
    let files = BTreeSet::from_iter(edits.hunks.iter().map(|hunk| &hunk.file));
    for file in files.into_iter().filter(|file| !bug.is_some_and(|bug| bug.test_code.has_file(file))) {
        let read = |root: &Path| -> Result<Vec<u8>> {
            let text = read_if_any(&root.join(file))?.unwrap_or_default();
            Ok(if bug.is_some() { without_rust_tests(file, &text).0 } else { text })
        };
        let (old, new) = (read(base)?, read(faulty)?);
        let [old_lines, new_lines] =
            [&old, &new].map(|text| Vec::from_iter(text.split_inclusive(|&byte| byte == b'\n')));
        for Hunk { old, new, .. } in Hunk::between(file, Some(&old), Some(&new)) {
            let code = code_of(&new_lines[new.clone()]);
            if code_of(&old_lines[old]) != code {
                let lines = new.start as u32 + 1..new.end as u32 + 1;
                edited.push(EditedLines { file: file.to_string_lossy().into(), lines, is_omission: code.is_empty() });
            }
        }
    }
    Ok(edited)
}

/// Gives lines without their indentation, less those that are blank or only a comment.
fn code_of<'a>(lines: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let is_comment = |line: &[u8]| {
        let is_closed_early = memchr::memmem::find(line, b"*/").is_some_and(|end| end + 2 < line.len());
        line.starts_with(b"//")
            || line == b"*"
            || [b"/*", b"*/", b"* "].iter().any(|start| line.starts_with(*start))
                && !is_closed_early
                && !line.ends_with(b";")
    };
    lines.iter().map(|line| line.trim_ascii()).filter(|line| !line.is_empty() && !is_comment(line)).collect()
}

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
    for EditedLines { file, lines, is_omission } in edited.iter().filter(|_| given.is_empty()) {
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
        let affected = Vec::from_iter(all.into_iter().filter(|line| !is_omission && changed.contains(line)));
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
