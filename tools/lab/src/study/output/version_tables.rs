//! The tables with a row for each version, and for each subject.

use spectrace_analyzer::experiments::{Mean, share};
use spectrace_report::ColumnType::{Integer, Share, Text};
use spectrace_report::{Cell, SummaryTable, cells};

use super::summary::{StudySummary, StudyTotals, VersionSummary, name};

pub fn versions(all: &[VersionSummary]) -> SummaryTable {
    let counts = [
        "tests", "failing", "crashed", "hung", "unstable", "reused", "dejavu", "pythia", "testtube", "missed",
        "breaches",
    ];
    let mut table = SummaryTable::new(
        &[
            &[("version", Text), ("role", Text), ("base", Text)][..],
            &counts.map(|name| (name, Integer)),
            &[("problem", Text), ("excluded", Integer)],
        ]
        .concat(),
    );
    for version in all {
        let VersionSummary {
            tests, failing, crashed, hung, unstable, reused, chosen: [dejavu, pythia, testtube], ..
        } = *version;
        let base = version.pairs.first().map(|pair| &pair.base);
        let has_runs = |count: usize| Cell::from((tests > 0).then_some(count));
        let has_base = |count: usize| Cell::from(base.map(|_| count));
        let own =
            [has_runs(tests), has_base(failing)].into_iter().chain([crashed, hung, unstable, reused].map(has_runs));
        let compared = [dejavu, pythia, testtube, version.missed.len(), version.breaches()].map(has_base);
        table.row(
            cells![&version.name, name(version.role), base]
                .into_iter()
                .chain(own)
                .chain(compared)
                .chain(cells![version.problem.as_ref(), has_runs(version.excluded)]),
        );
    }
    table
}

/// Sums each subject up, with its ranking of lines by the first formula, Ochiai.
pub fn subjects(summary: &StudySummary) -> SummaryTable {
    let counts = ["versions", "runs", "failing", "missed", "faults"].map(|name| (name, Integer));
    let shares = ["top_1", "top_5", "mean_exam"].map(|name| (name, Share));
    let mut table = SummaryTable::new(&[&[("subject", Text)][..], &counts, &shares].concat());
    for (subject, own) in summary.subjects.iter().map(|(name, range)| (name, &summary.versions[range.clone()])) {
        let StudyTotals { versions, runs, failing, missed, .. } = StudyTotals::of(own);
        let efforts = Vec::from_iter(own.iter().filter_map(|version| version.efforts.first().copied()));
        let top =
            |places| share(efforts.iter().flatten().filter(|effort| effort.worst <= places).count(), efforts.len());
        let exam = Mean::from_iter(efforts.iter().map(|effort| effort.map(|effort| effort.exam()))).get();
        table.row(cells![subject, versions, runs, failing, missed, efforts.len(), top(1), top(5), exam]);
    }
    table
}
