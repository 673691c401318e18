//! A suite with one shell command a line.

use std::fs;
use std::path::Path;

use crate::{Command, Entry, EntryId, SuiteError, Test};

pub fn read(suite: usize, path: &Path) -> Result<Vec<Test>, SuiteError> {
    let bytes = fs::read(path).map_err(|cause| SuiteError::Unreadable { path: path.into(), cause })?;
    // UTF-16 without a byte-order mark can be valid UTF-8, but no command holds a zero.
    let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| SuiteError::NotText(path.into()))?;

    let mut tests = Vec::new();
    for (index, line) in text.lines().flat_map(|line| line.split('\r')).enumerate() {
        // Files that were joined end to end have a byte-order mark in the middle.
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if line.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1 {
            return Err(SuiteError::Continued { path: path.into(), line: index + 1 });
        }
        let entry = Entry { id: EntryId { suite, index }, ..Entry::default() };
        tests.push(Test::whole(line.into(), Command::from_line(line), entry));
    }
    if tests.is_empty() { Err(SuiteError::Empty(path.into())) } else { Ok(tests) }
}
