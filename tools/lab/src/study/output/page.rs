//! Renders a study's report as one HTML page.

use maud::{Markup, PreEscaped, html};
use spectrace_report::page::{figures, page};

use super::plots::NamedPlots;
use super::summary::{StudyTotals, VersionSummary};
use super::summary_tables;
use crate::study::context::Study;
use crate::study::criteria::{self, CriteriaComparison};
use crate::study::results::SuiteKind;

const MAX_MISSES_SHOWN: usize = 20;

pub fn render(
    study: &Study,
    versions: &[VersionSummary],
    comparisons: &[CriteriaComparison],
    totals: &StudyTotals,
    plots: &[NamedPlots; 5],
) -> String {
    let [spectra, selection, intervals, ranking, curves] = plots;
    let (running, sampling) = (&study.options.running, study.options.sampling);
    let headline = [
        (totals.versions, "versions"),
        (totals.without_runs, "without runs"),
        (totals.runs, "runs"),
        (totals.failing, "fail"),
        (totals.unstable, "unstable"),
        (totals.missed, "missed by a safe technique"),
        (totals.breaches, "breaches of the hierarchy"),
    ];
    let body = html! {
        (figures(&headline.map(|(count, label)| (count.to_string(), label))))
        p {
            "Built with " code { (running.mode) } " probes. A test fails if its output or status is not that of the base "
            "version. Unstable runs count in no rate. A box spans the quartiles, and its whiskers the whole range."
            @if running.reuses { " " (totals.reused) " runs were reused, so for them safety is assumed and not measured." }
        }
        (misses(versions))

        h2 { "Spectra" }
        (summary_tables::spectra_overall(versions))
        (gallery(spectra))
        details { summary { "The runs on which each pair of spectra differs" } (summary_tables::pairwise(versions)) }
        details open[totals.breaches > 0] { summary { "The hierarchy" } (summary_tables::hierarchy(versions)) }

        h2 { "Selection" }
        p {
            "Means over " (sampling.suites) " suites of each kind, drawn with the seed " (sampling.seed) ", and then over "
            "versions. By Leung and White's model, selection pays if it takes less time than the tests that it leaves out."
        }
        (gallery(selection))
        (summary_tables::selection_overall(versions))

        h2 { "Intervals" }
        @if intervals.is_empty() {
            p { "No version is more than one fault or step from its base. " code { "--intervals" } " merges independent faults." }
        } @else {
            p { "Relative effectiveness is a share of what the whole suite finds, and absolute of all that there is to find." }
            (gallery(intervals))
            @for suites in [SuiteKind::EdgeAdequate, SuiteKind::FunctionAdequate] {
                details { summary { "Medians on " (<&str>::from(suites)) " suites" } (summary_tables::intervals(versions, Some(suites))) }
            }
        }

        h2 { "Ranking" }
        @if ranking.is_empty() {
            p { "No seeded fault makes a test fail." }
        } @else {
            p { "EXAM is the share of the suspects that one can expect to read. A fault is in the top N only if no order of its tie puts it lower." }
            (gallery(ranking))
            (summary_tables::ranking(versions))
        }

        @if !comparisons.is_empty() {
            h2 { "Criteria for suites" }
            p { "Stacking and area are the faults found over those that random suites find: at the suites' own size, and at all sizes." }
            (gallery(curves))
            (criteria::table(comparisons))
        }

        h2 { "Versions" }
        (summary_tables::versions(versions))
    };
    page(&format!("Study of {}", study.subject.name), body)
}

fn gallery(plots: &NamedPlots) -> Markup {
    html! { .plots { @for (_, svg) in plots { (PreEscaped(svg)) } } }
}

fn misses(versions: &[VersionSummary]) -> Markup {
    html! {
        @for version in versions.iter().filter(|version| !version.missed.is_empty()).take(MAX_MISSES_SHOWN) {
            p {
                "On " (version.name) ", a safe technique left out " (version.missed.len()) " failing, such as "
                code { (version.missed[0]) } ". Check it for undefined behaviour, or a use of addresses or the clock."
            }
        }
    }
}
