//! The results as Markdown tables, with a row for each build and a column for each workload.

use crate::build::Build;
use crate::measure::Measurement;
use crate::workload::Workload;

pub fn markdown(workloads: &[Workload], builds: &[Build], measurements: &[Measurement], rounds: usize) -> String {
    let results = Results { workloads, builds, measurements };
    let run_time = format!("Wall-clock time relative to plain `-O2`, best of {rounds}");
    let mut tables = vec![
        results.ratios(&run_time, "s", |measured| measured.run_seconds),
        results.ratios("Processor time to compile and link", "s", |measured| measured.compile_seconds),
        results.ratios("Size of the program", "MB", |measured| megabytes(measured.program_bytes)),
    ];
    tables.extend(results.stores());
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
            let found =
                self.measurements.iter().find(|measured| (measured.workload, measured.build) == (workload, build));
            found.expect("every build of every workload is measured")
        })
    }

    /// The plain build's row is in `unit`, and the others are ratios to it.
    fn ratios(&self, title: &str, unit: &str, value: fn(&Measurement) -> f64) -> String {
        let plain: Vec<_> = self.of(Build::Plain).map(value).collect();
        let rows = self.builds.iter().map(|&build| {
            let cells = if build == Build::Plain {
                plain.iter().map(|value| format!("{value:.2} {unit}")).chain([String::new()]).collect()
            } else {
                let ratios: Vec<_> = self.of(build).map(value).zip(&plain).map(|(own, plain)| own / plain).collect();
                ratios.iter().chain([&geometric_mean(&ratios)]).map(|ratio| format!("{ratio:.2}")).collect()
            };
            (build, cells)
        });
        self.table(title, Some("Geometric mean"), rows.collect())
    }

    fn stores(&self) -> Option<String> {
        let cell = |measured: &Measurement| Some(format!("{:.2} MB", megabytes(measured.store_bytes?)));
        let row = |&build| Some((build, self.of(build).map(cell).collect::<Option<_>>()?));
        let rows: Vec<_> = self.builds.iter().filter_map(row).collect();
        (!rows.is_empty()).then(|| self.table("Size of the store after one run", None, rows))
    }

    fn table(&self, title: &str, last_heading: Option<&str>, rows: Vec<(Build, Vec<String>)>) -> String {
        let headings: Vec<_> = self.workloads.iter().map(|workload| workload.label()).chain(last_heading).collect();
        let mut text = format!("{title}:\n\n| Build | {} |\n", headings.join(" | "));
        text += &format!("| --- |{}\n", " ---: |".repeat(headings.len()));
        for (build, cells) in rows {
            text += &format!("| {} | {} |\n", build.label(), cells.join(" | "));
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
        let measured = |workload, build, run_seconds, store_bytes| Measurement {
            workload,
            build,
            run_seconds,
            compile_seconds: 1.0,
            program_bytes: 1,
            store_bytes,
        };
        let measurements = [
            measured(Workload::Lua, Build::Plain, 0.5, None),
            measured(Workload::Lua, Build::Trace, 1.0, Some(250_000)),
            measured(Workload::Zlib, Build::Plain, 2.0, None),
            measured(Workload::Zlib, Build::Trace, 16.0, Some(3_000_000)),
        ];
        let text = markdown(&[Workload::Lua, Workload::Zlib], &[Build::Plain, Build::Trace], &measurements, 1);
        assert!(
            text.contains("| plain | 0.50 s | 2.00 s |  |\n| spectrace `trace` | 2.00 | 8.00 | 4.00 |\n"),
            "{text}"
        );
        assert!(text.ends_with("---: |\n| spectrace `trace` | 0.25 MB | 3.00 MB |\n"), "{text}");
    }
}
