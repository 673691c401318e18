//! Finds what differs in a framework's output between two runs of the same test.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::gtest;
use crate::runners::{Test, tool};

/// Says whether a test framework is known to write the test's output.
pub fn has_framework(test: &Test) -> bool {
    test.case.is_some() || test.command.words.iter().flatten().any(|word| word.starts_with(gtest::FILTER))
}

/// Cuts the time or the seed, which differs on every run, from a line of a framework's output.
pub fn without_noise(line: &[u8]) -> &[u8] {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        tool::byte_pattern(r"(?-u)(; finished in [\d.]+s| \(\d+ ms( total)?\)|Randomness seeded to: \d+)\n$")
    });
    NOISE.find(line).map_or(line, |noise| &line[..noise.start()])
}
