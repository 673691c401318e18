//! The tables that sum runs up.

use std::io;
use std::path::Path;

use spectrace_analyzer::experiments::{HIERARCHY, Mean, Scores, TECHNIQUES, quartiles, share};
use spectrace_analyzer::ranking::{Formula, Granularity, InspectionEffort};
use spectrace_analyzer::spectra::SpectrumKind;
use spectrace_report::ColumnType::{Integer, Real, Share, Text};
use spectrace_report::{Cell, Column, SummaryTable, cells};
use strum::VariantArray;

use super::summary::{Slice, VersionSummary, first_order, overall_agreement};
use crate::study::results::SuiteKind;

/// A column's name, and how to read it off a technique's scores.
pub type Measure = (&'static str, fn(&Scores) -> Mean);

/// The share of a suite that a technique chooses.
pub const CHOSEN: Measure = ("chosen", |scores| scores.chosen);
/// The share of the failing tests that it chooses.
pub const INCLUSIVENESS: Measure = ("inclusiveness", |scores| scores.by_test.relative);
/// The share of the passing tests that it leaves out.
pub const PRECISION: Measure = ("precision", |scores| scores.precision);
/// The faults that it finds, relative to the whole suite and absolute, by three estimators.
pub const EFFECTIVENESS: [Measure; 6] = [
    ("relative_per_suite", |scores| scores.by_suite.relative),
    ("absolute_per_suite", |scores| scores.by_suite.absolute),
    ("relative_per_test", |scores| scores.by_test.relative),
    ("absolute_per_test", |scores| scores.by_test.absolute),
    ("relative_per_fault", |scores| scores.by_fault.relative),
    ("absolute_per_fault", |scores| scores.by_fault.absolute),
];
const TOP: [(&str, usize); 4] = [("top_1", 1), ("top_3", 3), ("top_5", 5), ("top_10", 10)];

pub fn save_all(all: &[VersionSummary], out: &Path) -> io::Result<()> {
    let tables = [
        ("versions", versions(all)),
        ("spectra", spectra(all)),
        ("pairwise", pairwise(all)),
        ("hierarchy", hierarchy(all)),
        ("selection", selection(all)),
        ("intervals", intervals(all, None)),
        ("ranks", ranks(all)),
        ("ranking", ranking(all)),
    ];
    tables.iter().try_for_each(|(name, table)| table.save(&out.join(name)))
}

fn table_of(parts: &[&[Column]]) -> SummaryTable {
    SummaryTable::new(&parts.concat())
}

fn name(value: impl Into<&'static str>) -> &'static str {
    value.into()
}

pub fn median(values: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    quartiles(values).map(|quartiles| quartiles[2])
}

pub fn versions(all: &[VersionSummary]) -> SummaryTable {
    let counts = [
        "tests", "failing", "crashed", "hung", "unstable", "reused", "dejavu", "pythia", "testtube", "missed",
        "breaches",
    ];
    let mut table = table_of(&[
        &[("version", Text), ("role", Text), ("base", Text)],
        &counts.map(|name| (name, Integer)),
        &[("problem", Text)],
    ]);
    for version in all {
        let VersionSummary {
            tests, failing, crashed, hung, unstable, reused, chosen: [dejavu, pythia, testtube], ..
        } = *version;
        let base = version.pairs.first().map(|pair| &pair.base);
        let has_runs = |count: usize| Cell::from(version.problem.is_none().then_some(count));
        let has_base = |count: usize| Cell::from(base.map(|_| count));
        let own =
            [has_runs(tests), has_base(failing)].into_iter().chain([crashed, hung, unstable, reused].map(has_runs));
        let compared = [dejavu, pythia, testtube, version.missed.len(), version.breaches()].map(has_base);
        table.row(
            cells![&version.name, name(version.role), base]
                .into_iter()
                .chain(own)
                .chain(compared)
                .chain(cells![version.problem.as_ref()]),
        );
    }
    table
}

fn spectra(all: &[VersionSummary]) -> SummaryTable {
    let mut table = SummaryTable::new(&[
        ("version", Text),
        ("spectrum", Text),
        ("runs", Integer),
        ("differing", Integer),
        ("imprecision", Share),
        ("unsafety", Share),
    ]);
    for VersionSummary { name, agreement, .. } in first_order(all) {
        for kind in SpectrumKind::ALL {
            let rates = cells![agreement.imprecision(kind), agreement.unsafety(kind)];
            table.row(
                cells![name, kind.name(), agreement.comparable(kind, kind), agreement.both(kind, kind)]
                    .into_iter()
                    .chain(rates),
            );
        }
    }
    table
}

pub fn spectra_overall(all: &[VersionSummary]) -> SummaryTable {
    let mut table = SummaryTable::new(&[
        ("spectrum", Text),
        ("runs", Integer),
        ("differing", Integer),
        ("median_imprecision", Share),
        ("median_unsafety", Share),
    ]);
    let overall = overall_agreement(all);
    for kind in SpectrumKind::ALL {
        let imprecision = median(first_order(all).map(|version| version.agreement.imprecision(kind)));
        let unsafety = median(first_order(all).map(|version| version.agreement.unsafety(kind)));
        table.row(cells![kind.name(), overall.comparable(kind, kind), overall.both(kind, kind), imprecision, unsafety]);
    }
    table
}

pub fn pairwise(all: &[VersionSummary]) -> SummaryTable {
    let counts = ["runs", "both", "only_first", "only_second"].map(|name| (name, Integer));
    let (mut table, overall) = (table_of(&[&[("first", Text), ("second", Text)], &counts]), overall_agreement(all));
    for one in SpectrumKind::ALL {
        for other in SpectrumKind::ALL.into_iter().filter(|&other| other > one) {
            let (comparable, both) = (overall.comparable(one, other), overall.both(one, other));
            table.row(cells![
                one.name(),
                other.name(),
                comparable,
                both,
                overall.only(one, other),
                overall.only(other, one)
            ]);
        }
    }
    table
}

pub fn hierarchy(all: &[VersionSummary]) -> SummaryTable {
    let mut table =
        SummaryTable::new(&[("difference_in", Text), ("implies", Text), ("runs", Integer), ("breaches", Integer)]);
    for (lower, higher) in HIERARCHY {
        let runs: usize = all.iter().map(|version| version.agreement.comparable(lower, higher)).sum();
        let breaches: usize = all.iter().map(|version| version.agreement.only(lower, higher)).sum();
        table.row(cells![lower.name(), higher.name(), runs, breaches]);
    }
    table
}

const COSTS: [Column; 4] = [("selecting_ms", Real), ("saved_ms", Real), ("pays", Share), ("leung_white", Text)];

fn costs([selecting, saved, pays]: [Option<f64>; 3]) -> [Cell; 4] {
    let verdict =
        selecting.zip(saved).map(|(selecting, saved)| if selecting < saved { "pays" } else { "does not pay" });
    cells![selecting.map(|seconds| seconds * 1e3), saved.map(|seconds| seconds * 1e3), pays, verdict]
}

fn selection(all: &[VersionSummary]) -> SummaryTable {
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
    let mut table = table_of(&[&start, &Vec::from_iter(measures.iter().map(|measure| (measure.0, Share))), &COSTS]);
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
                    start.into_iter().chain(measures.iter().map(|measure| measure.1(scores).get().into())).chain(costs),
                );
            }
        }
    }
    table
}

