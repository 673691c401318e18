//! Finds the lines in which the code of a faulty version differs from its base's, whatever their comments and layout.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use spectrace_model::Result;

use crate::study::subject::Bug;
use crate::versions::{Edits, Hunk, read_if_any, rust_tests};

const SOURCE_ENDINGS: [&str; 14] =
    ["c", "h", "cc", "cpp", "cxx", "c++", "hh", "hpp", "hxx", "inc", "inl", "ipp", "tcc", "rs"];

/// Lines of the faulty version, from 1, that the base has otherwise. The range is empty where lines are missing.
#[derive(Debug, PartialEq)]
pub struct EditedLines {
    pub file: String,
    pub lines: Range<u32>,
}

/// Lists the edits that can be part of a fault. That leaves out those to the tests of a bug.
pub fn between(edits: &Edits, roots: [&Path; 2], bug: Option<&Bug>) -> Result<Vec<EditedLines>> {
    let mut edited = Vec::new();
    let files = BTreeSet::from_iter(edits.hunks.iter().map(|hunk| &hunk.file));
    for file in files.into_iter().filter(|file| !bug.is_some_and(|bug| bug.test_code.has_file(file))) {
        let [old, new] = roots.map(|root| read_if_any(&root.join(file)).map(Option::unwrap_or_default));
        edited.extend(in_file(file, [&old?, &new?], bug.is_some()));
    }
    Ok(edited)
}

fn in_file(file: &Path, texts: [&[u8]; 2], skips_tests: bool) -> Vec<EditedLines> {
    let [old, new] = texts.map(|text| code_lines(file, text, skips_tests));
    let joined =
        |lines: &[(u32, Vec<u8>)]| Vec::from_iter(lines.iter().flat_map(|(_, line)| line.iter().chain(b"\n").copied()));
    let mut hunks = Hunk::between(file, Some(&joined(&old)), Some(&joined(&new)));
    // What a fix needs around its real edit is not where the fault is.
    let is_scaffolding = |hunk: &Hunk| {
        let is_brace = |line: &[u8]| line.iter().all(|byte| b"{}); ".contains(byte));
        new[hunk.new.clone()].iter().all(|(_, line)| is_brace(line))
            && old[hunk.old.clone()].iter().all(|(_, line)| is_brace(line) || is_bare_declaration(line))
    };
    if !hunks.iter().all(is_scaffolding) {
        hunks.retain(|hunk| !is_scaffolding(hunk));
    }
    let after = |count: usize| count.checked_sub(1).map_or(1, |last| new[last].0 + 1);
    let lines = |range: Range<usize>| {
        (if range.is_empty() { after(range.start) } else { new[range.start].0 })..after(range.end)
    };
    hunks.into_iter().map(|hunk| EditedLines { file: file.to_string_lossy().into(), lines: lines(hunk.new) }).collect()
}

/// Says whether a line only declares variables, as `char *end;` does.
fn is_bare_declaration(line: &[u8]) -> bool {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let words = Vec::from_iter(line.split(|byte| !is_word(byte)).filter(|word| !word.is_empty()));
    let statements = ["return", "goto", "break", "continue", "throw", "delete", "else", "case", "default", "co_return"];
    line.ends_with(b";")
        && line.iter().all(|byte| is_word(byte) || b" \t*,[]:;".contains(byte))
        && words.len() > 1
        && !statements.iter().any(|statement| words.contains(&statement.as_bytes()))
}

/// Gives each line that has code with its number, and without its comments and indentation. Other files stay as they are.
fn code_lines(file: &Path, text: &[u8], skips_tests: bool) -> Vec<(u32, Vec<u8>)> {
    let ending = file.extension().unwrap_or_default().to_ascii_lowercase();
    if !SOURCE_ENDINGS.iter().any(|known| ending == *known) {
        return (1..).zip(text.split(|&byte| byte == b'\n').map(Vec::from)).collect();
    }
    let (tests, code) =
        (if skips_tests { rust_tests::lines(file, text) } else { Vec::new() }, without_comments(text, ending == "rs"));
    let lines = (1..).zip(code.split(|&byte| byte == b'\n').map(|line| line.trim_ascii().to_vec()));
    lines
        .filter(|(number, line)| !line.is_empty() && !tests.iter().any(|test| test.contains(&(*number as usize))))
        .collect()
}

