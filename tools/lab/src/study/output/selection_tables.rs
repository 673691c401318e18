//! The tables of selection techniques and of orders.

use spectrace_analyzer::experiments::{Mean, Scores, TECHNIQUES};
use spectrace_report::ColumnType::{Integer, Real, Share, Text};
use spectrace_report::{Cell, Column, SummaryTable, cells};

use super::summary::{Slice, VersionSummary, median, name, suite_kinds};
use crate::study::results::OrderScores;

/// A column's name, and how to read it off a technique's scores.
pub type Measure = (&'static str, fn(&Scores) -> Mean);

/// The share of a suite that a technique chooses.
pub const CHOSEN: Measure = ("chosen", |scores| scores.chosen);
/// The share of the failing tests that it chooses.
pub const INCLUSIVENESS: Measure = ("inclusiveness", |scores| scores.by_test.relative);
/// The share of the passing tests that it leaves out.
pub const PRECISION: Measure = ("precision", |scores| scores.precision);
/// The share of the faults that the suite finds which it finds too.
pub const PER_FAULT: Measure = ("relative_per_fault", |scores| scores.by_fault.relative);
/// The faults that it finds, relative to the whole suite and absolute, by three estimators.
pub const EFFECTIVENESS: [Measure; 6] = [
    ("relative_per_suite", |scores| scores.by_suite.relative),
    ("absolute_per_suite", |scores| scores.by_suite.absolute),
    ("relative_per_test", |scores| scores.by_test.relative),
    ("absolute_per_test", |scores| scores.by_test.absolute),
    PER_FAULT,
    ("absolute_per_fault", |scores| scores.by_fault.absolute),
];
/// The same, if a failing test counts for every fault that it reached.
const BY_REACH: [Measure; 2] = [
    ("relative_per_reached_fault", |scores| scores.by_reached_fault.relative),
    ("absolute_per_reached_fault", |scores| scores.by_reached_fault.absolute),
];

const COSTS: [Column; 4] = [("selecting_ms", Real), ("saved_ms", Real), ("pays", Share), ("leung_white", Text)];

fn costs([selecting, saved, pays]: [Option<f64>; 3]) -> [Cell; 4] {
    let verdict =
        selecting.zip(saved).map(|(selecting, saved)| if selecting < saved { "pays" } else { "does not pay" });
    cells![selecting.map(|seconds| seconds * 1e3), saved.map(|seconds| seconds * 1e3), pays, verdict]
}

pub fn by_pair(all: &[VersionSummary]) -> SummaryTable {
    let measures = [&[CHOSEN, INCLUSIVENESS, PRECISION][..], &EFFECTIVENESS].concat();
    let start = [
        ("version", Text),
        ("base", Text),
        ("experiment", Text),
        ("interval", Integer),
        ("suites", Text),
        ("size", Real),
        ("technique", Text),
    ];
    let mut table = SummaryTable::new(
        &[
            &start[..],
            &Vec::from_iter(measures.iter().map(|measure| (measure.0, Share))),
            &COSTS,
            &BY_REACH.map(|measure| (measure.0, Share)),
        ]
        .concat(),
    );
    for (version, pair) in all.iter().flat_map(|version| version.pairs.iter().map(move |pair| (version, pair))) {
        for trial in &pair.trials {
            for (technique, scores) in TECHNIQUES.iter().zip(&trial.scores) {
                let start = cells![
                    &version.name,
                    &pair.base,
                    name(version.experiment()),
                    pair.interval,
                    name(trial.suites),
                    trial.mean_size,
                    technique.to_string()
                ];
                let costs = costs([scores.selecting_seconds, scores.saved_seconds, scores.pays].map(Mean::get));
                table.row(
                    start
                        .into_iter()
                        .chain(measures.iter().map(|measure| measure.1(scores).get().into()))
                        .chain(costs)
                        .chain(BY_REACH.map(|measure| measure.1(scores).get().into())),
                );
            }
        }
    }
    table
}

/// Tabulates the means over the versions that are one fault from their base or, without any, one step.
pub fn overall(all: &[VersionSummary]) -> SummaryTable {
    let measures = [CHOSEN, INCLUSIVENESS, PRECISION];
    let mut table = SummaryTable::new(
        &[&[("suites", Text), ("technique", Text)][..], &measures.map(|measure| (measure.0, Share)), &COSTS].concat(),
    );
    let Some((experiment, _)) = Slice::experiments(all).next() else { return table };
    for suites in suite_kinds(all) {
        for (index, technique) in TECHNIQUES.iter().enumerate() {
            let slice = Slice { versions: all, experiment, interval: 1, suites };
            let mean =
                |of: fn(&Scores) -> Mean| Mean::from_iter(slice.scores(index).map(|scores| of(scores).get())).get();
            let costs = costs([
                mean(|scores| scores.selecting_seconds),
                mean(|scores| scores.saved_seconds),
                mean(|scores| scores.pays),
            ]);
            table.row(
                cells![name(suites), technique.to_string()]
                    .into_iter()
                    .chain(measures.map(|measure| mean(measure.1).into()))
                    .chain(costs),
            );
        }
    }
    table
}

/// Tabulates the medians over the pairs of each interval.
pub fn intervals(all: &[VersionSummary]) -> SummaryTable {
    let measures = [&[CHOSEN][..], &EFFECTIVENESS, &BY_REACH].concat();
    let start =
        [("experiment", Text), ("suites", Text), ("technique", Text), ("interval", Integer), ("pairs", Integer)];
    let mut table =
        SummaryTable::new(&[&start[..], &Vec::from_iter(measures.iter().map(|measure| (measure.0, Share)))].concat());
    for (experiment, longest) in Slice::experiments(all) {
        for suites in suite_kinds(all) {
            for (index, technique) in TECHNIQUES.iter().enumerate() {
                for interval in 1..=longest {
                    let slice = Slice { versions: all, experiment, interval, suites };
                    let medians = measures
                        .iter()
                        .map(|measure| median(slice.scores(index).map(|scores| measure.1(scores).get())).into());
                    let start = cells![
                        name(experiment),
                        name(suites),
                        technique.to_string(),
                        interval,
                        slice.scores(index).count()
                    ];
                    table.row(start.into_iter().chain(medians));
                }
            }
        }
    }
    table
}

pub fn orders(all: &[VersionSummary]) -> SummaryTable {
    let start = [("version", Text), ("base", Text), ("experiment", Text), ("interval", Integer), ("suites", Text)];
    let mut table = SummaryTable::new(&[&start[..], &[("order", Text), ("apfd", Share), ("apfdc", Share)]].concat());
    for (version, pair) in all.iter().flat_map(|version| version.pairs.iter().map(move |pair| (version, pair))) {
        for OrderScores { suites, order, rate } in &pair.orders {
            let (experiment, [apfd, apfdc]) = (name(version.experiment()), [rate.apfd, rate.apfdc].map(Mean::get));
            table.row(cells![&version.name, &pair.base, experiment, pair.interval, name(*suites), order, apfd, apfdc]);
        }
    }
    table
}
