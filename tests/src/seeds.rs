//! The seeds of the tests that generate their subjects.

use std::env;
use std::ops::RangeInclusive;

/// Gives the range in `SPECTRACE_SEEDS`, or else the `usual` one.
pub fn seeds(usual: RangeInclusive<u32>) -> RangeInclusive<u32> {
    let Ok(text) = env::var("SPECTRACE_SEEDS") else { return usual };
    let (first, last) = text.split_once('-').unwrap_or((&text, &text));
    let number = |text: &str| text.parse().expect("SPECTRACE_SEEDS is a range such as 1-1000");
    number(first)..=number(last)
}