/// Tabulates the means over the versions that are one fault from their base or, without any, one step.
pub fn selection_overall(all: &[VersionSummary]) -> SummaryTable {
    let measures = [CHOSEN, INCLUSIVENESS, PRECISION];
    let mut table =
        table_of(&[&[("suites", Text), ("technique", Text)], &measures.map(|measure| (measure.0, Share)), &COSTS]);
    let Some((experiment, _)) = Slice::experiments(all).next() else { return table };
    for &suites in SuiteKind::VARIANTS {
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

/// Tabulates the medians over the pairs of each interval, for one kind of suite or for all.
pub fn intervals(all: &[VersionSummary], only: Option<SuiteKind>) -> SummaryTable {
    let measures = [&[CHOSEN][..], &EFFECTIVENESS].concat();
    let start =
        [("experiment", Text), ("suites", Text), ("technique", Text), ("interval", Integer), ("pairs", Integer)];
    let mut table = table_of(&[&start, &Vec::from_iter(measures.iter().map(|measure| (measure.0, Share)))]);
    for (experiment, longest) in Slice::experiments(all) {
        for &suites in SuiteKind::VARIANTS.iter().filter(|&&suites| only.is_none_or(|only| only == suites)) {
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

/// Lists each granularity with each formula, in the order of a version's efforts.
pub fn rankings() -> impl Iterator<Item = (usize, (Granularity, Formula))> {
    Granularity::OF_STUDIES
        .iter()
        .flat_map(|&granularity| Formula::VARIANTS.iter().map(move |&formula| (granularity, formula)))
        .enumerate()
}

fn ranks(all: &[VersionSummary]) -> SummaryTable {
    let places = [("best", Integer), ("expected", Real), ("worst", Integer), ("suspects", Integer), ("exam", Share)];
    let mut table = table_of(&[&[("version", Text), ("by", Text), ("formula", Text)], &places]);
    for version in all {
        for ((_, (granularity, formula)), effort) in rankings().zip(&version.efforts) {
            let places =
                effort.map(|effort| cells![effort.best, effort.expected, effort.worst, effort.suspects, effort.exam()]);
            let places = places.unwrap_or([const { Cell::Absent }; 5]);
            table.row(cells![&version.name, name(granularity), name(formula)].into_iter().chain(places));
        }
    }
    table
}

pub fn ranking(all: &[VersionSummary]) -> SummaryTable {
    let start = [
        ("by", Text),
        ("formula", Text),
        ("faults", Integer),
        ("ranked", Integer),
        ("mean_exam", Share),
        ("median_exam", Share),
    ];
    let mut table = table_of(&[&start, &TOP.map(|(name, _)| (name, Share))]);
    for (index, (granularity, formula)) in rankings() {
        let efforts: Vec<Option<InspectionEffort>> =
            all.iter().filter_map(|version| version.efforts.get(index).copied()).collect();
        let exams = || efforts.iter().map(|effort| effort.map(|effort| effort.exam()));
        let top = TOP.map(|(_, places)| {
            share(efforts.iter().flatten().filter(|effort| effort.worst <= places).count(), efforts.len()).into()
        });
        let start = cells![
            name(granularity),
            name(formula),
            efforts.len(),
            exams().flatten().count(),
            Mean::from_iter(exams()).get(),
            median(exams())
        ];
        table.row(start.into_iter().chain(top));
    }
    table
}
