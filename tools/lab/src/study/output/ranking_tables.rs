//! The tables of how far down each ranking the faults are.

use spectrace_analyzer::experiments::{Mean, share};
use spectrace_analyzer::ranking::{Formula, Granularity, InspectionEffort};
use spectrace_report::ColumnType::{Integer, Real, Share, Text};
use spectrace_report::{Cell, SummaryTable, cells};
use strum::VariantArray;

use super::summary::{VersionSummary, median, name};

const TOP: [(&str, usize); 4] = [("top_1", 1), ("top_3", 3), ("top_5", 5), ("top_10", 10)];

/// Lists each granularity with each formula, in the order of a version's efforts.
pub fn rankings() -> impl Iterator<Item = (usize, (Granularity, Formula))> {
    Granularity::OF_STUDIES
        .iter()
        .flat_map(|&granularity| Formula::VARIANTS.iter().map(move |&formula| (granularity, formula)))
        .enumerate()
}

pub fn ranks(all: &[VersionSummary]) -> SummaryTable {
    let places = [("best", Integer), ("expected", Real), ("worst", Integer), ("suspects", Integer), ("exam", Share)];
    let mut table = SummaryTable::new(&[&[("version", Text), ("by", Text), ("formula", Text)][..], &places].concat());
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
    let mut table = SummaryTable::new(&[&start[..], &TOP.map(|(name, _)| (name, Share))].concat());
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
