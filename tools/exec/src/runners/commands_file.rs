//! Reads a suite that is a file with one shell command a line.

use std::path::Path;

use crate::runners::{EntryId, RunnerEntry, SuiteError, Test, TestCommand, content_lines, read_user_file};

pub fn read(suite: usize, path: &Path) -> Result<Vec<Test>, SuiteError> {
    let bytes = read_user_file(path).map_err(|cause| SuiteError::Unreadable { path: path.into(), cause })?;
    // UTF-16 without a byte-order mark can be valid UTF-8, but no command holds a zero.
    let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| SuiteError::NotText(path.into()))?;

    let mut tests = Vec::new();
    for (number, line) in content_lines(text) {
        if line.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1 {
            return Err(SuiteError::Continued { path: path.into(), line: number });
        }
        let entry = RunnerEntry { id: EntryId { suite, index: number - 1 }, ..RunnerEntry::default() };
        tests.push(Test::whole(line.into(), TestCommand::from_line(line), entry));
    }
    if tests.is_empty() { Err(SuiteError::Empty(path.into())) } else { Ok(tests) }
}
