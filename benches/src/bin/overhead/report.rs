//! The results as Markdown tables, with a row for each build and a column for each workload.

use std::collections::{BTreeMap, BTreeSet};

use spectrace_benches::duet::Rounds;

use crate::build::Build;
use crate::traces::Trace;
use crate::workload::Workload;

/// The times of one workload.
pub struct Column {
    pub workload: Workload,
    pub plain_seconds: f64,
    /// Each other build's time over the plain one's.
    pub ratios: BTreeMap<Build, f64>,
    pub trace: Option<Trace>,
}

impl Column {
    /// The first of the builds is the plain one.
    pub fn new(workload: Workload, builds: &[Build], times: &Rounds) -> Self {
        let ratios = builds.iter().enumerate().skip(1).map(|(at, &build)| (build, times.ratio(at, 0))).collect();
        Self { workload, plain_seconds: times.seconds(0), ratios, trace: None }
    }

    /// Rust has another peer than C and C++, and threads are timed in another way.
    fn is_in_mean(&self) -> bool {
        !matches!(self.workload, Workload::Rust | Workload::Threads)
    }
}

pub fn markdown(columns: &[Column]) -> String {
    let traced = Vec::from_iter(columns.iter().filter_map(|column| Some((column.workload, column.trace.as_ref()?))));
    ratios(columns) + &if traced.is_empty() { String::new() } else { format!("\n{}", traces(&traced)) }
}

fn ratios(columns: &[Column]) -> String {
    let (meaned, others): (Vec<&Column>, Vec<&Column>) = columns.iter().partition(|column| column.is_in_mean());
    let row = |label: String, cell: &dyn Fn(&Column) -> String, mean: String| {
        let cells = |columns: &[&Column]| Vec::from_iter(columns.iter().map(|column| cell(column)));
        [vec![label], cells(&meaned), vec![mean], cells(&others)].concat()
    };
    let mut rows = vec![
        row(String::new(), &|column| column.workload.label().into(), "Mean of C and C++".into()),
        row(Build::Plain.label(), &|column| format!("{:.2} s", column.plain_seconds), String::new()),
    ];
    let text = |ratio: Option<f64>| ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default();
    for build in BTreeSet::from_iter(columns.iter().flat_map(|column| column.ratios.keys())) {
        let ratios = Vec::from_iter(meaned.iter().filter_map(|column| column.ratios.get(build)));
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        let mean = text((!ratios.is_empty()).then_some(mean));
        rows.push(row(build.label(), &|column| text(column.ratios.get(build).copied()), mean));
    }
    table(&rows)
}

fn traces(traces: &[(Workload, &Trace)]) -> String {
    let row = |label: &str, decimals: usize, value: fn(&Trace) -> f64| {
        let cells = traces.iter().map(|(_, trace)| format!("{:.decimals$}", value(trace)));
        Vec::from_iter([label.to_owned()].into_iter().chain(cells))
    };
    table(&[
        [""].into_iter().chain(traces.iter().map(|(workload, _)| workload.label())).map(String::from).collect(),
        row("Million paths", 0, |trace| trace.paths / 1e6),
        row("Stored bits for each branch", 2, |trace| trace.bits / trace.branches),
        row("Million paths decoded a second", 0, |trace| trace.paths / 1e6 / trace.decode_seconds),
        row("Million paths compared a second", 0, |trace| 2.0 * trace.paths / 1e6 / trace.compare_seconds),
        row("Seconds to compare equal traces", 2, |trace| trace.recognize_seconds),
    ])
}

/// The first row has the headings.
fn table(rows: &[Vec<String>]) -> String {
    let mut lines = Vec::from_iter(rows.iter().map(|cells| format!("| {} |\n", cells.join(" | "))));
    lines.insert(1, format!("| --- |{}\n", " ---: |".repeat(rows[0].len() - 1)));
    lines.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mean_leaves_rust_out() {
        let column =
            |workload, times: [f64; 2]| Column::new(workload, &[Build::Plain, Build::Hit], &Rounds(vec![times.into()]));
        let columns = [
            column(Workload::Lua, [0.5, 1.0]),
            column(Workload::Rust, [1.0, 9.0]),
            column(Workload::Zlib, [2.0, 16.0]),
        ];
        let text = markdown(&columns);
        assert!(text.ends_with("| spectrace `hit` | 2.00 | 8.00 | 4.00 | 9.00 |\n"), "{text}");
    }
}
