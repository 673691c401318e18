//! Tells a project's tests from the code that they test, and moves the tests of one version into another.

use std::fs;
use std::path::Path;

use glob::{MatchOptions, Pattern, PatternError};
use spectrace_model::{AtPath, Result};

use crate::versions::{folders, read_if_any, rust_tests};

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

/// The files that hold tests. In Rust, so does any item of a module under `#[test]` or `#[cfg(test)]`.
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
                let own = fs::read(entry.path()).at(entry.path())?;
                // The name is that of a test file, so its lines are not ranked.
                let stem = path.file_stem().unwrap_or_default().to_string_lossy();
                let (text, included) =
                    rust_tests::transplant(&donor, &own, &|number| format!("{stem}.{number}_test.rs"));
                for (name, text) in included.iter().map(|(name, text)| (entry.path().with_file_name(name), text)) {
                    folders::replace_file(&name, Some(text))?;
                }
                if text != own {
                    folders::replace_file(entry.path(), Some(&text))?;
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
}
