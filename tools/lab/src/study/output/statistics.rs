//! Gives each mean of a study its confidence interval, and each comparison of two means its effect size.

use spectrace_analyzer::experiments::{Agreement, DetectionRate, Estimate, Mean, PairedComparison, TECHNIQUES};
use spectrace_analyzer::ranking::{Formula, Granularity};
use spectrace_analyzer::spectra::SpectrumKind;
use spectrace_report::ColumnType::{Integer, Real, Share, Text};
use spectrace_report::{Cell, Column, SummaryTable, cells};
use strum::VariantNames;

use super::selection_tables::{CHOSEN, INCLUSIVENESS, PER_FAULT, PRECISION};
use super::summary::{Slice, StudySummary, VersionSummary, first_order, name, suite_kinds};
use crate::study::criteria::CriteriaComparison;
use crate::study::results::VersionPair;

const START: [Column; 3] = [("topic", Text), ("group", Text), ("measure", Text)];
const INTERVAL: [Column; 2] = [("low", Share), ("high", Share)];

/// The tables `estimates` and `comparisons`.
pub struct Statistics {
    pub estimates: SummaryTable,
    pub comparisons: SummaryTable,
    seed: u64,
}

/// What is compared, with its value in each case. All series of one measure have the same cases in the same order.
type Series = (String, Vec<Option<f64>>);

impl Statistics {
    pub fn of(summary: &StudySummary) -> Self {
        let mean = [("name", Text), ("cases", Integer), ("mean", Share)];
        let difference = [("first", Text), ("second", Text), ("cases", Integer), ("difference", Share)];
        let mut statistics = Self {
            estimates: SummaryTable::new(&[&START[..], &mean, &INTERVAL].concat()),
            comparisons: SummaryTable::new(&[&START[..], &difference, &INTERVAL, &[("a12", Real)]].concat()),
            seed: summary.seed,
        };
        statistics.add_spectra(&summary.versions);
        statistics.add_selection(&summary.versions);
        statistics.add_rankings(&summary.versions);
        statistics.add_criteria(&summary.comparisons);
        statistics
    }

    fn add(&mut self, start: [&str; 3], all: impl IntoIterator<Item = Series>) {
        let (start, all) = (start.map(Cell::from), Vec::from_iter(all));
        let cells = |Estimate { count, mean, interval }| {
            cells![count, mean, interval.map(|it| it[0]), interval.map(|it| it[1])]
        };
        for (index, (name, values)) in all.iter().enumerate() {
            if let Some(estimate) = Estimate::of(values.iter().copied(), self.seed) {
                self.estimates.row([&start[..], &cells![name], &cells(estimate)].concat());
            }
            for (other, others) in &all[index + 1..] {
                if let Some(PairedComparison { difference, effect_size }) =
                    PairedComparison::of(values, others, self.seed)
                {
                    self.comparisons
                        .row([&start[..], &cells![name, other], &cells(difference), &cells![effect_size]].concat());
                }
            }
        }
    }

    fn add_spectra(&mut self, all: &[VersionSummary]) {
        type Rate = fn(&Agreement, SpectrumKind) -> Option<f64>;
        for (measure, rate) in [("unsafety", Agreement::unsafety as Rate), ("imprecision", Agreement::imprecision)] {
            let series = |kind: SpectrumKind| {
                (kind.name().into(), first_order(all).map(|it| rate(&it.agreement, kind)).collect())
            };
            let kinds = SpectrumKind::ALL.into_iter().filter(|&kind| kind != SpectrumKind::Frs);
            self.add(["spectra", "all", measure], kinds.map(series));
        }
    }

    /// The first experiment's pairs at an interval of 1 are the topic `selection`, and all others `intervals`.
    fn add_selection(&mut self, versions: &[VersionSummary]) {
        for (place, (experiment, longest)) in Slice::experiments(versions).enumerate() {
            for (suites, interval) in
                suite_kinds(versions).into_iter().flat_map(|kind| (1..=longest).map(move |at| (kind, at)))
            {
                let slice = Slice { versions, experiment, interval, suites };
                let (topic, group, measures) = match (place, interval) {
                    (0, 1) => ("selection", name(suites).into(), &[CHOSEN, INCLUSIVENESS, PRECISION, PER_FAULT][..]),
                    _ => (
                        "intervals",
                        format!("{} {} {interval}", name(suites), name(experiment)),
                        &[CHOSEN, PER_FAULT][..],
                    ),
                };
                for (measure, of) in measures {
                    let values = |technique| slice.scores(technique).map(|scores| of(scores).get()).collect();
                    let series = TECHNIQUES.iter().enumerate().map(|(index, it)| (it.to_string(), values(index)));
                    self.add([topic, &group, measure], series);
                }
                if (place, interval) == (0, 1) {
                    self.add_orders(&slice);
                }
            }
        }
    }

    fn add_orders(&mut self, slice: &Slice) {
        type Score = fn(&DetectionRate) -> Mean;
        let scored = |pair: &&VersionPair| pair.orders.iter().filter(|it| it.suites == slice.suites).count();
        let Some(fullest) = slice.pairs().max_by_key(scored) else { return };
        for (measure, of) in [("apfd", (|rate| rate.apfd) as Score), ("apfdc", |rate| rate.apfdc)] {
            let series = fullest.orders.iter().filter(|it| it.suites == slice.suites).map(|wanted| {
                let value = |pair: &VersionPair| {
                    of(&pair.orders.iter().find(|it| (it.suites, &it.order) == (wanted.suites, &wanted.order))?.rate)
                        .get()
                };
                (wanted.order.clone(), slice.pairs().map(value).collect())
            });
            self.add(["orders", name(slice.suites), measure], series);
        }
    }

    fn add_rankings(&mut self, all: &[VersionSummary]) {
        for (place, granularity) in Granularity::OF_STUDIES.into_iter().enumerate() {
            let series = Formula::VARIANTS.iter().zip(place * Formula::VARIANTS.len()..).map(|(&formula, index)| {
                (formula.into(), all.iter().map(|version| Some((*version.efforts.get(index)?)?.exam())).collect())
            });
            self.add(["ranking", name(granularity), "exam"], series);
        }
    }

    /// The cases are the faults of all releases.
    fn add_criteria(&mut self, all: &[CriteriaComparison]) {
        let Some(fullest) = all.iter().max_by_key(|comparison| comparison.scores.len()) else { return };
        let series = fullest.scores.iter().map(|wanted| {
            let values = all.iter().flat_map(|CriteriaComparison { scores, .. }| {
                let own = scores.iter().find(|score| score.criteria == wanted.criteria);
                (0..scores[0].by_fault.len()).map(move |fault| Some(own?.by_fault[fault]))
            });
            (wanted.criteria.clone(), values.collect())
        });
        self.add(["criteria", "stacked", "detection"], series);
    }
}
