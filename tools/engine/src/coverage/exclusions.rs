//! Reads the comments with which a source file leaves lines out of its coverage.

use std::collections::BTreeMap;

use spectrace_analyzer::coverage::Kept;

/// gcovr takes all three.
const PREFIXES: [&str; 3] = ["LCOV_EXCL_", "GCOV_EXCL_", "GCOVR_EXCL_"];

/// Gives each line that is not kept whole. As in lcov, a section has the line that starts it, but not the one that stops
/// it, unless that line starts it too.
pub fn excluded_lines(lines: &[String]) -> BTreeMap<u32, Kept> {
    let (mut excluded, mut in_section) = (BTreeMap::new(), [false; 2]);
    for (line, number) in lines.iter().zip(1..) {
        let has = |kind: &str, word: &str| {
            line.contains("_EXCL_") && PREFIXES.iter().any(|prefix| line.contains(&format!("{prefix}{kind}{word}")))
        };
        for ((kind, kept), is_inside) in
            [("BR_", Kept::WithoutBranches), ("", Kept::Nothing)].into_iter().zip(&mut in_section)
        {
            let starts = has(kind, "START");
            *is_inside = (*is_inside || starts) && !has(kind, "STOP");
            excluded.extend((*is_inside || starts || has(kind, "LINE")).then_some((number, kept)));
        }
    }
    excluded
}
