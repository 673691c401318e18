//! The flags that say how tests are run.

use std::num::NonZeroUsize;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args};
use spectrace_exec::recorder::{DEFAULT_TRACE_LIMIT, RunOptions};

use crate::flags::{parse_count, parse_seconds};

#[derive(Args)]
pub struct RunFlags {
    /// How many tests run at once [default: as many as the suite's own runner would]
    #[arg(long, short, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    jobs: Option<NonZeroUsize>,
    /// How long a test may take before all its processes are killed [default: the runner's limit, or 600 where
    /// there is no runner]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_negative_numbers = true)]
    timeout: Option<Duration>,
    /// How many more times a failing test may try to pass
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    retries: u32,
    /// Whether to watch which files the tests use
    #[arg(long, value_name = "on|off", default_value = "on", action = ArgAction::Set, hide_possible_values = true)]
    #[arg(value_parser = BoolishValueParser::new())]
    files: bool,
    /// Whether tests may be forked from a program that has started, in place of being executed
    #[arg(long, value_name = "on|off", default_value = "on", action = ArgAction::Set, hide_possible_values = true)]
    #[arg(value_parser = BoolishValueParser::new())]
    fork: bool,
    /// How much of one test's compressed trace may be stored, such as 500M or 2G. Past it the test is always chosen
    /// [default: 256M]
    #[arg(long, value_name = "SIZE", value_parser = parse_size, allow_negative_numbers = true)]
    trace_limit: Option<u64>,
}

impl RunFlags {
    pub fn options(&self) -> RunOptions {
        RunOptions {
            jobs: self.jobs,
            timeout: self.timeout,
            retries: self.retries,
            watches_files: self.files,
            forks: self.fork,
            trace_limit: self.trace_limit.unwrap_or(DEFAULT_TRACE_LIMIT),
            ..RunOptions::default()
        }
    }
}

/// Takes a number of bytes, or of KiB, MiB, GiB or TiB after their first letter.
fn parse_size(text: &str) -> Result<u64, &'static str> {
    let (digits, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.trim().to_uppercase();
    let power = ["", "K", "M", "G", "T"]
        .iter()
        .position(|letter| ["", "B", "IB"].iter().any(|end| unit == format!("{letter}{end}")));
    let size = digits.parse().ok().zip(power).and_then(|(count, power): (u64, _)| count.checked_mul(1 << (10 * power)));
    size.filter(|&size| size > 0).ok_or("give a size above 0, such as 500M or 2G")
}
