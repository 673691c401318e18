//! Reads the comments with which a source file leaves lines out of its coverage.

use std::collections::BTreeMap;
use std::path::Path;

use spectrace_analyzer::coverage::Kept;
use spectrace_model::tokens::{TokenKind, tokens};

use super::files::source_lines;

/// gcovr takes all three.
const PREFIXES: [&str; 3] = ["LCOV", "GCOV", "GCOVR"];
const MARK: &str = "_EXCL_";

/// Gives each line of a file that is not kept whole. As in lcov, a section has the line that starts it, and not the one
/// that stops it. One that never stops leaves out nothing, so that a slip cannot hide the rest of a file.
pub fn excluded_lines(file: &Path) -> BTreeMap<u32, Kept> {
    let (text, mut excluded) = (source_lines(file).join("\n"), BTreeMap::new());
    let (mut starts, mut line, mut counted) = (BTreeMap::new(), 1, 0);
    let comments = tokens(&file.to_string_lossy(), text.as_bytes()).filter(|(kind, _)| *kind == TokenKind::Comment);
    for (_, comment) in comments.take(if text.contains(MARK) { usize::MAX } else { 0 }) {
        let marks = text.get(comment.clone()).unwrap_or_default().match_indices(MARK).map(|(at, _)| comment.start + at);
        for at in marks.filter(|&at| PREFIXES.iter().any(|prefix| text[..at].ends_with(prefix))) {
            (line, counted) = (line + text[counted..at].matches('\n').count() as u32, at);
            let word = &text[at + MARK.len()..];
            let (kept, word) = word.strip_prefix("BR_").map_or((Kept::Nothing, word), |it| (Kept::WithoutBranches, it));
            let lines = match word {
                _ if word.starts_with("LINE") => Some(line..line + 1),
                _ if word.starts_with("STOP") => starts.remove(&kept).map(|start: u32| start..line.max(start + 1)),
                _ => {
                    word.starts_with("START").then(|| starts.entry(kept).or_insert(line));
                    None
                }
            };
            for line in lines.into_iter().flatten() {
                excluded.entry(line).and_modify(|other| *other = kept.min(*other)).or_insert(kept);
            }
        }
    }
    excluded
}
