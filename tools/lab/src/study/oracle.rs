//! Decides whether a test fails on a version, from its run there and its run on the base.

use serde::Deserialize;
use spectrace_analyzer::spectra::result_digest;
use spectrace_model::run::{Outcome, Run, Verdict};

/// What counts as a test's result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Oracle {
    /// Its standard output and its exit status.
    #[default]
    Output,
    /// Whether its own runner fails it.
    Runner,
}

impl Oracle {
    /// Says whether two runs have the same result.
    pub fn is_same(self, one: &Run, other: &Run) -> bool {
        match self {
            // How far a test that hangs has got with its output is a matter of chance.
            Self::Output => {
                [one.outcome, other.outcome] == [Outcome::TimedOut; 2] || result_digest(one) == result_digest(other)
            }
            Self::Runner => (one.verdict == Verdict::Failed) == (other.verdict == Verdict::Failed),
        }
    }

    /// Says whether a test with this run on the base can show nothing: it fails there already, or is skipped.
    pub fn excludes(self, on_base: &Run) -> bool {
        self == Self::Runner && on_base.verdict != Verdict::Passed
    }
}
