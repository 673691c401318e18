//! One-token changes to a line of C, C++ or Rust.

const REPLACEMENTS: [(&str, &str); 16] = [
    (" < ", " <= "),
    (" <= ", " < "),
    (" > ", " >= "),
    (" >= ", " > "),
    (" == ", " != "),
    (" != ", " == "),
    (" + ", " - "),
    (" - ", " + "),
    (" += ", " -= "),
    (" * ", " + "),
    (" && ", " || "),
    (" || ", " && "),
    (" true", " false"),
    (" false", " true"),
    (" 0", " 1"),
    (" 1", " 2"),
];

/// Every line that one replacement outside a comment makes of this one.
pub fn mutations(line: &str) -> Vec<String> {
    let code_len = ["//", "/*"].iter().filter_map(|start| line.find(start)).min().unwrap_or(line.len());
    let code = if line.trim_start().starts_with("**") { "" } else { &line[..code_len] };
    let replace = |(from, to): (&'static str, &'static str)| {
        code.match_indices(from).map(move |(at, _)| [&line[..at], to, &line[at + from.len()..]].concat())
    };
    REPLACEMENTS.into_iter().flat_map(replace).collect()
}
