//! The papers' plots.

use spectrace_analyzer::experiments::{Agreement, TECHNIQUES, quartiles, share};
use spectrace_analyzer::ranking::Formula;
use spectrace_analyzer::spectra::SpectrumKind;
use spectrace_report::{Plot, PlotShape};
use strum::VariantNames;

use super::selection_tables::{CHOSEN, EFFECTIVENESS, INCLUSIVENESS, Measure, PRECISION};
use super::summary::{IntervalKind, Slice, VersionSummary, first_order, main_kind, median, overall_agreement};
use crate::study::criteria::{self, CriteriaComparison};
use crate::study::folder::file_name;
use crate::study::results::SuiteKind;

/// Plots, each as its file name less the ending, and its SVG.
pub type NamedPlots = Vec<(String, String)>;

/// Draws the plots of the spectra, selection, intervals, ranking and criteria.
pub fn all(versions: &[VersionSummary], comparisons: &[CriteriaComparison]) -> [NamedPlots; 5] {
    let curves = comparisons
        .iter()
        .map(|comparison| (format!("curves-{}", file_name(&comparison.version)), criteria::plot(comparison)));
    [spectra(versions), selection(versions), intervals(versions), ranking(versions), curves.collect()]
}

fn drawn(
    name: &str,
    title: &str,
    axes: [&'static str; 2],
    categories: Vec<String>,
    shape: PlotShape,
) -> (String, String) {
    (name.replace('_', "-"), Plot { title: title.into(), axes, categories, shape }.svg())
}

fn spectra(versions: &[VersionSummary]) -> NamedPlots {
    let kinds = || SpectrumKind::ALL.into_iter().filter(|&kind| kind != SpectrumKind::Frs);
    let names = || kinds().map(|kind| kind.name().to_uppercase()).collect();
    let boxes = |rate: fn(&Agreement, SpectrumKind) -> Option<f64>| {
        PlotShape::Boxes(
            kinds()
                .map(|kind| quartiles(first_order(versions).map(|version| rate(&version.agreement, kind))))
                .collect(),
        )
    };
    let overall = overall_agreement(versions);
    let parts = |kind| {
        [
            overall.both(kind, SpectrumKind::Frs),
            overall.only(kind, SpectrumKind::Frs),
            overall.only(SpectrumKind::Frs, kind),
        ]
    };
    let stack = |(part, name): (usize, &str)| {
        (name.into(), kinds().map(|kind| share(parts(kind)[part], parts(kind).iter().sum())).collect())
    };
    let overlap = PlotShape::Stacks(["both", "spectrum only", "FRS only"].into_iter().enumerate().map(stack).collect());
    vec![
        drawn(
            "imprecision",
            "Imprecision, over versions",
            ["Spectrum", "Differing runs that pass"],
            names(),
            boxes(Agreement::imprecision),
        ),
        drawn(
            "unsafety",
            "Unsafety, over versions",
            ["Spectrum", "Failing runs that do not differ"],
            names(),
            boxes(Agreement::unsafety),
        ),
        drawn("overlap", "Overlap with FRS", ["Spectrum", "Runs that differ in either"], names(), overlap),
    ]
}

fn selection(versions: &[VersionSummary]) -> NamedPlots {
    let Some((experiment, _)) = Slice::experiments(versions).next() else { return Vec::new() };
    let slice = Slice { versions, experiment, interval: 1, suites: main_kind(versions, SuiteKind::EdgeAdequate) };
    let plot = |((name, measure), title, label): (Measure, &str, _)| {
        let boxes = (0..TECHNIQUES.len())
            .map(|technique| quartiles(slice.scores(technique).map(|scores| measure(scores).get())));
        let (title, names) = (
            format!("{title} on {} suites", <&str>::from(slice.suites)),
            TECHNIQUES.map(|technique| technique.to_string()),
        );
        drawn(name, &title, ["Technique", label], names.into(), PlotShape::Boxes(boxes.collect()))
    };
    let plots = [
        (CHOSEN, "Share chosen", "Tests chosen"),
        (INCLUSIVENESS, "Inclusiveness", "Failing tests chosen"),
        (PRECISION, "Precision", "Passing tests left out"),
    ];
    plots.map(plot).into()
}

fn intervals(versions: &[VersionSummary]) -> NamedPlots {
    let mut plots = Vec::new();
    for (experiment, longest) in Slice::experiments(versions).filter(|&(_, longest)| longest > 1) {
        let (suites, across, up) = match experiment {
            IntervalKind::Faults => (SuiteKind::EdgeAdequate, "Faults merged", "Median, edge-adequate suites"),
            IntervalKind::History => {
                (SuiteKind::FunctionAdequate, "Versions apart", "Median, function-adequate suites")
            }
        };
        let suites = main_kind(versions, suites);
        let up = if suites == SuiteKind::Given { "Median, given suites" } else { up };
        for (name, measure) in EFFECTIVENESS.into_iter().chain([CHOSEN]) {
            let point = |technique, interval| {
                median(
                    Slice { versions, experiment, interval, suites }
                        .scores(technique)
                        .map(|scores| measure(scores).get()),
                )
            };
            let curve = |index: usize| {
                (TECHNIQUES[index].to_string(), (1..=longest).map(|interval| point(index, interval)).collect())
            };
            let title = match name.split_once('_') {
                Some((kind, estimator)) => format!("Effectiveness, {kind}, {}", estimator.replace('_', " ")),
                None => "Share chosen".into(),
            };
            let (ticks, curves) =
                ((1..=longest).map(|interval| interval.to_string()), (0..TECHNIQUES.len()).map(curve));
            let name = format!("{}-{name}", <&str>::from(experiment));
            plots.push(drawn(&name, &title, [across, up], ticks.collect(), PlotShape::Curves(curves.collect())));
        }
    }
    plots
}

fn ranking(versions: &[VersionSummary]) -> NamedPlots {
    // The efforts over lines come first.
    let exams =
        |formula: usize| quartiles(versions.iter().map(|version| Some((*version.efforts.get(formula)?)?.exam())));
    let boxes: Vec<_> = (0..Formula::VARIANTS.len()).map(exams).collect();
    let (has_any, names) = (boxes.iter().any(Option::is_some), Formula::VARIANTS.iter().map(|&name| name.into()));
    Vec::from_iter(has_any.then(|| {
        drawn(
            "exam",
            "EXAM, over faults",
            ["Formula", "Lines read to find the fault"],
            names.collect(),
            PlotShape::Boxes(boxes),
        )
    }))
}