/// Removes the comments of C, C++ or Rust, and keeps their line breaks.
fn without_comments(mut text: &[u8], is_rust: bool) -> Vec<u8> {
    let mut code = Vec::with_capacity(text.len());
    while !text.is_empty() {
        let past = |start: usize, end: &[u8]| {
            memchr::memmem::find(&text[start..], end).map_or(text.len(), |at| start + at + end.len())
        };
        let (len, is_comment) = match text {
            [b'/', b'/', ..] => (past(2, b"\n"), true),
            [b'/', b'*', ..] => (block_len(text, is_rust), true),
            [b'R', b'"', ..] if !is_rust => {
                let start = past(2, b"(");
                (past(start, &[b")", &text[2..start.max(3) - 1], b"\""].concat()), false)
            }
            [b'r', rest @ ..] if is_rust && rest.iter().find(|&&byte| byte != b'#') == Some(&b'"') => {
                let start = past(1, b"\"");
                (past(start, &[b"\"", &text[1..start - 1]].concat()), false)
            }
            [b'"', ..] => (quoted_len(text, is_rust), false),
            // Any other apostrophe starts a lifetime, or separates digits.
            [b'\'', b'\\', ..] | [b'\'', _, b'\'', ..] => (quoted_len(text, false), false),
            _ => (1, false),
        };
        code.extend(text[..len].iter().filter(|&&byte| !is_comment || byte == b'\n'));
        text = &text[len..];
    }
    code
}

fn block_len(text: &[u8], nests: bool) -> usize {
    let (mut len, mut depth) = (2, 1);
    while depth > 0 && len < text.len() {
        (len, depth) = match &text[len..] {
            [b'*', b'/', ..] => (len + 2, depth - 1),
            [b'/', b'*', ..] if nests => (len + 2, depth + 1),
            _ => (len + 1, depth),
        };
    }
    len
}

/// Measures up to the quote that closes the first.
fn quoted_len(text: &[u8], spans_lines: bool) -> usize {
    let mut len = 1;
    while text.get(len).is_some_and(|&byte| byte != text[0] && (spans_lines || byte != b'\n')) {
        len += 1 + usize::from(text[len] == b'\\');
    }
    text.len().min(len + 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn edited(file: &str, fixed: &str, faulty: &str) -> Vec<(u32, u32)> {
        let found = in_file(file.as_ref(), [fixed, faulty].map(str::as_bytes), true);
        found.into_iter().map(|it| (it.lines.start, it.lines.end)).collect()
    }

    #[test]
    fn comments_and_indentation_are_no_edit() {
        assert_eq!(edited("a.c", "x = a\n * f(b)\n;", "x = a\n * g(b)\n;"), [(2, 3)]);
        assert_eq!(
            edited("a.c", "a(); // big\n/* one\ntwo */\nb(1);", "a(); // large\n/* one\n2 */\n\nb(2);"),
            [(5, 6)]
        );
        assert_eq!(edited("a.c", "a();\nif (p) {\n  b();\n  c();\n}\nd();", "a();\nb();\nc();\nd();"), [(2, 2)]);
        assert_eq!(edited("a.c", "char *p;\na();\nb(p);", "a();\nb();"), [(2, 3)]);
        assert_eq!(edited("a.c", "a();\nreturn p;\nb();\nc(1);", "a();\nb();\nc(2);"), [(2, 2), (3, 4)]);
        assert_eq!(edited("list.txt", "// a\n", "// b\n"), [(1, 2)]);
    }

    #[test]
    fn what_looks_like_a_comment_in_a_literal_is_code() {
        for (file, start) in
            [("a.c", "'\"', \"\\\"//"), ("a.cc", "R\"x()\" //"), ("a.rs", "&'a r#\"\" //"), ("a.rs", "/* /* */ // */")]
        {
            assert_eq!(edited(file, &format!("{start} 1"), &format!("{start} 2")), [(1, 2)], "{start}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Default::default() })]

        #[test]
        fn any_text_keeps_its_line_breaks(text in "[/*\"'\\\\Rr#()a\n]{0,12}", is_rust: bool) {
            let breaks = |text: &[u8]| text.iter().filter(|&&byte| byte == b'\n').count();
            prop_assert_eq!(breaks(&without_comments(text.as_bytes(), is_rust)), breaks(text.as_bytes()));
        }
    }
}
