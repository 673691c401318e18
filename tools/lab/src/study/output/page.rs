//! Renders a study's report as one HTML page.

use maud::{Markup, PreEscaped, html};
use spectrace_analyzer::ranking::Granularity;
use spectrace_report::ColumnType::Text;
use spectrace_report::page::{figures, page, terms};
use spectrace_report::{SummaryTable, cells};

use super::plots::NamedPlots;
use super::statistics::Statistics;
use super::summary::{StudySummary, StudyTotals, VersionSummary, name, suite_kinds};
use super::{glossary, ranking_tables, selection_tables, settings, spectra_tables, version_tables};
use crate::study::criteria;
use crate::study::oracle::Oracle;

const MAX_TROUBLES_SHOWN: usize = 20;

pub fn render(summary: &StudySummary, statistics: &Statistics, plots: &[NamedPlots; 5]) -> String {
    let ([spectra, selection, intervals, ranking, curves], versions) = (plots, &summary.versions[..]);
    let totals = StudyTotals::of(versions);
    let body = html! {
        (introduction(summary, &totals))

        h2 { "Spectra" }
        p { "A spectrum describes a run. An ideal one would differ from the base's exactly when the test fails." }
        (terms(glossary::SPECTRA))
        p {
            "The table counts the runs of all versions together. Its medians are over versions, so they are 0% if a "
            "spectrum misses nothing on half of the versions, however much it misses on the others."
        }
        (spectra_tables::overall(versions))
        (gallery(spectra))
        (inferred(statistics, "spectra"))
        details {
            summary { "The runs on which each pair of spectra differs" }
            p { "Of the runs for which the probes can tell both, those in which both spectra differ or only one does." }
            (spectra_tables::pairwise(versions))
        }
        details open[totals.breaches > 0] {
            summary { "The hierarchy" }
            p {
                "A difference in one spectrum implies one in another. A breach is a run where it does not, and means "
                "undefined behaviour or a bug in spectrace."
            }
            (spectra_tables::hierarchy(versions))
        }

        h2 { "Selection" }
        p { "A technique chooses the tests to run again after a change. A safe one chooses all that fail." }
        (terms(glossary::SELECTION))
        p { "The table has means over the suites of each kind, and then over the versions that are one change from their base." }
        (selection_tables::overall(versions))
        (gallery(selection))
        (inferred(statistics, "selection"))

        h2 { "Intervals" }
        @if intervals.is_empty() {
            p { "No version is more than one fault or step from its base. " code { "--intervals" } " merges independent faults." }
        } @else {
            p { "The same techniques, when several changes pile up. The tables have medians over the pairs of versions." }
            (terms(glossary::INTERVALS))
            (gallery(intervals))
            @let medians = selection_tables::intervals(versions);
            @for suites in suite_kinds(versions).into_iter().map(name) {
                details { summary { "Medians on " (suites) " suites" } (medians.part("suites", suites)) }
            }
        }

        h2 { "Orders" }
        @let orders = statistics.estimates.part("topic", "orders");
        @if orders.is_empty() {
            p { "No order was scored, since no test fails or the runs are those of an older spectrace." }
        } @else {
            p { "How soon each order of a suite finds a fault. Higher is better. The table has means over the versions." }
            (terms(glossary::ORDERS))
            (orders)
            (compared(statistics, "orders"))
        }

        h2 { "Ranking" }
        @if ranking.is_empty() {
            p { "No fault that makes a test fail has a line that was ranked." }
        } @else {
            p { "A formula ranks the program's elements by how closely running them goes with failing." }
            (terms(glossary::RANKING))
            @let table = ranking_tables::ranking(versions);
            @for elements in Granularity::OF_STUDIES.map(name) {
                h3 { "How soon a ranking of " (elements) " comes to the fault" }
                (table.part("by", elements))
            }
            (gallery(ranking))
            (inferred(statistics, "ranking"))
        }

        @if !summary.comparisons.is_empty() {
            h2 { "Criteria for suites" }
            p { "How many faults the suites find that each criterion makes from the pool, at one size for all criteria." }
            (terms(glossary::CRITERIA))
            (criteria::table(&summary.comparisons))
            (gallery(curves))
            (inferred(statistics, "criteria"))
        }

        h2 { "Versions" }
        p { "The runs of each version, by how they ended." }
        (terms(glossary::VERSIONS))
        (version_tables::versions(versions))

        h2 { "Settings" }
        p { "How this study was made. Each Parquet file has the same in its metadata." }
        (settings_table(summary))
    };
    page(&format!("Study of {}", summary.title), body)
}

