//! What the summaries need of each version, which is little enough to hold for all.

use std::collections::BTreeSet;
use std::ops::Range;

use spectrace_analyzer::experiments::{Agreement, HIERARCHY, SAFE_TECHNIQUES, Scores, quartiles};
use spectrace_analyzer::ranking::InspectionEffort;
use spectrace_model::run::Outcome;

use crate::study::criteria::CriteriaComparison;
use crate::study::oracle::Oracle;
use crate::study::results::{RunRow, SuiteKind, VersionPair, VersionResults, VersionRole};

/// All that the report of one subject, or of several, is made from.
#[derive(Default)]
pub struct StudySummary {
    pub title: String,
    /// If there are several, each one's name and where its versions are.
    pub subjects: Vec<(String, Range<usize>)>,
    pub versions: Vec<VersionSummary>,
    pub comparisons: Vec<CriteriaComparison>,
    pub seed: u64,
    /// That of each subject.
    pub oracles: Vec<Oracle>,
    pub settings: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

/// One version's results, with counts in place of its runs.
pub struct VersionSummary {
    pub name: String,
    pub role: VersionRole,
    pub problem: Option<String>,
    pub tests: usize,
    pub failing: usize,
    pub crashed: usize,
    pub hung: usize,
    pub unstable: usize,
    pub excluded: usize,
    pub reused: usize,
    pub chosen: [usize; SAFE_TECHNIQUES.len()],
    /// The failing tests that some safe technique left out.
    pub missed: Vec<String>,
    pub agreement: Agreement,
    pub pairs: Vec<VersionPair>,
    pub efforts: Vec<Option<InspectionEffort>>,
}

/// The counts over all versions of a study.
#[derive(Default)]
pub struct StudyTotals {
    pub versions: usize,
    pub without_runs: usize,
    pub runs: usize,
    pub failing: usize,
    pub crashed: usize,
    pub hung: usize,
    pub unstable: usize,
    pub reused: usize,
    pub missed: usize,
    pub breaches: usize,
}

/// The two kinds of interval.
#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum IntervalKind {
    Faults,
    History,
}

impl VersionSummary {
    pub fn of(results: VersionResults) -> Self {
        let VersionResults { name, role, problem, runs, pairs, efforts, .. } = results;
        let count = |holds: &dyn Fn(&RunRow) -> bool| runs.iter().filter(|row| holds(row)).count();
        let mut agreement = Agreement::default();
        runs.iter().filter_map(RunRow::stable).for_each(|compared| agreement.add(compared.verdicts));
        let is_missed =
            |row: &&RunRow| row.fails() && row.compared.is_some_and(|compared| compared.is_chosen.contains(&false));
        Self {
            tests: runs.len(),
            failing: count(&RunRow::fails),
            crashed: count(&|row| matches!(row.outcome, Outcome::Signal(_))),
            hung: count(&|row| row.outcome == Outcome::TimedOut),
            unstable: count(&|row| row.is_unstable),
            excluded: count(&|row| row.is_excluded),
            reused: count(&|row| row.is_reused),
            chosen: std::array::from_fn(|safe| {
                count(&|row| row.compared.is_some_and(|compared| compared.is_chosen[safe]))
            }),
            missed: runs.iter().filter(is_missed).map(|row| row.test.clone()).collect(),
            name,
            role,
            problem,
            agreement,
            pairs,
            efforts,
        }
    }

    pub fn experiment(&self) -> IntervalKind {
        if self.role == VersionRole::Release { IntervalKind::History } else { IntervalKind::Faults }
    }

    /// Counts the runs whose differences contradict the hierarchy of spectra.
    pub fn breaches(&self) -> usize {
        HIERARCHY.iter().map(|&(lower, higher)| self.agreement.only(lower, higher)).sum()
    }
}

/// Gives the versions that are one fault or one step from their base.
pub fn first_order(versions: &[VersionSummary]) -> impl Iterator<Item = &VersionSummary> {
    versions.iter().filter(|version| version.role != VersionRole::Merged && !version.pairs.is_empty())
}

/// Lists the kinds of suite that were scored.
pub fn suite_kinds(versions: &[VersionSummary]) -> BTreeSet<SuiteKind> {
    versions.iter().flat_map(|version| &version.pairs).flat_map(|pair| &pair.trials).map(|trial| trial.suites).collect()
}

/// Gives the kind of suite that plots show: the subject's own, if every version has those.
pub fn main_kind(versions: &[VersionSummary], otherwise: SuiteKind) -> SuiteKind {
    let mut pairs = versions.iter().flat_map(|version| &version.pairs);
    if pairs.all(|pair| pair.trials.iter().any(|trial| trial.suites == SuiteKind::Given)) {
        SuiteKind::Given
    } else {
        otherwise
    }
}

pub fn median(values: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    quartiles(values).map(|quartiles| quartiles[2])
}

/// Gives the name that a variant has in tables.
pub fn name(value: impl Into<&'static str>) -> &'static str {
    value.into()
}

pub fn overall_agreement(versions: &[VersionSummary]) -> Agreement {
    let mut all = Agreement::default();
    first_order(versions).for_each(|version| all.merge(&version.agreement));
    all
}

/// The pairs of versions in one cell of an experiment.
pub struct Slice<'a> {
    pub versions: &'a [VersionSummary],
    pub experiment: IntervalKind,
    pub interval: usize,
    pub suites: SuiteKind,
}

impl<'a> Slice<'a> {
    /// Gives each experiment that has any pair, with its longest interval.
    pub fn experiments(versions: &'a [VersionSummary]) -> impl Iterator<Item = (IntervalKind, usize)> {
        [IntervalKind::Faults, IntervalKind::History].into_iter().filter_map(|experiment| {
            let pairs =
                versions.iter().filter(|version| version.experiment() == experiment).flat_map(|version| &version.pairs);
            Some((experiment, pairs.map(|pair| pair.interval).max()?))
        })
    }

    pub fn pairs(&self) -> impl Iterator<Item = &'a VersionPair> {
        let versions = self.versions.iter().filter(|version| version.experiment() == self.experiment);
        versions.flat_map(|version| &version.pairs).filter(|pair| pair.interval == self.interval)
    }

    /// Gives one technique's scores for each pair.
    pub fn scores(&self, technique: usize) -> impl Iterator<Item = &'a Scores> {
        let trials = self.pairs().flat_map(|pair| &pair.trials);
        trials.filter(|trial| trial.suites == self.suites).map(move |trial| &trial.scores[technique])
    }
}

impl StudyTotals {
    pub fn of(versions: &[VersionSummary]) -> Self {
        let sum = |count: fn(&VersionSummary) -> usize| versions.iter().map(count).sum();
        Self {
            versions: versions.len(),
            without_runs: sum(|version| (version.tests == 0).into()),
            runs: sum(|version| version.tests),
            failing: sum(|version| version.failing),
            crashed: sum(|version| version.crashed),
            hung: sum(|version| version.hung),
            unstable: sum(|version| version.unstable),
            reused: sum(|version| version.reused),
            missed: sum(|version| version.missed.len()),
            breaches: sum(VersionSummary::breaches),
        }
    }
}
