//! Tells a project's tests from the code that they test, and moves the tests of one version into another.

use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;

use glob::{MatchOptions, Pattern, PatternError};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use spectrace_model::{AtPath, Result};

use crate::versions::{folders, read_if_any};

const USUAL_NAMES: [&str; 14] = [
    "test",
    "tests",
    "testing",
    "testsuite",
    "unittest",
    "unittests",
    "test[-_.]*",
    "tests.*",
    "*[-_]test.*",
    "*[-_]tests.*",
    "*[-_]unittest.*",
    "*[a-z]Test.*",
    "*[a-z]Tests.*",
    "Tests",
];

/// The files that hold tests. In Rust, so does any top-level item under `#[test]` or `#[cfg(test)]`.
#[derive(Clone, Debug)]
pub struct TestCode {
    /// As the user gave them.
    pub globs: Vec<String>,
    /// Each with whether it names tests. The last that matches counts.
    patterns: Vec<(Pattern, bool)>,
}

impl TestCode {
    /// Adds globs to the usual names. As in `.gitignore`, one without a `/` matches at any depth, and `!` excepts.
    pub fn new(globs: &[String]) -> Result<Self, PatternError> {
        let pattern = |glob: &str| {
            let path = glob.trim_start_matches('!').trim_end_matches('/');
            let start = if path.contains('/') { "" } else { "**/" };
            let path = path.trim_start_matches("./").trim_start_matches('/');
            Ok((Pattern::new(&format!("{start}{path}"))?, !glob.starts_with('!')))
        };
        let all = USUAL_NAMES.into_iter().chain(globs.iter().map(String::as_str));
        Ok(Self { globs: globs.into(), patterns: all.map(pattern).collect::<Result<_, _>>()? })
    }

    /// Says whether a whole file is test code, by its path from the project's root.
    pub fn has_file(&self, path: &Path) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let matches = |pattern: &Pattern| path.ancestors().any(|path| pattern.matches_path_with(path, options));
        self.patterns.iter().rfind(|(pattern, _)| matches(pattern)).is_some_and(|&(_, is_test)| is_test)
    }

    /// Replaces the tests in the folder `to` with those in `from`. Every other line keeps its number.
    pub fn transplant(&self, from: &Path, to: &Path) -> Result<()> {
        for (path, entry) in folders::walk(to).collect::<Result<Vec<_>>>()? {
            if entry.file_type().is_dir() {
                continue;
            } else if self.has_file(&path) {
                folders::replace_file(entry.path(), None)?;
            } else if entry.file_type().is_file() && path.extension().is_some_and(|ending| ending == "rs") {
                let Some(donor) = read_if_any(&from.join(&path))? else { continue };
                let (mut text, own_tests) = without_rust_tests(&path, &fs::read(entry.path()).at(entry.path())?);
                let tests = without_rust_tests(&path, &donor).1;
                if tests.text != own_tests.text {
                    text.push(b'\n');
                    fs::write(entry.path(), [text, tests.text].concat()).at(entry.path())?;
                }
            }
        }
        for found in folders::walk(from) {
            let (path, entry) = found?;
            if self.has_file(&path) {
                let target = to.join(path);
                target.parent().map_or(Ok(()), fs::create_dir_all).at(&target)?;
                folders::copy_entry(&entry, &target).at(entry.path())?;
            }
        }
        Ok(())
    }
}

/// The tests that were taken out of a file.
#[derive(Default)]
pub struct RustTests {
    text: Vec<u8>,
    /// From 1.
    pub lines: Vec<RangeInclusive<usize>>,
}

/// Leaves blank lines in place of a file's tests, if it is one of Rust.
pub fn without_rust_tests(path: &Path, text: &[u8]) -> (Vec<u8>, RustTests) {
    let source = str::from_utf8(text).ok().filter(|_| path.extension().is_some_and(|ending| ending == "rs"));
    let lines = source.and_then(|source| source.parse().ok()).map(test_items).unwrap_or_default();
    let (mut rest, mut tests) = (Vec::new(), Vec::new());
    let mut items = lines.iter().peekable();
    for (line, number) in text.split_inclusive(|&byte| byte == b'\n').zip(1..) {
        while items.next_if(|item| *item.end() < number).is_some() {}
        let is_test = items.peek().is_some_and(|item| item.contains(&number));
        tests.extend(if is_test { line } else { b"" });
        rest.extend(if is_test { b"\n" } else { line });
    }
    (rest, RustTests { text: tests, lines })
}

/// Finds the lines of the top-level items that only tests are built with.
fn test_items(file: TokenStream) -> Vec<RangeInclusive<usize>> {
    let is_mark = |token: &TokenTree, mark| matches!(token, TokenTree::Punct(own) if own.as_char() == mark);
    let (mut items, mut start, mut is_test, mut is_attribute) = (Vec::new(), None, false, false);
    let mut tokens = file.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let first = *start.get_or_insert(token.span().start().line);
        let (group, was_attribute) =
            (if let TokenTree::Group(group) = &token { Some(group) } else { None }, is_attribute);
        is_attribute = is_mark(&token, '#');
        if let Some(attribute) = group.filter(|_| was_attribute) {
            let text = attribute.stream().to_string().replace(' ', "");
            is_test |= text == "test" || ["cfg(test)", "cfg(all(test,"].iter().any(|it| text.starts_with(it));
        }
        // An inner attribute belongs to the file, and not to the next item.
        let is_inner = was_attribute && is_mark(&token, '!') && tokens.next().is_some();
        let ends_block = group.is_some_and(|group| group.delimiter() == Delimiter::Brace);
        if is_inner || is_mark(&token, ';') || ends_block && !tokens.peek().is_some_and(|next| is_mark(next, ';')) {
            items.extend(is_test.then(|| first..=token.span().end().line));
            (start, is_test) = (None, false);
        }
    }
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_add_to_the_usual_names_and_except_from_them() {
        let code = TestCode::new(&["CMakeLists.txt", "/data/", "!src/test_util.c"].map(String::from)).unwrap();
        let tests = ["tests/a/b.c", "src/test_io/x.h", "src/io_test.cc", "a/CMakeLists.txt", "data/x", "src/tests.rs"];
        assert_eq!(tests.map(|path| code.has_file(path.as_ref())), [true; 6]);
        let others = ["src/latest.c", "contest/a.c", "src/data/x", "src/test_util.c", "Test.c"];
        assert_eq!(others.map(|path| code.has_file(path.as_ref())), [false; 5]);
    }

    #[test]
    fn rust_items_are_tests_by_their_attributes() {
        let source = "//! Crate.\n#[cfg(test)]\nuse a::{b,\nc};\nfn f() {}\n/// Doc.\n#[test]\nfn g() { \"}\"; }\n\
                      #[cfg(not(test))]\nfn h() {}\n#[cfg(test)]\nmod tests {\n}\nconst X: u8 = 1;";
        let (rest, tests) = without_rust_tests("a.rs".as_ref(), source.as_bytes());
        assert_eq!(tests.lines, [2..=4, 6..=8, 11..=13]);
        assert_eq!(rest, b"//! Crate.\n\n\n\nfn f() {}\n\n\n\n#[cfg(not(test))]\nfn h() {}\n\n\n\nconst X: u8 = 1;");
    }
}
