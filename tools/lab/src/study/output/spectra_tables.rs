//! The tables of how well each spectrum tells the failing runs.

use spectrace_analyzer::experiments::{Agreement, HIERARCHY};
use spectrace_analyzer::spectra::SpectrumKind;
use spectrace_report::ColumnType::{Integer, Share, Text};
use spectrace_report::{Cell, Column, SummaryTable, cells};

use super::summary::{VersionSummary, first_order, median, overall_agreement};

const START: [Column; 3] = [("spectrum", Text), ("runs", Integer), ("differing", Integer)];
const OUTCOMES: [Column; 3] = [("failures_caught", Integer), ("failures_missed", Integer), ("false_alarms", Integer)];

fn start(agreement: &Agreement, kind: SpectrumKind) -> [Cell; 3] {
    cells![kind.name(), agreement.comparable(kind, kind), agreement.both(kind, kind)]
}

fn outcomes(agreement: &Agreement, kind: SpectrumKind) -> [Cell; 3] {
    cells![
        agreement.both(kind, SpectrumKind::Frs),
        agreement.only(SpectrumKind::Frs, kind),
        agreement.only(kind, SpectrumKind::Frs)
    ]
}

pub fn by_version(all: &[VersionSummary]) -> SummaryTable {
    let rates = [("imprecision", Share), ("unsafety", Share)];
    let mut table = SummaryTable::new(&[&[("version", Text)][..], &START, &rates, &OUTCOMES].concat());
    for VersionSummary { name, agreement, .. } in first_order(all) {
        for kind in SpectrumKind::ALL {
            let rates = cells![agreement.imprecision(kind), agreement.unsafety(kind)];
            table.row([&cells![name][..], &start(agreement, kind), &rates, &outcomes(agreement, kind)].concat());
        }
    }
    table
}

pub fn overall(all: &[VersionSummary]) -> SummaryTable {
    let rates = ["unsafety", "imprecision", "median_unsafety", "median_imprecision"].map(|name| (name, Share));
    let (mut table, overall) = (SummaryTable::new(&[&START[..], &OUTCOMES, &rates].concat()), overall_agreement(all));
    for kind in SpectrumKind::ALL {
        let imprecision = median(first_order(all).map(|version| version.agreement.imprecision(kind)));
        let unsafety = median(first_order(all).map(|version| version.agreement.unsafety(kind)));
        let rates = cells![overall.unsafety(kind), overall.imprecision(kind), unsafety, imprecision];
        table.row([&start(&overall, kind)[..], &outcomes(&overall, kind), &rates].concat());
    }
    table
}

pub fn pairwise(all: &[VersionSummary]) -> SummaryTable {
    let counts = ["runs", "both", "only_first", "only_second"].map(|name| (name, Integer));
    let (mut table, overall) =
        (SummaryTable::new(&[&[("first", Text), ("second", Text)][..], &counts].concat()), overall_agreement(all));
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
