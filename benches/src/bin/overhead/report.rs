//! The results as Markdown tables, with a row for each build and a column for each workload.

use crate::build::Build;
use crate::measure::Measurement;
use crate::traces::Trace;
use crate::workload::Workload;

pub fn markdown(workloads: &[Workload], builds: &[Build], measurements: &[Measurement], rounds: usize) -> String {
    let (threaded, single): (Vec<_>, Vec<_>) = workloads.iter().partition(|&&workload| workload == Workload::Threads);
    let run_time = format!("Wall-clock time relative to plain `-O2`, best of {rounds}");
    let mut tables = Vec::new();
    if !single.is_empty() {
        let builds: Vec<_> = builds.iter().copied().filter(|&build| build != Build::Atomic).collect();
        let results = Results { workloads: &single, builds: &builds, measurements };
        tables.extend([
            results.ratios(&run_time, "s", |measured| measured.run_seconds),
            results.ratios("Processor time to compile and link", "s", |measured| measured.compile_seconds),
            results.ratios("Size of the program", "MB", |measured| megabytes(measured.program_bytes)),
        ]);
        tables.extend(builds.contains(&Build::Trace).then(|| results.traces()));
    }
    if !threaded.is_empty() {
        let results = Results { workloads: &threaded, builds, measurements };
        tables.push(results.ratios(&run_time, "s", |measured| measured.run_seconds));
    }
    tables.join("\n")
}

struct Results<'a> {
    workloads: &'a [Workload],
    builds: &'a [Build],
    measurements: &'a [Measurement],
}

impl Results<'_> {
    /// One measurement for each workload, in the order of the columns.
    fn of(&self, build: Build) -> impl Iterator<Item = &Measurement> {
        self.workloads.iter().map(move |&workload| {
            let found = self
                .measurements
                .iter()
                .find(|measured| measured.workload == workload && Some(measured.build) == workload.measured_as(build));
            found.expect("every build of every workload is measured")
        })
    }

    /// The plain build's row is in `unit`, and the others are ratios to it.
    fn ratios(&self, title: &str, unit: &str, value: fn(&Measurement) -> f64) -> String {
        let plain: Vec<_> = self.of(Build::Plain).map(value).collect();
        let has_mean = self.workloads.len() > 1;
        let rows = self.builds.iter().map(|&build| {
            let cells = if build == Build::Plain {
                plain.iter().map(|value| format!("{value:.2} {unit}")).chain(has_mean.then(String::new)).collect()
            } else {
                let ratios: Vec<_> = self.of(build).map(value).zip(&plain).map(|(own, plain)| own / plain).collect();
                let mean = has_mean.then(|| geometric_mean(&ratios));
                ratios.iter().chain(&mean).map(|ratio| format!("{ratio:.2}")).collect()
            };
            (build.label(), cells)
        });
        self.table(title, has_mean.then_some("Geometric mean"), rows.collect())
    }

    fn traces(&self) -> String {
        let row = |label: &str, decimals: usize, value: fn(&Trace) -> f64| {
            let traces = self.of(Build::Trace).filter_map(|measured| measured.trace.as_ref());
            (label.to_owned(), traces.map(|trace| format!("{:.decimals$}", value(trace))).collect())
        };
        let rows = vec![
            row("Million paths", 0, |trace| trace.paths / 1e6),
            row("Stored bits for each branch", 2, |trace| trace.bits / trace.branches),
            row("Million paths decoded a second", 0, |trace| trace.paths / 1e6 / trace.decode_seconds),
            row("Million paths compared a second", 0, |trace| 2.0 * trace.paths / 1e6 / trace.compare_seconds),
            row("Seconds to compare equal traces", 2, |trace| trace.recognize_seconds),
        ];
        self.table("Traces", None, rows)
    }

    fn table(&self, title: &str, last_heading: Option<&str>, rows: Vec<(String, Vec<String>)>) -> String {
        let headings: Vec<_> = self.workloads.iter().map(|workload| workload.label()).chain(last_heading).collect();
        let mut text = format!("{title}:\n\n| | {} |\n", headings.join(" | "));
        text += &format!("| --- |{}\n", " ---: |".repeat(headings.len()));
        for (label, cells) in rows {
            text += &format!("| {label} | {} |\n", cells.join(" | "));
        }
        text
    }
}

fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

fn megabytes(bytes: u64) -> f64 {
    bytes as f64 / 1e6
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_ratio_is_to_the_plain_build_of_its_own_workload() {
        let measured = |workload, build, run_seconds| Measurement {
            workload,
            build,
            run_seconds,
            compile_seconds: 1.0,
            program_bytes: 1,
            trace: None,
        };
        let measurements = [
            measured(Workload::Lua, Build::Plain, 0.5),
            measured(Workload::Lua, Build::Gcov, 1.0),
            measured(Workload::Rust, Build::Plain, 2.0),
            measured(Workload::Rust, Build::LlvmCov, 16.0),
        ];
        let text = markdown(&[Workload::Lua, Workload::Rust], &[Build::Plain, Build::Gcov], &measurements, 1);
        assert!(text.contains("| plain | 0.50 s | 2.00 s |  |\n| `-fprofile-arcs` | 2.00 | 8.00 | 4.00 |\n"), "{text}");
    }
}
