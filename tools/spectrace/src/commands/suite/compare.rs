//! `spectrace suite compare`: compares criteria by the faults that their suites find.

use std::env;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use spectrace_analyzer::suites::{Criteria, CriteriaExperiment, CriteriaScore, Criterion};
use spectrace_lab::study::criteria::{ALL_CRITERIA, CriteriaComparison, STOP_AFTER, SUITES};
use spectrace_model::{AtPath, Error, Result, counted, quoted};
use spectrace_report::{Format, aligned, cells};

use super::pool::PoolFlags;
use crate::flags::{one_of, parse_count};
use crate::output::{self, note};

/// Compare the faults that each criterion's suites find, at equal sizes
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct CompareArgs {
    /// Criteria, with commas between them [default: all that the probes allow]
    #[arg(long, value_name = "CRITERIA", value_delimiter = ',')]
    by: Vec<Criteria>,
    /// The recording of a faulty version. May be repeated [default: every other recording of the same tests]
    #[arg(long, value_name = "NAME", num_args = 1..)]
    faulty: Vec<String>,
    /// How many suites of each criterion to draw
    #[arg(long = "suites", value_name = "N", default_value_t = SUITES as u32, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    suite_count: u32,
    /// An operational suite is done once so many candidates in a row change nothing
    #[arg(long, value_name = "N", default_value_t = NonZeroUsize::new(STOP_AFTER).expect("it is not 0"), value_parser = parse_count)]
    stop_after: NonZeroUsize,
    /// Stack the suites of all criteria to this size [default: that of the branch suites, or else the mean]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    size: Option<NonZeroUsize>,
    /// Minimize each suite after it is drawn
    #[arg(long)]
    minimize: bool,
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// A folder for the tables and the plot of the curves
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[arg(long, value_parser = one_of::<Format>(), ignore_case = true, default_value = "text")]
    format: Format,
    #[command(flatten)]
    pool: PoolFlags,
}

const EXAMPLE: &str = "\
Example:
  spectrace suite compare --recording original --faulty v1 --faulty v2 --out curves";

const COLUMNS: &[&str] = &["by", "size", "detection", "stacking", "area", "operational_coverage", "stacked_size"];
const TEXT_COLUMNS: &[(&str, i16)] =
    &[("by", -20), ("size", 8), ("detection", 11), ("stacking", 10), ("area", 7), ("operational", 13)];

impl CompareArgs {
    pub fn run(self) -> Result<()> {
        if let Some(mixed) = self.by.iter().find(|criteria| criteria.has(Criterion::Random) && criteria.0.len() > 1) {
            return Err(Error::input(format!(
                "`{mixed}` keeps every test\nLeave out `random`, which is always compared."
            )));
        }
        let (store, grammar) = (self.pool.store.open()?, self.pool.grammar.grammar());
        let needed: Vec<_> = self.by.iter().flat_map(|criteria| criteria.0.clone()).collect();
        let loaded = self.pool.load(&store, &needed, if needed.is_empty() { &ALL_CRITERIA } else { &[] })?;
        let (faults, suites, stop_after) = (
            &spectrace_lab::suites::faults(&store, &self.pool.recording, &self.faulty, &loaded.names)?,
            self.suite_count as usize,
            self.stop_after.get(),
        );
        let experiment = CriteriaExperiment {
            pool: loaded.view(&grammar),
            faults,
            suites,
            stop_after,
            seed: self.seed,
            size: self.size.map(NonZeroUsize::get),
            minimizes: self.minimize,
        };
        let scores = experiment.run(&if needed.is_empty() { Criteria::usual(&loaded.criteria) } else { self.by });

        let mut table = output::table(self.format, COLUMNS);
        let mut lines = Vec::new();
        for CriteriaScore { criteria, size, detection, operational_coverage, stacking, area, stacked_size, .. } in
            &scores
        {
            let cells = cells![criteria, size, detection, stacking, area, operational_coverage, stacked_size];
            let size = size.map_or(String::new(), |size| format!("{size:.1}"));
            let [found, close] = [detection, operational_coverage]
                .map(|share| share.map_or(String::new(), |share| format!("{:.1}%", share * 100.0)));
            table.row(cells)?;
            lines.push(vec![criteria.to_string(), size, found, format!("{stacking:.2}"), format!("{area:.2}"), close]);
        }
        table.heading(&aligned(TEXT_COLUMNS, 0, lines))?;
        table.finish()?;
        let (faults, size) = (counted(faults.len(), "fault"), counted(scores[0].stacked_size, "test"));
        note(&format!("over {faults} that some test reveals, with suites stacked to {size}"));
        let comparison = CriteriaComparison { version: self.pool.recording[0].clone(), scores };
        let metadata = [
            ("spectrace", env!("CARGO_PKG_VERSION").into()),
            ("seed", self.seed.to_string()),
            (
                "arguments",
                quoted(&Vec::from_iter(env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()))),
            ),
        ];
        self.out.map_or(Ok(()), |out| comparison.save(&out, &metadata.map(|(key, value)| (key.into(), value))).at(out))
    }
}