fn introduction(summary: &StudySummary, totals: &StudyTotals) -> Markup {
    let headline = [
        (totals.versions, "versions"),
        (totals.without_runs, "without runs"),
        (totals.runs, "runs"),
        (totals.failing, "fail"),
        (totals.unstable, "unstable"),
        (totals.missed, "missed by a safe technique"),
        (totals.breaches, "breaches of the hierarchy"),
    ];
    html! {
        (figures(&headline.map(|(count, label)| (count.to_string(), label))))
        p {
            "Each version is compared with its base: the original, the release before it, or a bug's fix. A test fails if "
            @match [Oracle::Output, Oracle::Runner].map(|oracle| summary.oracles.contains(&oracle)) {
                [true, true] => "its output or, for some subjects, its runner's verdict",
                [false, true] => "its runner's verdict",
                _ => "its output or exit status",
            }
            " is not that on the base. In a plot, a box spans the quartiles, and its whiskers the whole range."
            @if totals.reused > 0 { " " (totals.reused) " runs were reused, so for them safety is assumed and not measured." }
        }
        (terms(glossary::STATISTICS))
        (troubles(&summary.versions, &summary.warnings))
        @if !summary.subjects.is_empty() {
            h2 { "Subjects" }
            p { "Each subject's totals, and its ranking of lines by Ochiai. The tables below pool their versions." }
            (version_tables::subjects(summary))
        }
    }
}

fn gallery(plots: &NamedPlots) -> Markup {
    html! { .plots { @for (_, svg) in plots { (PreEscaped(svg)) } } }
}

fn inferred(statistics: &Statistics, topic: &str) -> Markup {
    html! {
        details { summary { "Each mean, with its confidence interval" } (statistics.estimates.part("topic", topic)) }
        (compared(statistics, topic))
    }
}

fn compared(statistics: &Statistics, topic: &str) -> Markup {
    let table = statistics.comparisons.part("topic", topic);
    html! { details { summary { "Each difference, with its confidence interval and effect size" } (table) } }
}

fn troubles(versions: &[VersionSummary], warnings: &[String]) -> Markup {
    let problems =
        versions.iter().filter_map(|version| Some(format!("{}: {}", version.name, version.problem.as_ref()?)));
    html! {
        @for version in versions.iter().filter(|version| !version.missed.is_empty()).take(MAX_TROUBLES_SHOWN) {
            p.bad {
                "On " (version.name) ", a safe technique left out " (version.missed.len()) " failing, such as "
                code { (version.missed[0]) } ". Check it for undefined behaviour, or a use of addresses or the clock."
            }
        }
        @for text in problems.take(MAX_TROUBLES_SHOWN).chain(warnings.iter().take(MAX_TROUBLES_SHOWN).cloned()) {
            p.warm { (text) }
        }
    }
}

fn settings_table(summary: &StudySummary) -> SummaryTable {
    let mut table = SummaryTable::new(&[("setting", Text), ("value", Text)]);
    let shown = summary.settings.iter().filter(|(key, value)| !value.is_empty() && !key.ends_with(settings::VERSIONS));
    shown.for_each(|(key, value)| table.row(cells![key, value]));
    table
}
