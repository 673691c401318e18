use std::collections::BTreeMap;

use spectrace_model::run::{Doubt, Outcome, Run, Verdict};

/// Counts the tests that finished.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub passed: usize,
    pub failed: usize,
    pub timed_out: usize,
    /// These tests are also counted by their outcomes.
    pub doubts: BTreeMap<Doubt, usize>,
}

impl Summary {
    pub fn tests(&self) -> usize {
        self.passed + self.failed + self.timed_out
    }

    /// Whether any test ran code with probes. Until one has, no run is stored.
    pub fn has_probes(&self) -> bool {
        self.tests() > self.doubts.get(&Doubt::NoProbes).copied().unwrap_or(0)
    }

    pub(crate) fn count(&mut self, run: &Run) {
        match run.outcome {
            Outcome::TimedOut => self.timed_out += 1,
            _ if run.verdict == Verdict::Passed => self.passed += 1,
            _ => self.failed += 1,
        }
        if let Some(doubt) = &run.doubt {
            *self.doubts.entry(doubt.clone()).or_default() += 1;
        }
    }
}
