//! How a runner turns an outcome and output into a verdict.

use regex::bytes::Regex;
use serde::{Serialize, Serializer};
use spectrace_model::run::{Outcome, Verdict};

/// By default, exit status 0 passes and all else fails.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Rules {
    pub(crate) should_fail: bool,
    pub(crate) skip_status: Option<i32>,
    /// Fails even a test that should fail.
    pub(crate) error_status: Option<i32>,
    /// Whether a signal counts as the failure that `should_fail` expects. It does for meson, and not for CTest.
    pub(crate) may_crash: bool,
    pub(crate) is_tap: bool,
    /// If there are any, one must match, and the exit status does not matter.
    #[serde(serialize_with = "sources")]
    pub(crate) pass_patterns: Vec<Regex>,
    #[serde(serialize_with = "sources")]
    pub(crate) fail_patterns: Vec<Regex>,
    #[serde(serialize_with = "sources")]
    pub(crate) skip_patterns: Vec<Regex>,
}

impl Rules {
    pub fn reads_output(&self) -> bool {
        self.is_tap
            || [&self.pass_patterns, &self.fail_patterns, &self.skip_patterns].iter().any(|list| !list.is_empty())
    }

    /// Whether the whole passes just when each of its cases would. One case is enough to fail as expected, or to print
    /// what is expected.
    pub(crate) fn hold_for_each_case(&self) -> bool {
        !self.should_fail && !self.is_tap && self.pass_patterns.is_empty()
    }

    pub(crate) fn judge(&self, outcome: Outcome, output: &[u8]) -> Verdict {
        let matches = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(output));
        let status = match outcome {
            Outcome::Exit(status) if Some(status) != self.error_status => status,
            Outcome::Signal(_) if self.may_crash && self.should_fail => return Verdict::Passed,
            _ => return Verdict::Failed,
        };
        if Some(status) == self.skip_status || matches(&self.skip_patterns) {
            return Verdict::Skipped;
        }
        let succeeded = if self.pass_patterns.is_empty() { status == 0 } else { matches(&self.pass_patterns) };
        let failed = !succeeded || matches(&self.fail_patterns) || (self.is_tap && tap_fails(output));
        if failed == self.should_fail { Verdict::Passed } else { Verdict::Failed }
    }
}

fn tap_fails(output: &[u8]) -> bool {
    let output = String::from_utf8_lossy(output);
    let is_todo =
        |line: &str| line.split_once('#').is_some_and(|(_, note)| note.trim().to_lowercase().starts_with("todo"));
    let results: Vec<&str> =
        output.lines().filter(|line| line.starts_with("ok") || line.starts_with("not ok")).collect();
    let planned = output.lines().find_map(|line| line.strip_prefix("1..")?.split([' ', '#']).next()?.parse().ok());
    results.iter().any(|line| line.starts_with("not") != is_todo(line))
        || planned.is_some_and(|planned: usize| planned != results.len())
        || output.lines().any(|line| line.starts_with("Bail out!"))
}

fn sources<S: Serializer>(patterns: &[Regex], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(patterns.iter().map(Regex::as_str))
}
