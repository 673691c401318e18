//! Lists changed lines for a person.

use std::path::Path;

use rustc_hash::FxHashMap;
use spectrace_analyzer::changes::ChangedLine;
use spectrace_engine::coverage::source_lines;
use spectrace_model::{printable, text_as_path};

/// A line of source is cut to so many characters.
const WIDTH: usize = 100;

/// Gives a line of text for each of the first `most`, with its source if that is in `root`, and one for the rest.
pub fn changed_lines_text(lines: &[ChangedLine], most: usize, root: Option<&Path>) -> Vec<String> {
    let mut sources = FxHashMap::default();
    let describe = |ChangedLine { location, function, .. }: &ChangedLine| {
        let read = || root.map(|root| source_lines(&root.join(text_as_path(&location.file)))).unwrap_or_default();
        let source = sources.entry(location.file.clone()).or_insert_with(read);
        let text = source.get((location.line as usize).wrapping_sub(1)).map(|text| text.trim().chars().take(WIDTH));
        printable(&format!(
            "{location}, in {function}{}",
            text.map(|it| format!(": {}", String::from_iter(it))).unwrap_or_default()
        ))
    };
    let more = lines.len().checked_sub(most).filter(|&more| more > 0).map(|more| format!("and {more} more"));
    lines.iter().take(most).map(describe).chain(more).collect()
}
