//! Classifies a test's result by those of the good and the bad revision.

use std::time::Duration;

use spectrace_analyzer::spectra::result_digest;
use spectrace_model::run::{Run, Verdict};

use crate::bisect::ResultClass;

/// A version may be so many times slower than the good one before it counts as hung.
const SLOWDOWN: u32 = 10;
const LEAST_LIMIT: Duration = Duration::from_secs(10);

/// The results that count as correct and as the fault, for one test.
pub struct Oracle {
    trusts_verdicts: bool,
    good: Run,
    bad: Option<Run>,
    /// The bad revision is sometimes correct. One wrong run then condemns a version, where otherwise one correct run
    /// clears it.
    is_intermittent: bool,
}

impl Oracle {
    /// Learns the correct result from the good revision's runs. Gives `None` unless most of them agree.
    pub fn new(runs: &[Run], trusts_verdicts: bool) -> Option<Self> {
        let mut candidates =
            runs.iter().map(|run| Self { trusts_verdicts, good: run.clone(), bad: None, is_intermittent: false });
        candidates.find(|oracle| 2 * runs.iter().filter(|run| oracle.is_correct(run)).count() > runs.len())
    }

    /// Takes the bad revision's runs, and says whether any is wrong.
    pub fn learn_fault(&mut self, runs: &[Run]) -> bool {
        let wrong = || runs.iter().filter(|run| !self.is_correct(run));
        let commonest = wrong().max_by_key(|run| wrong().filter(|other| self.is_alike(run, other)).count()).cloned();
        (self.is_intermittent, self.bad) = (wrong().count() < runs.len(), commonest);
        self.bad.is_some()
    }

    /// Gives the time after which a run counts as hung.
    pub fn limit(&self) -> Duration {
        (Duration::from_micros(self.good.micros) * SLOWDOWN).max(LEAST_LIMIT)
    }

    pub fn classify(&self, run: &Run) -> ResultClass {
        match &self.bad {
            _ if self.is_correct(run) => ResultClass::Correct,
            Some(bad) if self.is_alike(run, bad) => ResultClass::WrongSameWay,
            _ if run.outcome.is_orderly() => ResultClass::WrongOtherWay,
            _ => ResultClass::NoOutput,
        }
    }

    /// Says whether further runs of the version could not change its class.
    pub fn is_decisive(&self, run: &Run) -> bool {
        self.classify(run) == if self.is_intermittent { ResultClass::WrongSameWay } else { ResultClass::Correct }
    }

    /// Gives the index of the run that decides its version's class.
    pub fn deciding(&self, runs: &[Run]) -> usize {
        let order = |run: &Run| (!self.is_decisive(run), self.classify(run));
        (0..runs.len()).min_by_key(|&index| order(&runs[index])).unwrap_or(0)
    }

    fn is_correct(&self, run: &Run) -> bool {
        if self.trusts_verdicts {
            run.verdict == Verdict::Passed
        } else {
            result_digest(run) == result_digest(&self.good)
        }
    }

    /// How much of its output a crash or a hang leaves is a matter of chance.
    fn is_alike(&self, one: &Run, other: &Run) -> bool {
        (one.outcome, one.verdict) == (other.outcome, other.verdict)
            && (self.trusts_verdicts || !one.outcome.is_orderly() || one.output == other.output)
    }
}
