//! Tells which framework a binary uses.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{LazyLock, Mutex, PoisonError};

use memmap2::Mmap;
use regex::bytes::Regex;

use super::Framework;

/// A line of each framework's help if it is linked in, or the symbol that registers a case if it is a shared library.
/// The brackets keep spectrace's own binary from matching. GoogleTest comes last, since tests of any other framework
/// may use Google Mock, which brings it.
const MARKS: [(Framework, &str); 5] = [
    (Framework::Catch2, "list all/matching test case[s]|_ZN5Catch7AutoReg[C]"),
    (Framework::Doctest, "lists all matching tests by nam[e]|_ZN7doctest6detail7regTes[t]"),
    (Framework::Boost, "Lists the content of test tre[e]|_ZN5boost9unit_test14unit_test_mai[n]"),
    (Framework::Libtest, "Number of threads used for running tests in paralle[l]"),
    (
        Framework::GoogleTest,
        "This program contains tests written usin[g]|_ZN7testing8internal23MakeAndRegisterTestInf[o]",
    ),
];

/// A file's device, inode and time of change.
type Stamp = (u64, u64, i64, i64);

/// Only reads the file: an unknown program might do anything with a flag that is meant for a framework.
pub fn recognize(path: &Path) -> io::Result<Option<Framework>> {
    static PATTERNS: LazyLock<[(Framework, Regex); 5]> =
        LazyLock::new(|| MARKS.map(|(framework, mark)| (framework, Regex::new(mark).expect("the pattern is valid"))));
    // A runner may have thousands of entries for one binary.
    static KNOWN: Mutex<BTreeMap<Stamp, Option<Framework>>> = Mutex::new(BTreeMap::new());
    let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);

    let metadata = fs::metadata(path)?;
    let stamp = (metadata.dev(), metadata.ino(), metadata.ctime(), metadata.ctime_nsec());
    // Opening a named pipe would block.
    if let Some(found) = known().get(&stamp).copied().or((!metadata.is_file()).then_some(None)) {
        return Ok(found);
    }
    // SAFETY: nothing may shorten the file during this call. Linkers replace their output, which leaves a mapping whole.
    let bytes = unsafe { Mmap::map(&File::open(path)?) }?;
    let found = PATTERNS.iter().find(|(_, mark)| bytes.starts_with(b"\x7fELF") && mark.is_match(&bytes));
    Ok(*known().entry(stamp).or_insert(found.map(|(framework, _)| *framework)))
}
